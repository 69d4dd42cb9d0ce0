/*
 * The operations of a JIT object: the code that one program generated. Where its logs cannot tell
 * which of several functions ran, all their names are shown.
 */
#include "format/demangle.h"
#include "object/catalog.h"
#include "object/jit/jit_place.h"
#include "object/jit/jit_rules.h"

enum {
	MOST_NAMES = 8
};

#define NAME_SEPARATOR " | "

/* The distinct names among the candidates for one place. */
struct jit_names {
	const char *list[MOST_NAMES];
	size_t count, codes;
	bool has_more;
	uint64_t start, end; /* the range that all the named codes cover */
	const struct jit_code *first;
	bool are_alike; /* all have the first one's name and extent */
};

struct found_code {
	const struct jit_log *log;
	const struct jit_details *details; /* NULL unless exactly one jitdump entry is there */
	uint64_t offset;		   /* within that entry's code */
};

/* For JIT code, the file offset and the link address both equal the runtime address. */
static const struct mapping whole_space = { .size = UINT64_MAX };

static struct error *version(struct object *object, struct file_offset offset, uint64_t time,
			     uint64_t *result)
{
	return jit_version_at(object, offset_to_runtime(&whole_space, offset), time, result);
}

static bool are_alike(const struct jit_code *a, const struct jit_code *b)
{
	return a->start.value == b->start.value && a->size == b->size && streq(a->name, b->name);
}

static void add_name(struct jit_names *names, const struct jit_code *code)
{
	names->are_alike = !names->first || (names->are_alike && are_alike(names->first, code));
	names->first = names->first ?: code;
	names->start = MAX(names->start, code->start.value);
	names->end = MIN(names->end, code->start.value + code->size);
	for (size_t i = 0; i < names->count; i++)
		if (streq(names->list[i], code->name))
			return;
	if (names->count < MOST_NAMES)
		names->list[names->count++] = code->name;
	else
		names->has_more = true;
}

static void add_names(struct jit_names *names, const struct jit_candidates *candidates,
		      struct runtime_addr address)
{
	const struct code_history *history = &candidates->log->history;

	for (struct code_range left = candidates->codes;
	     !code_range_is_empty(left) && !names->has_more;
	     left = code_history_rest_over(history, address, left)) {
		if (history->codes.items[left.first].name)
			add_name(names, &history->codes.items[left.first]);
		names->has_more |= ++names->codes > MOST_CODES_COMPARED;
	}
}

static struct error *join_names(struct jit_object *jit, const struct jit_names *names,
				const char **result)
{
	AUTO(text_free) struct text text = { 0 };

	for (size_t i = 0; i < names->count; i++) {
		text_puts(&text, i ? NAME_SEPARATOR : "");
		text_put_demangled(&text, names->list[i], false);
	}
	text_puts(&text, names->has_more ? NAME_SEPARATOR "..." : "");

	const char *joint = text_string(&text);
	uint64_t hash = hash_string(joint);

	TRY(text_error(&text));

	LOCK(&jit->lock);
	table_for_each_match(*result, &jit->joint_names, hash)
		if (streq(*result, joint))
			return NULL;
	*result = TRY_ALLOC(arena_strdup(&jit->arena, joint));
	return table_add(&jit->joint_names, hash, *result);
}

/* A perf map may list one function many times. Its first entry stands for them all. */
static uint64_t version_of_first_alike(const struct jit_candidates *own,
				       const struct jit_code *code)
{
	const struct code_history *history = &own->log->history;
	size_t number = (size_t)(code - history->codes.items);
	struct code_range earlier = { 0, own->log->is_timed ? number : 0 };

	earlier = code_history_over(history, code->start, earlier);
	for (size_t i = 0; i < MOST_CODES_COMPARED && !code_range_is_empty(earlier); i++) {
		if (are_alike(&history->codes.items[earlier.first], code))
			return jit_version_of_code(own->source, earlier.first);
		earlier = code_history_rest_over(history, code->start, earlier);
	}
	return jit_version_of_code(own->source, number);
}

static struct error *symbol_at(struct object *object, struct place place, struct symbol *symbol)
{
	struct runtime_addr address = offset_to_runtime(&whole_space, place.offset);
	struct jit_names names = { .end = UINT64_MAX };
	struct jit_place found;

