#include "object/memo/memo.h"

#include "object/catalog.h"
#include "object/jit/jit_program.h"
#include "object/memo/decode.h"
#include "object/memo/facts.h"

struct stored_fact {
	struct fact fact;
	const struct unwind_rule *rule; /* decoded beforehand, since it is handed out by address */
};

struct stored_object {
	int32_t guest_pid;
	struct identity identity;
	struct bytes verdicts;
	VEC(struct stored_fact) facts; /* sorted */
};

struct memo {
	struct bytes strings;
	VEC(struct stored_object) objects;
	struct table by_identity;
	struct arena arena;
};

static struct decoder decoder_over(const struct memo *memo, struct bytes bytes)
{
	return (struct decoder){ cursor_over(bytes.data, bytes.size, false), memo->strings };
}

static struct error *read_facts(struct memo *memo, struct decoder *from,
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

		struct decoder answer = decoder_over(memo, fact->answer);

		if (fact->kind == FACT_UNWIND_RULE)
			TRY(decode_unwind_rule(&answer, &memo->arena, &each.rule));
		TRY(vec_push(&object->facts, each));
	}
	return NULL;
}

static struct error *read_object(struct memo *memo, struct decoder *from)
{
	TRY(vec_resize(&memo->objects, memo->objects.count + 1));

	struct stored_object *object = vec_last(&memo->objects);

	object->guest_pid = (int32_t)cursor_uleb128(&from->cursor);
	object->identity = decode_identity(from);
	object->verdicts = decode_bytes(from);

	struct decoder facts = decoder_over(memo, decode_bytes(from));

	TRY(read_facts(memo, &facts, object));
	from->cursor.overrun |= facts.cursor.overrun;
	return NULL;
}

struct error *memo_open(struct bytes bytes, const char *name, struct memo **result)
{
	AUTO(memo_closep) struct memo *memo = TRY_ALLOC(calloc(1, sizeof(*memo)));
	struct decoder from = decoder_over(memo, bytes);
	struct bytes strings = memo->strings = from.strings = decode_bytes(&from);

	from.cursor.overrun |= strings.size && strings.data[strings.size - 1];
	while (from.cursor.left && !from.cursor.overrun)
		TRY(read_object(memo, &from));
	if (from.cursor.overrun)
		return error_new(ERROR_BAD_INPUT, "%s: its objects are damaged before offset %#zx",
				 name, bytes.size - from.cursor.left);

	vec_for_each(object, &memo->objects)
		TRY(table_add(&memo->by_identity,
			      identity_hash(&object->identity, object->guest_pid), object));
	*result = TAKE(memo);
	return NULL;
}

void memo_close(struct memo *memo)
{
	vec_for_each(object, &memo->objects)
		vec_free(&object->facts);
	vec_free(&memo->objects);
	table_free(&memo->by_identity);
	arena_free(&memo->arena);
	free(memo);
}

bool memo_has_kernel(const struct memo *memo, int32_t guest_pid)
{
	vec_for_each(object, &memo->objects)
		if (object->guest_pid == guest_pid && object->identity.kind == OBJECT_KERNEL)
			return true;
	return false;
}

