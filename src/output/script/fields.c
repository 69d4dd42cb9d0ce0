#include "output/script/fields.h"

#include "base/scan.h"
#include "base/text.h"

#define ANY_WEIGHT (PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT)

static const struct field_info {
	const char *name;
	enum script_field field;
	uint64_t recorded_by; /* any of these bits of sample_type; 0 if it is always there */
	const char *remedy;   /* the flag of `record` that sets them */
} known_fields[] = {
	{ "comm", FIELD_COMM },
	{ "pid", FIELD_PID, PERF_SAMPLE_TID },
	{ "tid", FIELD_TID, PERF_SAMPLE_TID },
	{ "cpu", FIELD_CPU, PERF_SAMPLE_CPU, "--sample-cpu" },
	{ "misc", FIELD_MISC },
	{ "time", FIELD_TIME, PERF_SAMPLE_TIME, "-T" },
	{ "period", FIELD_PERIOD },
	{ "event", FIELD_EVENT },
	{ "trace", FIELD_TRACE },
	{ "addr", FIELD_ADDR, PERF_SAMPLE_ADDR, "-d" },
	{ "data_src", FIELD_DATA_SRC, PERF_SAMPLE_DATA_SRC, "-d" },
	{ "weight", FIELD_WEIGHT, ANY_WEIGHT, "-W" },
	{ "ins_lat", FIELD_INS_LAT, PERF_SAMPLE_WEIGHT_STRUCT, "-W" },
	{ "ip", FIELD_IP, PERF_SAMPLE_IP | PERF_SAMPLE_CALLCHAIN },
	{ "sym", FIELD_SYM },
	{ "symoff", FIELD_SYMOFF },
	{ "dso", FIELD_DSO },
	{ "dsoff", FIELD_DSOFF },
	{ "srcline", FIELD_SRCLINE },
	{ "iregs", FIELD_IREGS, PERF_SAMPLE_REGS_INTR, "-I" },
	{ "uregs", FIELD_UREGS, PERF_SAMPLE_REGS_USER, "--user-regs" },
	{ "brstack", FIELD_BRSTACK, PERF_SAMPLE_BRANCH_STACK, "-b" },
	{ "brstacksym", FIELD_BRSTACKSYM, PERF_SAMPLE_BRANCH_STACK, "-b" },
	{ "brstackoff", FIELD_BRSTACKOFF, PERF_SAMPLE_BRANCH_STACK, "-b" },
	{ "insnlen", FIELD_INSNLEN, PERF_SAMPLE_IP },
	{ "insn", FIELD_INSN, PERF_SAMPLE_IP },
	{ "disasm", FIELD_DISASM, PERF_SAMPLE_IP },
	{ "phys_addr", FIELD_PHYS_ADDR, PERF_SAMPLE_PHYS_ADDR, "--phys-data" },
	{ "data_page_size", FIELD_DATA_PAGE_SIZE, PERF_SAMPLE_DATA_PAGE_SIZE, "--data-page-size" },
	{ "code_page_size", FIELD_CODE_PAGE_SIZE, PERF_SAMPLE_CODE_PAGE_SIZE, "--code-page-size" },
};

#define for_each_field(each)                               \
	for (const struct field_info *each = known_fields; \
	     each < known_fields + ARRAY_SIZE(known_fields); each++)

static struct error *find_field(struct slice name, unsigned *field)
{
	AUTO(text_free) struct text names = { 0 };

	for_each_field(each) {
		*field = each->field;
		if (slice_is(name, each->name))
			return NULL;
		text_printf(&names, "%s%s", names.size ? "," : "", each->name);
	}
	return error_new(ERROR_USAGE, "-F: the field '%.*s' is not supported; these are: %s",
			 SLICE_ARGS(name), text_string(&names));
}

/* Takes "CLASS:" off the text. Without one, the class is CLASS_COUNT. */
static struct error *take_class(const char **text, enum event_class *class)
{
	static const char *const names[] = { "hw", "sw", "trace", "break", "raw" };
	struct slice name = { *text, strcspn(*text, ":") };

	*class = CLASS_COUNT;
	if (!name.data[name.size])
		return NULL;
	*text += name.size + 1;
	for (*class = 0; *class < CLASS_COUNT; ++*class)
		if (slice_is(name, names[*class]))
			return NULL;
	return error_new(ERROR_USAGE, "-F: '%.*s' is none of hw, sw, trace, break and raw",
			 SLICE_ARGS(name));
}

struct error *field_choice_parse(struct field_choice *choice, const char *text)
{
	unsigned listed = 0, added = 0, removed = 0, field;
	enum event_class only;