	TRY(jit_place_of(object, address, place.version, &found));
	for (size_t i = 0; i < found.count; i++)
		add_names(&names, &found.levels[i], address);
	if (!names.count)
		return NULL;
	*symbol = (struct symbol){
		.name = names.list[0],
		.offset = runtime_to_offset(&whole_space, RUNTIME_ADDR(names.start)),
		.size = names.end - names.start,
		.version = place.version,
	};
	if (names.count > 1 || names.has_more)
		return join_names(object->state, &names, &symbol->name);
	if (names.are_alike && !found.is_inherited && found.levels[0].log->kind == LOG_PERF_MAP)
		symbol->version = version_of_first_alike(&found.levels[0], names.first);
	return NULL;
}

/* Visits one entry of a log. An ancestor's entry is visited only if the object inherited it. */
static struct error *visit_code(struct object *object, const struct jit_code *code,
				uint64_t version, symbol_visitor *visit, void *context)
{
	struct symbol symbol = { code->name, runtime_to_offset(&whole_space, code->start),
				 code->size, version };

	if (version == INHERITED_VERSION && code->name) {
		symbol.name = NULL;
		TRY(symbol_at(object, (struct place){ symbol.offset, version }, &symbol));
	}
	return symbol.name == code->name && symbol.name ? visit(context, &symbol) : NULL;
}

static struct error *each_symbol(struct object *object, symbol_visitor *visit, void *context)
{
	struct object *owner = object;

	for (size_t level = 0; owner && level <= MAX_ANCESTORS;
	     level++, owner = owner->jit->parent) {
		for (enum log_source source = 0; source < LOG_SOURCE_COUNT; source++) {
			const struct jit_log *log;

			TRY(jit_log_of(owner, source, &log));
			for (size_t i = 0; log && i < log->history.codes.count; i++)
				TRY(visit_code(object, &log->history.codes.items[i],
					       level ? INHERITED_VERSION
						     : jit_version_of_code(source, i),
					       visit, context));
		}
	}
	return NULL;
}

static struct error *find_code(struct object *object, struct place place, struct found_code *result)
{
	struct runtime_addr address = offset_to_runtime(&whole_space, place.offset);
	struct jit_place found;

	*result = (struct found_code){ 0 };
	TRY(jit_place_of(object, address, place.version, &found));

	const struct jit_candidates *only = &found.levels[0];

	if (jit_place_is_certain(&found)) {
		const struct jit_code *code = &only->log->history.codes.items[only->codes.first];

		*result = (struct found_code){ only->log, code->details,
					       address.value - code->start.value };
	}
	return NULL;
}

static struct error *lines_at(struct object *object, struct place place, struct source_lines *lines)
{
	struct found_code found;

	TRY(find_code(object, place, &found));
	if (!found.details)
		return NULL;

	struct source_line line = jitdump_line_at(found.details, found.offset);

	return line.file ? vec_push(&lines->levels, line) : NULL;
}

static struct error *read_code(struct object *object, const struct code_request *request,
			       struct code_read *result)
{
	struct found_code found;

	if (request->source != CODE_BEST && request->source != CODE_FILE)
		return NULL;
	TRY(find_code(object, request->place, &found));
	if (!found.details || found.offset >= found.details->code.size)
		return NULL;

	struct bytes code = found.details->code;

	*result = (struct code_read){
		.size = MIN(request->size, code.size - found.offset),
		.source = CODE_FILE,
		.path = found.log->path,
		.arch = found.log->arch ?: object->system->arch,
	};
	memcpy(request->buffer, code.data + found.offset, result->size);
	return NULL;
}

static struct error *segment_at(struct object *object UNUSED, struct file_offset offset UNUSED,
				struct segment *segment)
{
	segment->size = whole_space.size;
	return NULL;
}

static struct error *segment_of(struct object *object UNUSED, struct link_addr address UNUSED,
				struct segment *segment)
{
	segment->size = whole_space.size;
	return NULL;
}

static void destroy(struct object *object)
{
	struct jit_object *jit = object->state;

	log_search_free(&jit->search);
	table_free(&jit->joint_names);
	shared_table_free(&jit->rules);
	arena_free(&jit->arena);
}

const struct object_ops jit_object_ops = {
	.state_size = sizeof(struct jit_object),
	.destroy = destroy,
	.version = version,
	.segment_at = segment_at,
	.segment_of = segment_of,
	.symbol_at = symbol_at,
	.each_symbol = each_symbol,
	.lines_at = lines_at,
	.unwind_rule_at = jit_rule_at,
	.awaits_unwind_rule = jit_object_awaits_rule,
	.read_code = read_code,
};
