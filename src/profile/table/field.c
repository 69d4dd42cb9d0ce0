#include "profile/table/field.h"

#include <strings.h>

#include "base/file.h"
#include "base/scan.h"

const struct field_info field_infos[FIELD_COUNT] = {
	[FIELD_PID] = { "pid", "    Pid:Command", KIND_ROW },
	[FIELD_TGID] = { "tgid", "   Tgid:Command", KIND_ROW },
	[FIELD_COMM] = { "comm", "Command", KIND_ROW },
	[FIELD_DSO] = { "dso", "Shared Object", KIND_FUNCTION },
	[FIELD_SYMBOL] = { "symbol", "Symbol", KIND_FUNCTION },
	[FIELD_PARENT] = { "parent", "Parent symbol", KIND_ROW },
	[FIELD_CPU] = { "cpu", "CPU", KIND_ROW },
	[FIELD_SRCLINE] = { "srcline", "Source:Line", KIND_FRAME, true },
	[FIELD_SRCFILE] = { "srcfile", "Source File", KIND_FRAME, true },
	[FIELD_TRACE] = { "trace", "Trace output", KIND_ROW },
	[FIELD_SYMBOL_SIZE] = { "symbol_size", "Symbol size", KIND_FUNCTION },
	[FIELD_TIME] = { "time", "Time", KIND_ROW },
	[FIELD_SYMOFF] = { "symoff", "Symbol Offset", KIND_FRAME },

	[FIELD_OVERHEAD] = { "overhead", "Overhead" },
	[FIELD_OVERHEAD_SYS] = { "overhead_sys", "sys" },
	[FIELD_OVERHEAD_US] = { "overhead_us", "usr" },
	[FIELD_OVERHEAD_GUEST_SYS] = { "overhead_guest_sys", "guest sys" },
	[FIELD_OVERHEAD_GUEST_US] = { "overhead_guest_us", "guest usr" },
	[FIELD_CHILDREN] = { "overhead_children", "Children" },
	[FIELD_SAMPLES] = { "samples", "Samples" },
	[FIELD_PERIOD] = { "period", "Period" },

	[FIELD_DSO_FROM] = { "dso_from", "Source Shared Object", KIND_BRANCH },
	[FIELD_DSO_TO] = { "dso_to", "Target Shared Object", KIND_BRANCH },
	[FIELD_SYMBOL_FROM] = { "symbol_from", "Source Symbol", KIND_BRANCH },
	[FIELD_SYMBOL_TO] = { "symbol_to", "Target Symbol", KIND_BRANCH },
	[FIELD_MISPREDICT] = { "mispredict", "Branch Mispredicted", KIND_BRANCH },
	[FIELD_CYCLES] = { "cycles", "Basic Block Cycles", KIND_BRANCH },
	[FIELD_SRCLINE_FROM] = { "srcline_from", "From Source:Line", KIND_BRANCH, true },
	[FIELD_SRCLINE_TO] = { "srcline_to", "To Source:Line", KIND_BRANCH, true },
	[FIELD_ADDR_FROM] = { "addr_from", "Source Address", KIND_BRANCH },
	[FIELD_ADDR_TO] = { "addr_to", "Target Address", KIND_BRANCH },
};

/* perf's keys that we lack. Some would otherwise pass for abbreviations of ours. */
static const char missing_keys[] =
	"abort addr blocked cgroup cgroup_id code_page_size data_page_size dcacheline dso_daddr"
	" dso_size in_tx ins_lat local_ins_lat local_weight locked mem phys_daddr simd snoop socket"
	" symbol_daddr symbol_iaddr tlb trace_fields transaction type typeoff weight";

bool field_list_has(const struct field_list *list, enum field field)
{
	for (size_t i = 0; i < list->count; i++) {
		if (list->items[i] == field)
			return true;
	}
	return false;
}

bool field_list_has_key(const struct field_list *list)
{
	for (size_t i = 0; i < list->count; i++) {
		if (!field_is_metric(list->items[i]))
			return true;
	}
	return false;
}

