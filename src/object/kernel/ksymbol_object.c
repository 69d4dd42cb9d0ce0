/* The object of a BPF program or trampoline: one function, which a KSYMBOL record names. */
#include <linux/bpf.h>

#include "base/cursor.h"
#include "base/sort.h"
#include "object/kernel/live_code.h"

#define RECORD_KIND "record"
#define RECORD_PATH "[KSYMBOL]"

struct bpf_line {
	uint64_t offset; /* where its code begins */
	struct source_line line;
};

struct ksymbol_object {
	struct once once;
	bool is_accepted;
	struct live_code live;

	struct once lines_once;
	VEC(struct bpf_line) lines;
};

static struct error *judge_record(void *context)
{
	struct object *object = context;
	struct source_evidence evidence = {
		.kind = RECORD_KIND,
		.path = RECORD_PATH,
		.cannot_carry_id = true,
		.is_vouched_for = true,
	};

	TRY(object_judge(object, &evidence,
			 &((struct ksymbol_object *)object->state)->is_accepted));
	object_note_use(object, RECORD_KIND, RECORD_PATH,
			NEED_SYMBOLS | (object->identity.recorded_code.size ? NEED_CODE : 0) |
				(object->identity.recorded_lines.size ? NEED_LINES : 0));
	return NULL;
}

static struct error *symbol_at(struct object *object, struct place place, struct symbol *symbol)
{
	struct ksymbol_object *ksymbol = object->state;
	const struct identity *identity = &object->identity;

	TRY(once_run(&ksymbol->once, judge_record, object));
	if (ksymbol->is_accepted && identity->path[0] &&
	    place.offset.value < identity->mapping.size)
		*symbol = (struct symbol){ .name = identity->path, .size = identity->mapping.size };
	return NULL;
}

static struct error *each_symbol(struct object *object, symbol_visitor *visit, void *context)
{
	struct symbol symbol = { 0 };

	TRY(symbol_at(object, (struct place){ 0 }, &symbol));
	return symbol.name ? visit(context, &symbol) : NULL;
}

static struct error *index_lines(void *context)
{
	struct object *object = context;
	struct ksymbol_object *ksymbol = object->state;
	struct bytes recorded = object->identity.recorded_lines;

	ksymbol->lines.count = 0;
	for (struct cursor rest = cursor_over(recorded.data, recorded.size, false); rest.left;) {
		struct bpf_line each = { cursor_u32(&rest) };
		uint32_t position = cursor_u32(&rest);

		each.line.line = BPF_LINE_INFO_LINE_NUM(position);
		each.line.column = BPF_LINE_INFO_LINE_COL(position);
		each.line.file = cursor_string(&rest);
		each.line.text = cursor_string(&rest);
		TRY(vec_push(&ksymbol->lines, each));
	}
	return sort_by_key(ksymbol->lines.items, ksymbol->lines.count, sizeof(struct bpf_line));
}

/* clang gives line 0 to code that is of no one line. */
static struct error *lines_at(struct object *object, struct place place, struct source_lines *lines)
{
	struct ksymbol_object *ksymbol = object->state;

	TRY(once_run(&ksymbol->lines_once, index_lines, object));

	size_t count = count_keys_up_to(ksymbol->lines.items, ksymbol->lines.count,
					sizeof(struct bpf_line), place.offset.value);

	if (!count || place.offset.value >= object->identity.mapping.size ||
	    !ksymbol->lines.items[count - 1].line.line)
		return NULL;
	return vec_push(&lines->levels, ksymbol->lines.items[count - 1].line);
}

static void destroy(struct object *object)
{
	vec_free(&((struct ksymbol_object *)object->state)->lines);
}

static struct error *read_code(struct object *object, const struct code_request *request,
			       struct code_read *result)
{
	struct ksymbol_object *ksymbol = object->state;
	struct bytes code = object->identity.recorded_code;
	uint64_t at = request->place.offset.value, size = object->identity.mapping.size;

	if (at >= size || request->source == CODE_FILE)
		return NULL;
	if (request->source != CODE_LIVE && at < code.size) {
		uint64_t left = MIN((uint64_t)code.size, size) - at;

		*result = (struct code_read){
			.size = (size_t)MIN((uint64_t)request->size, left),
			.source = CODE_RECORDED,
			.path = "the recording",
			.arch = object->system->arch,
		};
		memcpy(request->buffer, code.data + at, result->size);
		return NULL;
	}
	if (request->source == CODE_RECORDED)
		return NULL;
	return live_code_read(object, &ksymbol->live, request, size - at, result);
}

const struct object_ops ksymbol_object_ops = {
	.state_size = sizeof(struct ksymbol_object),
	.destroy = destroy,
	.symbol_at = symbol_at,
	.data_symbol_at = symbol_at,
	.each_symbol = each_symbol,
	.lines_at = lines_at,
	.read_code = read_code,
};
