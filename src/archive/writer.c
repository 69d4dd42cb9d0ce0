#include "archive/writer.h"

#include "archive/queries.h"
#include "archive/types.h"
#include "base/owner.h"
#include "object/identity_search.h"
#include "session/blame.h"

/* Two queries at most this many bytes apart are taken to be about neighbouring instructions. */
enum {
	NEIGHBOUR_DISTANCE = 16
};

/* What is stored so far about one object, which each session has its own copy of. */
struct gathered_object {
	int32_t guest_pid;
	struct identity identity;
	struct text verdicts;
	size_t verdict_count;
	struct table facts;
	struct table symbol_starts; /* the offsets of the symbols that were answers */
	struct type_numbers types;
};

struct archive_writer {
	struct interposer interposer;
	struct owner owner;
	VEC(struct gathered_object *) objects;
	struct table by_identity;
	struct string_pool strings;
	struct text answer; /* the encoding of the answer that is being stored */
	struct arena arena;
};

/* How a fact comes to hold for more positions than the one that was asked about. */
enum fact_spread {
	SPREAD_NONE,
	SPREAD_TO_NEIGHBOURS, /* one answer at neighbouring instructions holds between them */
	SPREAD_BETWEEN,	      /* one answer at any two positions holds between them */
	SPREAD_OVER_CODE,     /* the answer is a stretch of code, and holds for all of it */
};

static enum fact_spread spread_of(const struct fact *fact)
{
	switch ((enum fact_kind)fact->kind) {
	case FACT_SYMBOL:
	case FACT_DATA_SYMBOL:
	case FACT_LINES:
	case FACT_SOURCE_STAMP:
	case FACT_UNWIND_RULE:
		return SPREAD_TO_NEIGHBOURS;
	/* A segment has no holes, and code that was in place at two moments was so in between. */
	case FACT_SEGMENT_AT:
	case FACT_SEGMENT_OF:
	case FACT_VERSION:
		return SPREAD_BETWEEN;
	case FACT_BEST_CODE:
	case FACT_FILE_CODE:
	case FACT_LIVE_CODE:
	case FACT_RECORDED_CODE:
		return SPREAD_OVER_CODE;
	case FACT_COVERS:
	case FACT_NAME:
	case FACT_PER_CPU_SYMBOL:
	case FACT_FOLDED:
	case FACT_SOURCE_LINE:
	case FACT_SOURCE_WITHHELD:
	case FACT_TYPE:
	case FACT_ACCESSES:
	case FACT_PATCH:
	case FACT_REFERENCE:
		break;
	}
	return SPREAD_NONE;
}

static struct archive_writer *writer_of(const struct object *object)
{
	struct archive_writer *writer = container_of(object->system->catalog->options.interposer,
						     struct archive_writer, interposer);

	assert(owner_is_caller(&writer->owner));
	return writer;
}

static struct error *find_or_add_object(struct archive_writer *writer, const struct object *object,
					struct gathered_object **result)
{
	int32_t guest_pid = object->system->guest_pid;
	struct identity_search search =
		identity_search(&writer->by_identity, &object->identity, guest_pid, 0);

	while ((*result = identity_search_next(&search)))
		if ((*result)->guest_pid == guest_pid &&
		    identity_equal(&(*result)->identity, &object->identity))
			return NULL;

	struct gathered_object *gathered = *result =
		TRY_ALLOC(arena_new(&writer->arena, struct gathered_object));

	gathered->guest_pid = guest_pid;
	TRY(identity_copy(&gathered->identity, &object->identity, &writer->arena));
	TRY(vec_push(&writer->objects, gathered));
	return table_add(&writer->by_identity, search.key, gathered);
}

static struct encoder new_answer(const struct object *object)
{
	struct archive_writer *writer = writer_of(object);

	writer->answer.size = 0;
	return (struct encoder){ &writer->answer, &writer->strings };
}

static bool same_answer(const struct fact *a, const struct fact *b)
{
	return a->kind == b->kind && a->group == b->group && a->answer.size == b->answer.size &&
	       (!a->answer.size || memcmp(a->answer.data, b->answer.data, a->answer.size) == 0);
}

/* Stores the answer that was just encoded. */
static struct error *store(struct object *object, struct fact fact)
{
	struct archive_writer *writer = writer_of(object);
	bool widens = spread_of(&fact) == SPREAD_BETWEEN;
	struct gathered_object *gathered;
	struct fact *kept;

	TRY(text_error(&writer->answer));
	TRY(find_or_add_object(writer, object, &gathered));
	fact.answer = (struct bytes){ (uint8_t *)writer->answer.data, writer->answer.size };
	fact.last = MAX(fact.first, fact.last);
	if (!fact.answer.size && (widens || spread_of(&fact) == SPREAD_OVER_CODE))
		return NULL;