void field_list_add(struct field_list *list, enum field field)
{
	if (!field_list_has(list, field))
		list->items[list->count++] = field;
}

void field_list_add_all(struct field_list *list, const struct field_list *more)
{
	for (size_t i = 0; i < more->count; i++)
		field_list_add(list, more->items[i]);
}

static struct error *add_named(struct field_list *list, struct slice name, const char *flag)
{
	AUTO(text_free) struct text known = { 0 };

	if (slice_is_among(name, missing_keys))
		return error_new(ERROR_USAGE, "%s: perf's key '%.*s' is not supported", flag,
				 SLICE_ARGS(name));
	for (enum field field = 0; field < FIELD_COUNT; field++) {
		if (strncasecmp(name.data, field_infos[field].name, name.size) == 0) {
			field_list_add(list, field);
			return NULL;
		}
	}
	for (enum field field = 0; field < FIELD_COUNT; field++)
		text_printf(&known, " %s", field_infos[field].name);
	return error_new(ERROR_USAGE, "%s: unknown key '%.*s'; the keys are:%s", flag,
			 SLICE_ARGS(name), text_string(&known));
}

struct error *field_list_parse(struct field_list *list, const char *names, const char *flag)
{
	static const char separators[] = ", {}";

	while (*(names += strspn(names, separators))) {
		struct slice name = { names, strcspn(names, separators) };

		TRY(add_named(list, name, flag));
		names += name.size;
	}
	return NULL;
}

/* What is not known sorts last. */
static struct key_value object_value(const struct frame *frame, struct key_style style,
				     struct text *scratch)
{
	const struct function *function = frame->function;
	struct key_value value = { function_object_short_name(function),
				   .rank = !function->object };

	if (style.full_object_paths) {
		text_puts(scratch, function_object_name(function));
		text_puts(scratch, object_build_tag(function->object));
		value.text = text_string(scratch);
	}
	return value;
}

static struct key_value symbol_value(const struct frame *frame, struct key_style style)
{
	const struct function *function = builds_stand_in(style.builds, frame->function);

	return (struct key_value){
		style.plain_symbols ? function->name : builds_function_name(style.builds, function),
		function,
		!function->is_named,
	};
}

static struct key_value symbol_offset_value(const struct frame *frame, struct key_style style,
					    struct text *scratch)
{
	struct key_value value = symbol_value(frame->physical, style);

	if (value.function->is_named) {
		text_puts(scratch, value.text);
		text_puts(scratch, "+0x");
		text_put_hex(scratch, frame->function_offset, 0);
	} else {
		text_puts(scratch, "0x");
		text_put_hex_digits(scratch, frame->link.value, 16);
	}
	value.text = text_string(scratch);
	return value;
}

/* `comm` is the last name of whoever had the id at the time. */
static struct key_value thread_value(int32_t id, const char *comm, struct text *scratch)
{
	text_put_signed(scratch, id, 7);
	text_put_char(scratch, ':');
	text_puts(scratch, comm);
	return (struct key_value){ .text = text_string(scratch), .rank = id };
}

/* `absent` stands for zero. */
static struct key_value number_value(uint64_t number, const char *absent, struct text *scratch)
{
	text_put_unsigned(scratch, number, 0);
	return (struct key_value){ .text = number ? text_string(scratch) : absent,
				   .rank = -(int64_t)(number & INT64_MAX) };
}

static struct key_value cpu_value(uint32_t cpu, struct text *scratch)
{
	if (cpu == NO_CPU)
		return (struct key_value){ .text = "-001", .rank = -1 };
	text_put_unsigned_digits(scratch, cpu, 3);
	return (struct key_value){ .text = text_string(scratch), .rank = cpu };
}

static struct key_value time_value(uint64_t time, struct key_style style, struct text *scratch)
{
	text_put_seconds(scratch, time, style.nanoseconds);
	return (struct key_value){ .text = text_string(scratch),
				   .rank = (int64_t)(time & INT64_MAX) };
}

