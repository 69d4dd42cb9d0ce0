/*
 * The code that one process generated. A place's version says which entry of which log was there
 * at the time, so the other queries need no search.
 */
#include "object/jit/jit_log.h"

struct jit_object {
	struct jit_log logs[LOG_KIND_COUNT];
};

struct found_code {
	const struct jit_reading *reading;
	const struct jit_code *code; /* NULL if there is none */
	uint64_t offset;	     /* into it */
};

/* JIT code has one address, whichever kind is asked for. */
static const struct mapping whole_space = { .size = UINT64_MAX };

static struct error *read_log(struct object *object, enum jit_log_kind kind,
			      const struct jit_reading **reading)
{
	struct jit_object *jit = object->state;

	return jit_log_read(object, kind, &jit->logs[kind], reading);
}

static uint64_t version_of(enum jit_log_kind kind, const struct jit_reading *reading,
			   const struct jit_code *code)
{
	return (uint64_t)(code - reading->history.codes.items + 1) * LOG_KIND_COUNT + kind;
}

/* Where times cannot be compared, a jitdump names only an address that was used once. */
static const struct jit_code *code_at(enum jit_log_kind kind, const struct jit_reading *reading,
				      struct runtime_addr address, uint64_t time)
{
	bool wants_latest = kind == LOG_PERF_MAP || time == UINT64_MAX;

	if (wants_latest || (reading->is_timed && time != ANY_TIME))
		return code_history_find(&reading->history, address, time);
	return code_history_find_only(&reading->history, address);
}

static struct error *version(struct object *object, struct file_offset offset, uint64_t time,
			     uint64_t *result)
{
	struct runtime_addr address = offset_to_runtime(&whole_space, offset);

	for (enum jit_log_kind kind = 0; kind < LOG_KIND_COUNT; kind++) {
		const struct jit_reading *reading;

		TRY(read_log(object, kind, &reading));
		if (!reading)
			continue;

		const struct jit_code *code = code_at(kind, reading, address, time);

		if (code && code->name)
			*result = version_of(kind, reading, code);
		/* Where a jitdump has code at another time, a perf map would name that code. */
		if (code || code_history_find(&reading->history, address, UINT64_MAX))
			break;
	}
	return NULL;
}

static struct error *find_code(struct object *object, struct place place, struct found_code *found)
{
	uint64_t number = place.version / LOG_KIND_COUNT;

	*found = (struct found_code){ 0 };
	if (!number)
		return NULL;
	TRY(read_log(object, (enum jit_log_kind)(place.version % LOG_KIND_COUNT), &found->reading));
	if (!found->reading || number > found->reading->history.codes.count)
		return NULL;

	const struct jit_code *code = &found->reading->history.codes.items[number - 1];

	found->offset = offset_to_runtime(&whole_space, place.offset).value - code->start.value;
	found->code = found->offset < code->size ? code : NULL;
	return NULL;
}

static struct symbol symbol_of(const struct jit_code *code, uint64_t code_version)
{
	return (struct symbol){
		.name = code->name,
		.offset = runtime_to_offset(&whole_space, code->start),
		.size = code->size,
		.version = code_version,
	};
}

static struct error *symbol_at(struct object *object, struct place place, struct symbol *symbol)
{
	struct found_code found;

	TRY(find_code(object, place, &found));
	if (found.code)
		*symbol = symbol_of(found.code, place.version);
	return NULL;
}

static struct error *each_symbol(struct object *object, symbol_visitor *visit, void *context)
{
	for (enum jit_log_kind kind = 0; kind < LOG_KIND_COUNT; kind++) {
		const struct jit_reading *reading;

		TRY(read_log(object, kind, &reading));
		if (!reading)
			continue;
		vec_for_each(code, &reading->history.codes) {
			struct symbol symbol = symbol_of(code, version_of(kind, reading, code));

			if (symbol.name)
				TRY(visit(context, &symbol));
		}
	}
	return NULL;
}

static struct error *lines_at(struct object *object, struct place place, struct source_lines *lines)
{
	struct found_code found;

	TRY(find_code(object, place, &found));
	if (!found.code || !found.code->details)
		return NULL;

	struct source_line line = jitdump_line_at(found.code->details, found.offset);

	return line.file ? vec_push(&lines->levels, line) : NULL;
}

static struct error *read_code(struct object *object, const struct code_request *request,
			       struct code_origin *origin)
{
	struct found_code found;

	if (request->source != CODE_BEST && request->source != CODE_FILE)
		return NULL;
	TRY(find_code(object, request->place, &found));
	if (!found.code || !found.code->details || found.offset >= found.code->details->code.size)
		return NULL;

	struct bytes code = found.code->details->code;

	*origin = (struct code_origin){
		.size = MIN(request->size, code.size - found.offset),
		.source = CODE_FILE,
		.path = found.reading->path,
		.arch = found.reading->arch,
	};
	memcpy(request->buffer, code.data + found.offset, origin->size);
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

	for (size_t i = 0; i < LOG_KIND_COUNT; i++)
		jit_log_free(&jit->logs[i]);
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
	.read_code = read_code,
};