	uint64_t hash = hash_add(hash_bytes(fact.answer.data, fact.answer.size), fact.kind);

	hash = hash_add(hash_add(hash, fact.group), widens ? 0 : fact.first);
	table_for_each_match(kept, &gathered->facts, hash) {
		if (same_answer(kept, &fact) && (widens || kept->first == fact.first)) {
			kept->first = MIN(kept->first, fact.first);
			kept->last = MAX(kept->last, fact.last);
			return NULL;
		}
	}
	if (fact.answer.size)
		fact.answer.data =
			TRY_ALLOC(arena_copy(&writer->arena, fact.answer.data, fact.answer.size));
	kept = TRY_ALLOC(arena_copy(&writer->arena, &fact, sizeof(fact)));
	return table_add(&gathered->facts, hash, kept);
}

static struct fact fact_at(enum fact_kind kind, struct place place)
{
	return (struct fact){ kind, place.version, place.offset.value };
}

static struct error *store_version(struct object *object, struct file_offset offset, uint64_t time,
				   uint64_t *version)
{
	TRY(OBJECT_ASK(own_ops, object, version, offset, time, version));
	if (!*version)
		return NULL;
	encode_number(new_answer(object), *version);
	return store(object, (struct fact){ FACT_VERSION, offset.value, time });
}

static struct error *store_covers(struct object *object, struct file_offset offset, bool *covers)
{
	TRY(OBJECT_ASK(own_ops, object, covers, offset, covers));
	if (!*covers)
		return NULL;
	encode_number(new_answer(object), *covers);
	return store(object, (struct fact){ .kind = FACT_COVERS, .first = offset.value });
}

static struct error *store_segment_at(struct object *object, struct file_offset offset,
				      struct segment *segment)
{
	TRY(OBJECT_ASK(own_ops, object, segment_at, offset, segment));
	encode_segment(new_answer(object), segment);
	return store(object, (struct fact){ .kind = FACT_SEGMENT_AT, .first = offset.value });
}

static struct error *store_segment_of(struct object *object, struct link_addr address,
				      struct segment *segment)
{
	TRY(OBJECT_ASK(own_ops, object, segment_of, address, segment));
	encode_segment(new_answer(object), segment);
	return store(object, (struct fact){ .kind = FACT_SEGMENT_OF, .first = address.value });
}

static struct error *add_symbol(struct object *object, struct fact fact,
				const struct symbol *symbol)
{
	struct gathered_object *gathered;

	TRY(find_or_add_object(writer_of(object), object, &gathered));
	if (symbol->name && !table_get(&gathered->symbol_starts, symbol->offset.value))
		TRY(table_add(&gathered->symbol_starts, symbol->offset.value, gathered));
	encode_symbol(new_answer(object), symbol);
	return store(object, fact);
}

static struct error *store_symbol_at(struct object *object, struct place place,
				     struct symbol *symbol)
{
	TRY(OBJECT_ASK(own_ops, object, symbol_at, place, symbol));
	return add_symbol(object, fact_at(FACT_SYMBOL, place), symbol);
}

static struct error *store_data_symbol_at(struct object *object, struct place place,
					  struct symbol *symbol)
{
	TRY(OBJECT_ASK(own_ops, object, data_symbol_at, place, symbol));
	return add_symbol(object, fact_at(FACT_DATA_SYMBOL, place), symbol);
}

static struct error *store_per_cpu_symbol_at(struct object *object, uint64_t offset,
					     struct symbol *symbol)
{
	TRY(OBJECT_ASK(own_ops, object, per_cpu_symbol_at, offset, symbol));
	return add_symbol(object, (struct fact){ .kind = FACT_PER_CPU_SYMBOL, .first = offset },
			  symbol);
}

/* A whole symbol table would be too large. archive_writer_add_names() stores the part in use. */
static struct error *store_each_symbol(struct object *object, symbol_visitor *visit, void *context)
{
	return OBJECT_ASK(own_ops, object, each_symbol, visit, context);
}

static struct error *store_lines_at(struct object *object, struct place place,
				    struct source_lines *lines)
{
	TRY(OBJECT_ASK(own_ops, object, lines_at, place, lines));
	encode_lines(new_answer(object), lines);
	TRY(store(object, fact_at(FACT_LINES, place)));
	encode_source_stamp(new_answer(object), lines->levels.count ? lines->levels.items : NULL);
	return store(object, fact_at(FACT_SOURCE_STAMP, place));
}

