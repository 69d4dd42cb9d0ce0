#include "output/script/fields.h"

#include "base/scan.h"
#include "recording/wall_clock.h"

#define ANY_WEIGHT (PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT)

static const struct script_field_info {
	const char *name;
	enum script_field field;
	uint64_t recorded_by; /* any of these bits of sample_type; 0 if it is always there */
	const char *remedy;   /* the flag of `perf record` that sets those bits */
} known_fields[] = {
	{ "comm", SCRIPT_FIELD_COMM },
	{ "pid", SCRIPT_FIELD_PID, PERF_SAMPLE_TID },
	{ "tid", SCRIPT_FIELD_TID, PERF_SAMPLE_TID },
	{ "cpu", SCRIPT_FIELD_CPU, PERF_SAMPLE_CPU, "--sample-cpu" },
	{ "misc", SCRIPT_FIELD_MISC },
	{ "time", SCRIPT_FIELD_TIME, PERF_SAMPLE_TIME, "-T" },
	{ "period", SCRIPT_FIELD_PERIOD },
	{ "event", SCRIPT_FIELD_EVENT },
	{ "trace", SCRIPT_FIELD_TRACE },
	{ "addr", SCRIPT_FIELD_ADDR, PERF_SAMPLE_ADDR, "-d" },
	{ "data_src", SCRIPT_FIELD_DATA_SRC, PERF_SAMPLE_DATA_SRC, "-d" },
	{ "weight", SCRIPT_FIELD_WEIGHT, ANY_WEIGHT, "-W" },
	{ "ins_lat", SCRIPT_FIELD_INS_LAT, PERF_SAMPLE_WEIGHT_STRUCT, "-W" },
	{ "ip", SCRIPT_FIELD_IP, PERF_SAMPLE_IP | PERF_SAMPLE_CALLCHAIN },
	{ "sym", SCRIPT_FIELD_SYM },
	{ "symoff", SCRIPT_FIELD_SYMOFF },
	{ "dso", SCRIPT_FIELD_DSO },
	{ "dsoff", SCRIPT_FIELD_DSOFF },
	{ "srcline", SCRIPT_FIELD_SRCLINE },
	{ "iregs", SCRIPT_FIELD_IREGS, PERF_SAMPLE_REGS_INTR, "-I" },
	{ "uregs", SCRIPT_FIELD_UREGS, PERF_SAMPLE_REGS_USER, "--user-regs" },
	{ "brstack", SCRIPT_FIELD_BRSTACK, PERF_SAMPLE_BRANCH_STACK, "-b" },
	{ "brstacksym", SCRIPT_FIELD_BRSTACKSYM, PERF_SAMPLE_BRANCH_STACK, "-b" },
	{ "brstackoff", SCRIPT_FIELD_BRSTACKOFF, PERF_SAMPLE_BRANCH_STACK, "-b" },
	{ "insnlen", SCRIPT_FIELD_INSNLEN, PERF_SAMPLE_IP },
	{ "insn", SCRIPT_FIELD_INSN, PERF_SAMPLE_IP },
	{ "disasm", SCRIPT_FIELD_DISASM, PERF_SAMPLE_IP },
	{ "phys_addr", SCRIPT_FIELD_PHYS_ADDR, PERF_SAMPLE_PHYS_ADDR, "--phys-data" },
	{ "data_page_size", SCRIPT_FIELD_DATA_PAGE_SIZE, PERF_SAMPLE_DATA_PAGE_SIZE,
	  "--data-page-size" },
	{ "code_page_size", SCRIPT_FIELD_CODE_PAGE_SIZE, PERF_SAMPLE_CODE_PAGE_SIZE,
	  "--code-page-size" },
	{ "wait", SCRIPT_FIELD_WAIT },
	{ "tod", SCRIPT_FIELD_TOD, PERF_SAMPLE_TIME, "-T" },
	{ "srccode", SCRIPT_FIELD_SRCCODE, PERF_SAMPLE_IP },
	{ "cgroup", SCRIPT_FIELD_CGROUP, PERF_SAMPLE_CGROUP, "--all-cgroups" },
};