struct error *memo_read_layout(const struct memo *memo, int32_t guest_pid,
			       struct kernel_layout *layout)
{
	vec_for_each(object, &memo->objects) {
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

/* An object is matched on its first use, by when its identity is final. */
struct memo_state {
	struct once matched;
	const struct stored_object *stored; /* NULL if nothing was asked of it at home */
};

static const struct memo *memo_of(const struct object *object)
{
	return object->system->catalog->options.memo;
}

static const struct stored_object *find_stored(const struct object *object,
					       const struct identity *identity)
{
	int32_t guest_pid = object->system->guest_pid;
	const struct stored_object *stored;

	table_for_each_match(stored, &memo_of(object)->by_identity,
			     identity_hash(identity, guest_pid))
		if (stored->guest_pid == guest_pid && identity_equal(&stored->identity, identity))
			break;
	return stored;
}

/* An archive may have one JIT object for all that had a pid, and for the children they forked. */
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
	struct memo_state *state = object->state;
	const struct stored_object *stored = find_stored(object, &object->identity);

	if (!stored && object->jit)
		stored = find_stored_by_pid(object);
	state->stored = stored;
	if (!stored)
		return NULL;

	LOCK(&object->verdicts.lock);
	for (struct decoder from = decoder_over(memo_of(object), stored->verdicts);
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
struct recollection {
	const struct stored_fact *found;
	struct decoder answer;
};

static struct error *recall(struct object *object, uint64_t kind, uint64_t group, uint64_t position,
			    struct recollection *recalled)
{
	struct memo_state *state = object->state;

	TRY(once_run(&state->matched, match, object));
	recalled->found = find_fact(state->stored, (struct fact){ kind, group, position });
	recalled->answer =
		decoder_over(memo_of(object),
			     recalled->found ? recalled->found->fact.answer : (struct bytes){ 0 });
	return NULL;
}

static struct error *version(struct object *object, struct file_offset offset, uint64_t time,
			     uint64_t *result)
{
	struct recollection recalled;

	TRY(recall(object, FACT_VERSION, offset.value, time, &recalled));
	*result = cursor_uleb128(&recalled.answer.cursor);
	return NULL;
}

static struct error *covers(struct object *object, struct file_offset offset, bool *result)
{
	struct recollection recalled;

	TRY(recall(object, FACT_COVERS, 0, offset.value, &recalled));
	*result = recalled.found;
	return NULL;
}

static struct error *segment_at(struct object *object, struct file_offset offset,
				struct segment *segment)
{
	struct recollection recalled;

	TRY(recall(object, FACT_SEGMENT_AT, 0, offset.value, &recalled));
	*segment = decode_segment(&recalled.answer);
	return NULL;
}

static struct error *segment_of(struct object *object, struct link_addr address,
				struct segment *segment)
{
	struct recollection recalled;

	TRY(recall(object, FACT_SEGMENT_OF, 0, address.value, &recalled));
	*segment = decode_segment(&recalled.answer);
	return NULL;
}

static struct error *symbol_at(struct object *object, struct place place, struct symbol *symbol)
{
	struct recollection recalled;

	TRY(recall(object, FACT_SYMBOL, place.version, place.offset.value, &recalled));
	*symbol = decode_symbol(&recalled.answer);
	return NULL;
}

static struct error *data_symbol_at(struct object *object, struct place place,
				    struct symbol *symbol)
{
	struct recollection recalled;

	TRY(recall(object, FACT_DATA_SYMBOL, place.version, place.offset.value, &recalled));
	*symbol = decode_symbol(&recalled.answer);
	return recalled.found ? NULL : symbol_at(object, place, symbol);
}

static struct error *per_cpu_symbol_at(struct object *object, uint64_t offset,
				       struct symbol *symbol)
{
	struct recollection recalled;

	TRY(recall(object, FACT_PER_CPU_SYMBOL, 0, offset, &recalled));
	*symbol = decode_symbol(&recalled.answer);
	return NULL;
}

static struct error *each_symbol(struct object *object, symbol_visitor *visit, void *context)
{
	struct memo_state *state = object->state;

	TRY(once_run(&state->matched, match, object));
	if (!state->stored)
		return NULL;
	vec_for_each(each, &state->stored->facts) {
		if (each->fact.kind != FACT_NAME)
			continue;

		struct decoder answer = decoder_over(memo_of(object), each->fact.answer);
		struct symbol symbol = decode_symbol(&answer);

		if (symbol.name)
			TRY(visit(context, &symbol));
	}
	return NULL;
}

static struct error *lines_at(struct object *object, struct place place, struct source_lines *lines)
{
	struct recollection recalled;

	TRY(recall(object, FACT_LINES, place.version, place.offset.value, &recalled));
	TRY(decode_lines(&recalled.answer, lines));
	TRY(recall(object, FACT_SOURCE_STAMP, place.version, place.offset.value, &recalled));
	if (lines->levels.count)
		decode_source_stamp(&recalled.answer, lines->levels.items);
	return NULL;
}

static struct error *folded_at(struct object *object, struct place place,
			       struct source_lines *others)
{
	struct recollection recalled;

	TRY(recall(object, FACT_FOLDED, place.version, place.offset.value, &recalled));
	return decode_lines(&recalled.answer, others);
}

static struct error *unwind_rule_at(struct object *object, struct place place,
				    const struct unwind_rule **rule)
{
	struct recollection recalled;

	TRY(recall(object, FACT_UNWIND_RULE, place.version, place.offset.value, &recalled));
	*rule = recalled.found ? recalled.found->rule : NULL;
	return NULL;
}

static struct error *read_code(struct object *object, const struct code_request *request,
			       struct code_read *read)
{
	uint64_t offset = request->place.offset.value;
	struct recollection recalled;

	TRY(recall(object, FACT_CODE + request->source, request->place.version, offset, &recalled));
	if (recalled.found)
		decode_code(&recalled.answer, offset - recalled.found->fact.first, request, read);
	return NULL;
}

static struct decoder recall_about_file(struct object *object, enum fact_kind kind,
					const char *path, uint32_t number)
{
	const struct memo *memo = memo_of(object);

	if (!memo)
		return (struct decoder){ 0 };

	const struct memo_state *state = object->state;
	struct fact question = { kind, (uintptr_t)path - (uintptr_t)memo->strings.data, number };
	const struct stored_fact *found = find_fact(state->stored, question);

	return decoder_over(memo, found ? found->fact.answer : (struct bytes){ 0 });
}

const char *memo_source_line(struct object *object, const char *path, uint32_t number)
{
	struct decoder answer = recall_about_file(object, FACT_SOURCE_LINE, path, number);

	return decode_string(&answer);
}

const char *memo_source_withheld(struct object *object, const char *path)
{
	struct decoder answer = recall_about_file(object, FACT_SOURCE_WITHHELD, path, 0);

	return decode_printable(&answer, NULL);
}

const struct object_ops memo_object_ops = {
	.state_size = sizeof(struct memo_state),
	.version = version,
	.covers = covers,
	.segment_at = segment_at,
	.segment_of = segment_of,
	.symbol_at = symbol_at,
	.data_symbol_at = data_symbol_at,
	.per_cpu_symbol_at = per_cpu_symbol_at,
	.each_symbol = each_symbol,
	.lines_at = lines_at,
	.folded_at = folded_at,
	.unwind_rule_at = unwind_rule_at,
	.read_code = read_code,
};