static struct error *store_folded_at(struct object *object, struct place place,
				     struct source_lines *others)
{
	TRY(OBJECT_ASK(own_ops, object, folded_at, place, others));
	if (!others->levels.count)
		return NULL;
	encode_lines(new_answer(object), others);
	return store(object, fact_at(FACT_FOLDED, place));
}

static struct error *store_unwind_rule_at(struct object *object, struct place place,
					  const struct unwind_rule **rule)
{
	TRY(OBJECT_ASK(own_ops, object, unwind_rule_at, place, rule));
	encode_unwind_rule(new_answer(object), *rule);
	return store(object, fact_at(FACT_UNWIND_RULE, place));
}

static struct error *store_read_code(struct object *object, const struct code_request *request,
				     struct code_read *read)
{
	struct fact fact = fact_at(fact_kind_of_code(request->source), request->place);

	TRY(OBJECT_ASK(own_ops, object, read_code, request, read));
	fact.last = fact.first + read->size - 1;
	encode_code(new_answer(object), request, read);
	return store(object, fact);
}

static struct error *store_patch_at(struct object *object, struct place place,
				    struct patch_site *site)
{
	TRY(OBJECT_ASK(own_ops, object, patch_at, place, site));
	if (!site->kind)
		return NULL;
	encode_number(new_answer(object), site->kind);
	return store(object, fact_at(FACT_PATCH, place));
}

static struct error *store_reference_at(struct object *object, struct place place, size_t size,
					struct reference *reference)
{
	TRY(OBJECT_ASK(own_ops, object, reference_at, place, size, reference));
	if (!reference->name)
		return NULL;

	struct encoder to = new_answer(object);

	encode_string(to, reference->name);
	encode_number(to, reference->offset);
	return store(object, fact_at(FACT_REFERENCE, place));
}

/* Stores a type after all that it holds. */
static struct error *add_type(struct object *object, struct type_numbers *numbers,
			      const struct data_type *type)
{
	if (type_number(numbers, type))
		return NULL;
	for (size_t i = 0; type_held(type, i); i++)
		TRY(add_type(object, numbers, type_held(type, i)));
	encode_type(new_answer(object), type, numbers);
	TRY(type_numbers_add(numbers, type));
	return store(object,
		     (struct fact){ .kind = FACT_TYPE, .first = type_number(numbers, type) });
}

static struct error *store_accesses_in(struct object *object, const struct symbol *function,
				       struct arena *arena, struct function_accesses *accesses)
{
	struct gathered_object *gathered;

	TRY(OBJECT_ASK(own_ops, object, accesses_in, function, arena, accesses));
	TRY(find_or_add_object(writer_of(object), object, &gathered));
	for (size_t i = 0; i < accesses->count; i++)
		if (accesses->items[i].kind == ACCESS_TYPED)
			TRY(add_type(object, &gathered->types, accesses->items[i].touched.type));
	encode_accesses(new_answer(object), accesses, &gathered->types);
	return store(object,
		     fact_at(FACT_ACCESSES, (struct place){ function->offset, function->version }));
}

static struct error *add_text(struct object *object, enum fact_kind kind, const char *path,
			      uint32_t number, const char *text)
{
	if (!text)
		return NULL;
	encode_string(new_answer(object), text);

	uint64_t group = string_pool_add(&writer_of(object)->strings, path);

	return store(object, (struct fact){ kind, group, number });
}

static struct error *note_source_text(struct object *object, const struct source_line *line,
				      const struct source_text *text)
{
	TRY(add_text(object, FACT_SOURCE_WITHHELD, line->file, 0, text->withheld));
	return add_text(object, FACT_SOURCE_LINE, line->file, line->line, text->line);
}

#define STORING_OPERATION(operation, kind) .operation = store_##operation,

struct error *archive_writer_create(struct archive_writer **writer)
{
	static const struct object_ops storing_ops = { STORED_QUERIES(STORING_OPERATION) };

	*writer = TRY_ALLOC(calloc(1, sizeof(**writer)));
	(*writer)->interposer =
		(struct interposer){ .ops = &storing_ops, .note_source_text = note_source_text };
	owner_claim(&(*writer)->owner);
	return NULL;
}

void archive_writer_destroy(struct archive_writer *writer)
{
	vec_for_each(gathered, &writer->objects) {
		text_free(&(*gathered)->verdicts);
		table_free(&(*gathered)->facts);
		table_free(&(*gathered)->symbol_starts);
		table_free(&(*gathered)->types.by_hash);
	}
	vec_free(&writer->objects);
	table_free(&writer->by_identity);
	string_pool_free(&writer->strings);
	text_free(&writer->answer);
	arena_free(&writer->arena);
	free(writer);
}