	TRY(take_class(&text, &only));
	for (size_t length; *text; text += length + (text[length] == ',')) {
		unsigned *set = *text == '+' ? &added : *text == '-' ? &removed : &listed;

		text += set != &listed;
		length = strcspn(text, ",");
		TRY(find_field((struct slice){ text, length }, &field));
		*set |= field;
	}
	if (listed && (added || removed))
		return error_new(ERROR_USAGE,
				 "-F: either list the fields, or edit them with + and -");
	if (only == CLASS_COUNT && !(listed | added | removed))
		return error_new(ERROR_USAGE, "-F: no field is named");

	for (enum event_class class = 0; class < CLASS_COUNT; class ++) {
		typeof(*choice->by_class) *edits = &choice->by_class[class];

		if (only != CLASS_COUNT && only != class)
			continue;
		if (!added && !removed)
			*edits = (typeof(*edits)){ .added = listed, .replaces_defaults = true };
		edits->added = (edits->added | added) & ~removed;
		edits->removed = (edits->removed | removed) & ~added;
	}
	return NULL;
}

static enum event_class class_of(const struct event *event)
{
	switch (event->attr.type) {
	case PERF_TYPE_HARDWARE:
	case PERF_TYPE_HW_CACHE:
		return CLASS_HARDWARE;
	case PERF_TYPE_SOFTWARE:
		return CLASS_SOFTWARE;
	case PERF_TYPE_TRACEPOINT:
		return CLASS_TRACEPOINT;
	case PERF_TYPE_BREAKPOINT:
		return CLASS_BREAKPOINT;
	default:
		return CLASS_RAW;
	}
}

/* The members of a group that is read through its leader have the leader's fields. */
static uint64_t sample_type_of(const struct event *event)
{
	uint64_t leaders = event->leader->attr.sample_type;

	return leaders & PERF_SAMPLE_READ ? leaders : event->attr.sample_type;
}

bool shows_stack_of(const struct field_choice *choice, const struct event *event)
{
	return !choice->hides_stacks &&
	       (sample_type_of(event) & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER));
}

static unsigned default_fields(const struct field_choice *choice, const struct event *event)
{
	unsigned origin = FIELD_COMM | FIELD_TID | FIELD_CPU | FIELD_TIME | FIELD_EVENT;
	unsigned code = FIELD_IP | FIELD_SYM | FIELD_SYMOFF | FIELD_DSO;
	unsigned memory = FIELD_ADDR | FIELD_DATA_SRC | FIELD_WEIGHT | FIELD_INS_LAT |
			  FIELD_PHYS_ADDR | FIELD_DATA_PAGE_SIZE | FIELD_CODE_PAGE_SIZE;

	if (class_of(event) == CLASS_TRACEPOINT)
		return origin | FIELD_TRACE | (shows_stack_of(choice, event) ? code : 0);
	return origin | FIELD_PERIOD | code | (class_of(event) == CLASS_RAW ? memory : 0);
}

unsigned fields_of_event(const struct field_choice *choice, const struct event *event)
{
	const typeof(*choice->by_class) *edits = &choice->by_class[class_of(event)];
	unsigned fields = edits->replaces_defaults ? 0 : default_fields(choice, event);

	fields = (fields | edits->added) & ~edits->removed;
	for_each_field(each)
		if (each->recorded_by && !(sample_type_of(event) & each->recorded_by))
			fields &= ~(unsigned)each->field;

	if (fields & FIELD_DSOFF)
		fields |= FIELD_DSO;
	if (!(fields & FIELD_SYM))
		fields &= ~(unsigned)FIELD_SYMOFF;
	if (!(fields & FIELD_IP))
		fields &= ~(unsigned)FIELD_SRCLINE;
	if (!(fields & (FIELD_IP | FIELD_ADDR | FIELDS_OF_BRANCHES)))
		fields &= ~(unsigned)FIELDS_OF_FRAME;
	return fields;
}

struct error *field_choice_check(const struct field_choice *choice,
				 const struct recording_info *info)
{
	unsigned wanted = 0, printed = 0;

	vec_for_each(event, &info->events) {
		wanted |= choice->by_class[class_of(*event)].added;
		printed |= fields_of_event(choice, *event);
	}
	for_each_field(each) {
		if (!(wanted & ~printed & each->field))
			continue;
		if (!each->recorded_by)
			return error_new(ERROR_USAGE,
					 "-F: '%s' describes '%s', which is not printed",
					 each->name, each->field == FIELD_SYMOFF ? "sym" : "ip");
		return error_new(ERROR_BAD_INPUT, "%s: its samples have no '%s'%s%s", info->path,
				 each->name, each->remedy ? "; perf records it with " : "",
				 each->remedy ?: "");
	}
	return NULL;
}
