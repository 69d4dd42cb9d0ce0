#include "archive/reader.h"

#include "archive/queries.h"
#include "archive/types.h"
#include "object/catalog.h"
#include "object/identity_search.h"
#include "object/jit/jit_program.h"
#include "object/kernel/layout.h"

struct stored_fact {
	struct fact fact;
	const struct unwind_rule *rule; /* decoded beforehand, since it is handed out by address */
};

struct stored_object {
	int32_t guest_pid;
	struct identity identity;
	struct bytes verdicts;
	VEC(struct stored_fact) facts; /* sorted */
	struct stored_types types;
};

struct archive_reader {
	struct interposer interposer;
	struct bytes strings;
	VEC(struct stored_object) objects;
	struct table by_identity;
	struct arena arena;
};

static struct decoder decoder_over(const struct archive_reader *reader, struct bytes bytes)
{
	return (struct decoder){ cursor_over(bytes.data, bytes.size, false), reader->strings };
}

static struct error *read_facts(struct archive_reader *reader, struct decoder *from,
				struct stored_object *object)
{
	struct cursor *cursor = &from->cursor;
	struct stored_fact each = { 0 };

	while (cursor->left && !cursor->overrun) {
		struct fact *fact = &each.fact, previous = *fact;

		fact->kind = cursor_uleb128(cursor);
		fact->group = cursor_uleb128(cursor);
		fact->first += cursor_uleb128(cursor);
		fact->last = fact->first + cursor_uleb128(cursor);
		fact->answer = decode_bytes(from);
		cursor->overrun |= !fact->answer.size || compare_facts(&previous, fact) > 0;

		struct decoder answer = decoder_over(reader, fact->answer);

		if (fact->kind == FACT_UNWIND_RULE)
			TRY(decode_unwind_rule(&answer, &reader->arena, &each.rule));
		if (fact->kind == FACT_TYPE) {
			cursor->overrun |= fact->first != object->types.list.count + 1;
			TRY(decode_type(&answer, &reader->arena, &object->types));
		}
		TRY(vec_push(&object->facts, each));
	}
	return NULL;
}

static struct error *read_object(struct archive_reader *reader, struct decoder *from)
{
	TRY(vec_resize(&reader->objects, reader->objects.count + 1));

	struct stored_object *object = vec_last(&reader->objects);

	object->guest_pid = (int32_t)cursor_uleb128(&from->cursor);
	object->identity = decode_identity(from);
	object->verdicts = decode_bytes(from);

	struct decoder facts = decoder_over(reader, decode_bytes(from));

	TRY(read_facts(reader, &facts, object));
	from->cursor.overrun |= facts.cursor.overrun;
	return NULL;
}

static bool has_kernel(const struct interposer *self, int32_t guest_pid)
{
	const struct archive_reader *reader =
		container_of(self, const struct archive_reader, interposer);

	vec_for_each(object, &reader->objects)
		if (object->guest_pid == guest_pid && object->identity.kind == OBJECT_KERNEL)
			return true;
	return false;
}

static struct error *read_layout(const struct interposer *self, int32_t guest_pid,
				 struct kernel_layout *layout)
{
	const struct archive_reader *reader =
		container_of(self, const struct archive_reader, interposer);

	vec_for_each(object, &reader->objects) {
		const struct identity *identity = &object->identity;
		struct loaded_module module = {
			.name = identity->path,
			.path = identity->path,
			.start = identity->mapping.start,
			.size = identity->mapping.size,
		};

		if (object->guest_pid == guest_pid && identity->kind == OBJECT_MODULE)
			TRY(vec_push(&layout->modules, module));
		if (object->guest_pid == guest_pid && identity->kind == OBJECT_KERNEL) {
			layout->reference_symbol = identity->reference_symbol;
			layout->start = module.start;
			layout->size = module.size;
		}
	}
	return NULL;
}

/* An object is matched with a stored one on its first query, when its identity is final. */
struct object_match {
	struct once matched;
	const struct stored_object *stored; /* NULL if the archive has nothing about it */
};

static const struct archive_reader *reader_of(const struct object *object)
{
	return container_of(object->system->catalog->options.interposer, struct archive_reader,
			    interposer);
}

/* If there is none, `key` is where it belongs. */
static const struct stored_object *search_stored(const struct archive_reader *reader,
						 const struct identity *identity, int32_t guest_pid,
						 uint64_t *key)
{
	struct identity_search search =
		identity_search(&reader->by_identity, identity, guest_pid, 0);
	const struct stored_object *stored;

	while ((stored = identity_search_next(&search)))
		if (stored->guest_pid == guest_pid && identity_equal(&stored->identity, identity))
			break;
	*key = search.key;
	return stored;
}

static const struct stored_object *find_stored(const struct object *object,
					       const struct identity *identity)
{
	uint64_t key;

	return search_stored(reader_of(object), identity, object->system->guest_pid, &key);
}

