/* The object of a BPF program or trampoline: one function, which a KSYMBOL record names. */
#include "object/kernel/live_code.h"

#define RECORD_KIND "record"
#define RECORD_PATH "[KSYMBOL]"

struct ksymbol_object {
	struct once once;
	bool is_accepted;
	struct live_code live;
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
			NEED_SYMBOLS | (object->identity.recorded_code.size ? NEED_CODE : 0));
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
	.symbol_at = symbol_at,
	.data_symbol_at = symbol_at,
	.each_symbol = each_symbol,
	.read_code = read_code,
};