struct interposer *archive_writer_interposer(struct archive_writer *writer)
{
	return &writer->interposer;
}

struct error *archive_writer_add_verdicts(struct archive_writer *writer,
					  const struct catalog *catalog)
{
	vec_for_each(entry, &catalog->objects) {
		const struct object *object = *entry;
		struct gathered_object *gathered;

		if (!object->verdicts.list.count && object->system->guest_pid == HOST_PID)
			continue;
		TRY(find_or_add_object(writer, object, &gathered));
		if (gathered->verdict_count)
			continue;
		gathered->verdict_count = object->verdicts.list.count;
		vec_for_each(source, &object->verdicts.list)
			encode_verdict((struct encoder){ &gathered->verdicts, &writer->strings },
				       source);
		TRY(text_error(&gathered->verdicts));
	}
	return NULL;
}

struct name_gathering {
	struct object *object;
	struct gathered_object *gathered;
};

static struct error *add_name(void *context, const struct symbol *symbol)
{
	const struct name_gathering *gathering = context;
	struct place start = { symbol->offset, symbol->version };

	if (!table_get(&gathering->gathered->symbol_starts, symbol->offset.value) &&
	    !symbol_bounds_lock_text(symbol->name))
		return NULL;
	return add_symbol(gathering->object, fact_at(FACT_NAME, start), symbol);
}

struct error *archive_writer_add_names(struct archive_writer *writer, const struct catalog *catalog)
{
	vec_for_each(object, &catalog->objects) {
		struct name_gathering gathering = { *object };

		TRY(find_or_add_object(writer, *object, &gathering.gathered));
		if (gathering.gathered->symbol_starts.count)
			TRY(object_each_symbol(*object, add_name, &gathering));
	}
	return NULL;
}

/* Of two stretches of code that begin together, the longer comes first and takes in the other. */
static int compare_for_joining(const void *first, const void *second)
{
	const struct fact *a = first, *b = second;
	int order = compare_facts(a, b) ?: COMPARE(b->last, a->last);

	return order ?: COMPARE(b->answer.size, a->answer.size);
}

/* Extends `fact` over `next` if it can stand for both, and says whether it could. */
static bool take_in(struct fact *fact, const struct fact *next)
{
	if (spread_of(fact) == SPREAD_OVER_CODE)
		return fact->kind == next->kind && fact->group == next->group &&
		       next->last <= fact->last;
	if (spread_of(fact) != SPREAD_TO_NEIGHBOURS || !same_answer(fact, next) ||
	    next->first - fact->last > NEIGHBOUR_DISTANCE)
		return false;
	fact->last = next->last;
	return true;
}

static struct error *write_facts(struct encoder to, const struct table *table)
{
	AUTO(vec_free) VEC(struct fact) facts = { 0 };
	const struct fact *each;
	uint64_t previous = 0;

	table_for_each(each, table)
		TRY(vec_push(&facts, *each));
	vec_sort(&facts, compare_for_joining);

	for (size_t i = 0; i < facts.count;) {
		struct fact fact = facts.items[i++];

		while (i < facts.count && take_in(&fact, &facts.items[i]))
			i++;
		/* "Not known" was stored only to keep the facts on its two sides from joining. */
		if (!fact.answer.size)
			continue;
		encode_number(to, fact.kind);
		encode_number(to, fact.group);
		encode_number(to, fact.first - previous);
		encode_number(to, fact.last - fact.first);
		encode_bytes(to, fact.answer);
		previous = fact.first;
	}
	return text_error(to.out);
}

static struct bytes bytes_of(const struct text *text)
{
	return (struct bytes){ (const uint8_t *)text->data, text->size };
}

struct error *archive_writer_encode(struct archive_writer *writer, struct text *member)
{
	AUTO(text_free) struct text objects = { 0 };
	AUTO(text_free) struct text facts = { 0 };
	struct encoder to = { &objects, &writer->strings };

	vec_for_each(entry, &writer->objects) {
		const struct gathered_object *gathered = *entry;

		if (!gathered->facts.count && !gathered->verdict_count &&
		    gathered->guest_pid == HOST_PID)
			continue;
		encode_number(to, (uint32_t)gathered->guest_pid);
		encode_identity(to, &gathered->identity);
		encode_bytes(to, bytes_of(&gathered->verdicts));
		facts.size = 0;
		TRY(write_facts((struct encoder){ &facts }, &gathered->facts));
		encode_bytes(to, bytes_of(&facts));
	}
	TRY(text_error(&objects));
	TRY(text_error(&writer->strings.pool));
	encode_bytes((struct encoder){ member }, bytes_of(&writer->strings.pool));
	text_put(member, objects.data, objects.size);
	return text_error(member);
}