/* An archive may have one JIT object for all programs with a pid, and for their children. */
static const struct stored_object *find_stored_by_pid(const struct object *object)
{
	const struct stored_object *stored = NULL;

	for (size_t i = 0; object && !stored && i <= MAX_ANCESTORS;
	     i++, object = object->jit->parent) {
		struct identity identity = object->identity;

		identity.program_start = 0;
		stored = find_stored(object, &identity);
	}
	return stored;
}

static struct error *match(void *context)
{
	struct object *object = context;
	struct object_match *state = object->state;
	const struct stored_object *stored = find_stored(object, &object->identity);

	if (!stored && object->jit)
		stored = find_stored_by_pid(object);
	state->stored = stored;
	if (!stored)
		return NULL;

	LOCK(&object->verdicts.lock);
	for (struct decoder from = decoder_over(reader_of(object), stored->verdicts);
	     from.cursor.left && !from.cursor.overrun;)
		TRY(vec_push(&object->verdicts.list, decode_verdict(&from)));
	return NULL;
}

static const struct stored_fact *find_fact(const struct stored_object *stored, struct fact question)
{
	size_t low = 0, high = stored ? stored->facts.count : 0;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (compare_facts(&stored->facts.items[middle].fact, &question) <= 0)
			low = middle + 1;
		else
			high = middle;
	}
	if (!low)
		return NULL;

	const struct stored_fact *found = &stored->facts.items[low - 1];

	return found->fact.kind == question.kind && found->fact.group == question.group &&
			       question.first <= found->fact.last
		       ? found
		       : NULL;
}

/* Without a fact the answer is empty, which decodes as "not known". */
struct stored_answer {
	const struct stored_fact *found;
	struct decoder decoder;
};

static struct error *look_up(struct object *object, enum fact_kind kind, uint64_t group,
			     uint64_t position, struct stored_answer *stored)
{
	struct object_match *state = object->state;

	TRY(once_run(&state->matched, match, object));
	stored->found = find_fact(state->stored, (struct fact){ kind, group, position });
	stored->decoder = decoder_over(reader_of(object), stored->found ? stored->found->fact.answer
									: (struct bytes){ 0 });
	return NULL;
}

static struct error *answer_version(struct object *object, struct file_offset offset, uint64_t time,
				    uint64_t *result)
{
	struct stored_answer stored;

	TRY(look_up(object, FACT_VERSION, offset.value, time, &stored));
	*result = cursor_uleb128(&stored.decoder.cursor);
	return NULL;
}

static struct error *answer_covers(struct object *object, struct file_offset offset, bool *result)
{
	struct stored_answer stored;

	TRY(look_up(object, FACT_COVERS, 0, offset.value, &stored));
	*result = stored.found;
	return NULL;
}

static struct error *answer_segment_at(struct object *object, struct file_offset offset,
				       struct segment *segment)
{
	struct stored_answer stored;

	TRY(look_up(object, FACT_SEGMENT_AT, 0, offset.value, &stored));
	*segment = decode_segment(&stored.decoder);
	return NULL;
}

static struct error *answer_segment_of(struct object *object, struct link_addr address,
				       struct segment *segment)
{
	struct stored_answer stored;

	TRY(look_up(object, FACT_SEGMENT_OF, 0, address.value, &stored));
	*segment = decode_segment(&stored.decoder);
	return NULL;
}

static struct error *answer_symbol_at(struct object *object, struct place place,
				      struct symbol *symbol)
{
	struct stored_answer stored;

	TRY(look_up(object, FACT_SYMBOL, place.version, place.offset.value, &stored));
	*symbol = decode_symbol(&stored.decoder);
	return NULL;
}

static struct error *answer_data_symbol_at(struct object *object, struct place place,
					   struct symbol *symbol)
{
	struct stored_answer stored;

	TRY(look_up(object, FACT_DATA_SYMBOL, place.version, place.offset.value, &stored));
	*symbol = decode_symbol(&stored.decoder);
	return stored.found ? NULL : answer_symbol_at(object, place, symbol);
}

static struct error *answer_per_cpu_symbol_at(struct object *object, uint64_t offset,
					      struct symbol *symbol)
{
	struct stored_answer stored;

	TRY(look_up(object, FACT_PER_CPU_SYMBOL, 0, offset, &stored));
	*symbol = decode_symbol(&stored.decoder);
	return NULL;
}

static struct error *answer_each_symbol(struct object *object, symbol_visitor *visit, void *context)
{
	struct object_match *state = object->state;

	TRY(once_run(&state->matched, match, object));
	if (!state->stored)
		return NULL;
	vec_for_each(each, &state->stored->facts) {
		if (each->fact.kind != FACT_NAME)
			continue;

		struct decoder answer = decoder_over(reader_of(object), each->fact.answer);
		struct symbol symbol = decode_symbol(&answer);

		if (symbol.name)
			TRY(visit(context, &symbol));
	}
	return NULL;
}

static struct error *answer_lines_at(struct object *object, struct place place,
				     struct source_lines *lines)
{
	struct stored_answer stored;

	TRY(look_up(object, FACT_LINES, place.version, place.offset.value, &stored));
	TRY(decode_lines(&stored.decoder, lines));
	TRY(look_up(object, FACT_SOURCE_STAMP, place.version, place.offset.value, &stored));
	if (lines->levels.count)
		decode_source_stamp(&stored.decoder, lines->levels.items);
	return NULL;
}