#define for_each_field(each)                                      \
	for (const struct script_field_info *each = known_fields; \
	     each < known_fields + ARRAY_SIZE(known_fields); each++)

static struct error *find_field(struct slice name, uint64_t *field)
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

/* Takes a leading "CLASS:" off the text. Without one, `class` is SCRIPT_CLASS_COUNT. */
static struct error *take_class(const char **text, enum script_event_class *class)
{
	static const char *const names[] = { "hw", "sw", "trace", "break", "raw" };
	struct slice name = { *text, strcspn(*text, ":") };

	*class = SCRIPT_CLASS_COUNT;
	if (!name.data[name.size])
		return NULL;
	*text += name.size + 1;
	for (*class = 0; *class < SCRIPT_CLASS_COUNT; ++*class)
		if (slice_is(name, names[*class]))
			return NULL;
	return error_new(ERROR_USAGE, "-F: '%.*s' is none of hw, sw, trace, break and raw",
			 SLICE_ARGS(name));
}

struct error *script_fields_parse(struct script_field_choice *choice, const char *text)
{
	uint64_t listed = 0, added = 0, removed = 0, field;
	enum script_event_class only;

	TRY(take_class(&text, &only));
	for (size_t length; *text; text += length + (text[length] == ',')) {
		uint64_t *set = *text == '+' ? &added : *text == '-' ? &removed : &listed;

		text += set != &listed;
		length = strcspn(text, ",");
		TRY(find_field((struct slice){ text, length }, &field));
		*set |= field;
	}
	if (listed && (added || removed))
		return error_new(ERROR_USAGE,
				 "-F: either list the fields, or edit them with + and -");
	if (only == SCRIPT_CLASS_COUNT && !(listed | added | removed))
		return error_new(ERROR_USAGE, "-F: no field is named");

	for (enum script_event_class class = 0; class < SCRIPT_CLASS_COUNT; class ++) {
		typeof(*choice->by_class) *edits = &choice->by_class[class];

		if (only != SCRIPT_CLASS_COUNT && only != class)
			continue;
		if (!added && !removed)
			*edits = (typeof(*edits)){ .added = listed, .replaces_defaults = true };
		edits->added = (edits->added | added) & ~removed;
		edits->removed = (edits->removed | removed) & ~added;
	}
	return NULL;
}

static enum script_event_class class_of(const struct event *event)
{
	switch (event->attr.type) {
	case PERF_TYPE_HARDWARE:
	case PERF_TYPE_HW_CACHE:
		return SCRIPT_CLASS_HARDWARE;
	case PERF_TYPE_SOFTWARE:
		return SCRIPT_CLASS_SOFTWARE;
	case PERF_TYPE_TRACEPOINT:
		return SCRIPT_CLASS_TRACEPOINT;
	case PERF_TYPE_BREAKPOINT:
		return SCRIPT_CLASS_BREAKPOINT;
	default:
		return SCRIPT_CLASS_RAW;
	}
}

/* The members of a group that is read through its leader have the leader's fields. */
static const struct event *sampled_event(const struct event *event)
{
	return event->leader->attr.sample_type & PERF_SAMPLE_READ ? event->leader : event;
}

bool script_shows_stack(const struct script_field_choice *choice, const struct event *event)
{
	return !choice->hides_stacks && event_has_stacks(sampled_event(event));
}