static const char *source_file(const struct frame *frame, bool full_path)
{
	return full_path ? frame->file : path_base_name(frame->file);
}

void put_source_line(struct text *out, const struct frame *frame, bool full_path)
{
	const struct function *function = frame->physical->function;

	if (frame->file) {
		text_puts(out, source_file(frame, full_path));
		text_put_char(out, ':');
		text_put_unsigned(out, frame->line, 0);
	} else if (function->is_named) {
		text_puts(out, function->name);
		text_put_char(out, '+');
		text_put_unsigned(out, frame->function_offset, 0);
	} else if (function->object) {
		text_puts(out, function->object->short_name);
		text_put_char(out, '[');
		text_put_hex(out, frame->link.value, 0);
		text_put_char(out, ']');
	} else {
		text_puts(out, "??:0");
	}
}

static struct key_value line_value(const struct frame *frame, struct key_style style,
				   struct text *scratch)
{
	put_source_line(scratch, frame, style.full_source_paths);
	return (struct key_value){ .text = text_string(scratch) };
}

static struct key_value branch_value(enum field field, const struct profile_row *row,
				     struct key_style style, struct text *scratch)
{
	static const char *const predictions[] = { "N/A", "N", "Y" };

	switch (field) {
	case FIELD_DSO_FROM:
		return object_value(row->stack->leaf, style, scratch);
	case FIELD_DSO_TO:
		return object_value(row->stack->branch_target, style, scratch);
	case FIELD_SYMBOL_FROM:
		return symbol_value(row->stack->leaf, style);
	case FIELD_SYMBOL_TO:
		return symbol_value(row->stack->branch_target, style);
	case FIELD_SRCLINE_FROM:
		return line_value(frame_innermost(row->stack->leaf), style, scratch);
	case FIELD_SRCLINE_TO:
		return line_value(frame_innermost(row->stack->branch_target), style, scratch);
	case FIELD_ADDR_FROM:
		return symbol_offset_value(row->stack->leaf, style, scratch);
	case FIELD_ADDR_TO:
		return symbol_offset_value(row->stack->branch_target, style, scratch);
	case FIELD_MISPREDICT:
		return (struct key_value){ .text = predictions[row->stack->branch_prediction] };
	default:
		return number_value(row->stack->branch_cycles, "-", scratch);
	}
}

struct key_value key_value_of(enum field field, const struct subject *subject,
			      struct key_style style, struct text *scratch)
{
	const struct profile_row *row = subject->row;
	const struct frame *frame = subject->frame;
	const struct frame *source = subject->is_leaf ? frame_innermost(frame) : frame;

	scratch->size = 0;
	switch (field) {
	case FIELD_PID:
		return thread_value(row->context->thread->tid, row->context->thread->life->comm,
				    scratch);
	case FIELD_TGID:
		return thread_value(row->context->thread->pid, row->context->thread->process->comm,
				    scratch);
	case FIELD_COMM:
		return (struct key_value){ .text = row->context->thread->comm };
	case FIELD_PARENT:
		return (struct key_value){
			.text = subject->parent ? subject->parent->name : "[other]",
			.rank = !subject->parent,
		};
	case FIELD_CPU:
		return cpu_value(row->context->cpu, scratch);
	case FIELD_TRACE:
		return (struct key_value){ .text = row->context->label->trace };
	case FIELD_TIME:
		return time_value(row->context->label->time, style, scratch);
	case FIELD_DSO:
		return object_value(frame, style, scratch);
	case FIELD_SYMBOL:
		return symbol_value(frame, style);
	case FIELD_SYMBOL_SIZE:
		return number_value(frame->function->symbol.size, "unknown", scratch);
	case FIELD_SYMOFF:
		return symbol_offset_value(frame, style, scratch);
	case FIELD_SRCLINE:
		return line_value(source, style, scratch);
	case FIELD_SRCFILE:
		return (struct key_value){
			.text = source->file ? source_file(source, style.full_source_paths) : ""
		};
	default:
		return branch_value(field, row, style, scratch);
	}
}