static struct error *answer_folded_at(struct object *object, struct place place,
				      struct source_lines *others)
{
	struct stored_answer stored;

	TRY(look_up(object, FACT_FOLDED, place.version, place.offset.value, &stored));
	return decode_lines(&stored.decoder, others);
}

static struct error *answer_unwind_rule_at(struct object *object, struct place place,
					   const struct unwind_rule **rule)
{
	struct stored_answer stored;

	TRY(look_up(object, FACT_UNWIND_RULE, place.version, place.offset.value, &stored));
	*rule = stored.found ? stored.found->rule : NULL;
	return NULL;
}

static struct error *answer_read_code(struct object *object, const struct code_request *request,
				      struct code_read *read)
{
	uint64_t offset = request->place.offset.value;
	struct stored_answer stored;

	TRY(look_up(object, fact_kind_of_code(request->source), request->place.version, offset,
		    &stored));
	if (stored.found)
		decode_code(&stored.decoder, offset - stored.found->fact.first, request, read);
	return NULL;
}

static struct error *answer_patch_at(struct object *object, struct place place,
				     struct patch_site *site)
{
	struct stored_answer stored;

	TRY(look_up(object, FACT_PATCH, place.version, place.offset.value, &stored));
	site->kind = decode_up_to(&stored.decoder,
				  ENUM_LAST(enum patch_kind, PATCH_NONE, PATCH_RELOCATION));
	return NULL;
}

static struct error *answer_reference_at(struct object *object, struct place place,
					 size_t size UNUSED, struct reference *reference)
{
	struct stored_answer stored;

	TRY(look_up(object, FACT_REFERENCE, place.version, place.offset.value, &stored));
	reference->name = decode_string(&stored.decoder);
	reference->offset = decode_number(&stored.decoder);
	return NULL;
}

static struct error *answer_accesses_in(struct object *object, const struct symbol *function,
					struct arena *arena, struct function_accesses *accesses)
{
	const struct object_match *state = object->state;
	struct stored_answer stored;

	TRY(look_up(object, FACT_ACCESSES, function->version, function->offset.value, &stored));
	return stored.found
		       ? decode_accesses(&stored.decoder, &state->stored->types, arena, accesses)
		       : NULL;
}

static struct decoder answer_about_file(struct object *object, enum fact_kind kind,
					const char *path, uint32_t number)
{
	const struct archive_reader *reader = reader_of(object);
	const struct object_match *state = object->state;
	/* The path came from the object's lines, so it lies in the pool. */
	struct fact question = { kind, (uintptr_t)path - (uintptr_t)reader->strings.data, number };
	const struct stored_fact *found = find_fact(state->stored, question);

	return decoder_over(reader, found ? found->fact.answer : (struct bytes){ 0 });
}

static struct source_text source_text(struct object *object, const struct source_line *line)
{
	struct decoder text = answer_about_file(object, FACT_SOURCE_LINE, line->file, line->line);
	struct decoder withheld = answer_about_file(object, FACT_SOURCE_WITHHELD, line->file, 0);

	return (struct source_text){ decode_string(&text), decode_printable(&withheld, NULL) };
}

#define ANSWERING_OPERATION(operation, kind) .operation = answer_##operation,

static const struct object_ops answering_ops = { .state_size = sizeof(struct object_match),
						 STORED_QUERIES(ANSWERING_OPERATION) };

static const struct interposer substitute = {
	.ops = &answering_ops,
	.is_substitute = true,
	.has_kernel = has_kernel,
	.read_layout = read_layout,
	.source_text = source_text,
};

struct error *archive_reader_open(struct bytes member, const char *name,
				  struct archive_reader **result)
{
	AUTO(archive_reader_closep)
	struct archive_reader *reader = TRY_ALLOC(calloc(1, sizeof(*reader)));
	struct decoder from = decoder_over(reader, member);
	struct bytes strings = reader->strings = from.strings = decode_bytes(&from);

	from.cursor.overrun |= strings.size && strings.data[strings.size - 1];
	while (from.cursor.left && !from.cursor.overrun)
		TRY(read_object(reader, &from));
	if (from.cursor.overrun)
		return error_new(ERROR_BAD_INPUT, "%s: its objects are damaged before offset %#zx",
				 name, member.size - from.cursor.left);

	vec_for_each(object, &reader->objects) {
		uint64_t key;

		if (!search_stored(reader, &object->identity, object->guest_pid, &key))
			TRY(table_add(&reader->by_identity, key, object));
	}
	reader->interposer = substitute;
	*result = TAKE(reader);
	return NULL;
}

void archive_reader_close(struct archive_reader *reader)
{
	vec_for_each(object, &reader->objects) {
		vec_free(&object->facts);
		vec_free(&object->types.list);
	}
	vec_free(&reader->objects);
	table_free(&reader->by_identity);
	arena_free(&reader->arena);
	free(reader);
}

struct interposer *archive_reader_interposer(struct archive_reader *reader)
{
	return reader ? &reader->interposer : NULL;
}