static uint64_t default_fields(const struct script_field_choice *choice, const struct event *event)
{
	uint64_t heading = SCRIPT_FIELD_COMM | SCRIPT_FIELD_TID | SCRIPT_FIELD_CPU |
			   SCRIPT_FIELD_TIME | SCRIPT_FIELD_EVENT;
	uint64_t code = SCRIPT_FIELD_IP | SCRIPT_FIELD_SYM | SCRIPT_FIELD_SYMOFF | SCRIPT_FIELD_DSO;
	uint64_t memory = SCRIPT_FIELD_ADDR | SCRIPT_FIELD_DATA_SRC | SCRIPT_FIELD_WEIGHT |
			  SCRIPT_FIELD_INS_LAT | SCRIPT_FIELD_PHYS_ADDR |
			  SCRIPT_FIELD_DATA_PAGE_SIZE | SCRIPT_FIELD_CODE_PAGE_SIZE;

	if (choice->is_for_json)
		heading |= SCRIPT_FIELD_PID | SCRIPT_FIELD_PERIOD | SCRIPT_FIELD_WAIT |
			   SCRIPT_FIELD_CGROUP | SCRIPT_FIELD_TRACE;
	if (class_of(event) == SCRIPT_CLASS_TRACEPOINT)
		return heading | SCRIPT_FIELD_TRACE |
		       (choice->is_for_json || script_shows_stack(choice, event) ? code : 0);
	return heading | SCRIPT_FIELD_PERIOD | code |
	       (class_of(event) == SCRIPT_CLASS_RAW ? memory : 0);
}

uint64_t script_fields_of_event(const struct script_field_choice *choice, const struct event *event)
{
	const typeof(*choice->by_class) *edits = &choice->by_class[class_of(event)];
	uint64_t fields = edits->replaces_defaults ? 0 : default_fields(choice, event);

	fields = (fields | edits->added) & ~edits->removed;
	for_each_field(each)
		if (each->recorded_by &&
		    !(sampled_event(event)->attr.sample_type & each->recorded_by))
			fields &= ~(uint64_t)each->field;

	if (fields & SCRIPT_FIELD_DSOFF)
		fields |= SCRIPT_FIELD_DSO;
	if (!(fields & SCRIPT_FIELD_SYM))
		fields &= ~(uint64_t)SCRIPT_FIELD_SYMOFF;
	if (!(fields & SCRIPT_FIELD_IP))
		fields &= ~(uint64_t)SCRIPT_FIELD_SRCLINE;
	if (!(fields & (SCRIPT_FIELD_IP | SCRIPT_FIELD_ADDR | SCRIPT_BRANCH_FIELDS)))
		fields &= ~(uint64_t)SCRIPT_FRAME_FIELDS;
	return fields;
}

bool script_names_addr(const struct event *event, uint64_t fields)
{
	uint64_t config = event->attr.config;
	bool is_fault =
		event->attr.type == PERF_TYPE_SOFTWARE &&
		(config == PERF_COUNT_SW_PAGE_FAULTS || config == PERF_COUNT_SW_PAGE_FAULTS_MIN ||
		 config == PERF_COUNT_SW_PAGE_FAULTS_MAJ);

	return (fields & SCRIPT_FIELD_ADDR) && (fields & SCRIPT_FRAME_FIELDS) &&
	       (is_fault || !(fields & SCRIPT_FIELD_IP));
}

struct error *script_fields_check(const struct script_field_choice *choice,
				  const struct recording_info *info)
{
	uint64_t wanted = 0, printed = 0;

	vec_for_each(event, &info->events) {
		wanted |= choice->by_class[class_of(*event)].added;
		printed |= script_fields_of_event(choice, *event);
	}
	for_each_field(each) {
		if (!(wanted & ~printed & each->field))
			continue;
		if (!each->recorded_by)
			return error_new(
				ERROR_USAGE, "-F: '%s' describes '%s', which is not printed",
				each->name, each->field == SCRIPT_FIELD_SYMOFF ? "sym" : "ip");
		return error_new(ERROR_BAD_INPUT, "%s: its samples have no '%s'%s%s", info->path,
				 each->name, each->remedy ? "; perf records it with " : "",
				 each->remedy ?: "");
	}
	if (printed & SCRIPT_FIELD_TOD && !recording_has_clock(info))
		return error_new(ERROR_BAD_INPUT, "%s " NO_CLOCK_REFERENCE, info->path);
	return NULL;
}
