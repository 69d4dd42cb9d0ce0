#include "output/why/findings.h"

#include "format/demangle.h"
#include "object/catalog.h"
#include "resolve/build.h"

#define LARGEST_STACK_COPY 65528U

/* Until the findings are sorted, item 0 is for unmapped addresses and item N + 1 for object N. */
static struct object_finding *finding_for(struct why_findings *findings, const struct frame *frame)
{
	struct object *object = frame_object(frame);
	struct object_finding *finding = &findings->objects.items[object ? object->index + 1 : 0];

	finding->object = object;
	finding->example = finding->example ?: frame;
	finding->kernel_had_no_map |=
		!object && frame->function->mode == MODE_KERNEL && !findings->has_kernel_map;
	return finding;
}

static void count_in_stack(struct why_findings *findings, const struct profile_row *row,
			   const struct frame *frame)
{
	struct object_finding *finding = finding_for(findings, frame);

	if (finding->last_row != row)
		finding->in_stacks += row->weight.samples;
	finding->last_row = row;
	if (frame->function->is_named || finding->last_unnamed_row == row)
		return;
	finding->unnamed_in_stacks += row->weight.samples;
	finding->last_unnamed_row = row;
}

static void count_row(struct why_findings *findings, const struct profile_row *row)
{
	struct object_finding *leaf = finding_for(findings, row->stack->leaf);
	uint64_t samples = row->weight.samples;
	uint64_t unnamed = row->stack->leaf->function->is_named ? 0 : samples;

	findings->samples += samples;
	findings->unnamed += unnamed;
	leaf->samples += samples;
	leaf->unnamed += unnamed;
	count_in_stack(findings, row, row->stack->leaf);
	for (size_t i = 0; i < row->stack->depth; i++)
		count_in_stack(findings, row, row->stack->frames[i]);
	if (row->stack->end == STACK_RECORDED)
		return;

	const struct frame *last =
		row->stack->depth ? row->stack->frames[row->stack->depth - 1] : row->stack->leaf;

	finding_for(findings, last)->stack_ends[row->stack->end] += samples;
	findings->stack_ends[row->stack->end] += samples;
	findings->unwound += samples;
	findings->stack_copy_size =
		MAX(findings->stack_copy_size, row->context->event->attr.sample_stack_user);
}

const char *finding_name(const struct object_finding *finding)
{
	return finding->object ? finding->object->name : "[unknown]";
}

static bool is_any(const struct object_finding *finding UNUSED, const char *pattern UNUSED)
{
	return true;
}

static bool is_called(const struct object_finding *finding, const char *name)
{
	struct object *object = finding->object;

	return streq(finding_name(finding), name) ||
	       is_name_in_build(name, finding_name(finding), object) ||
	       (object && (streq(object->short_name, name) ||
			   is_name_in_build(name, object->short_name, object)));
}

static bool has_in_name(const struct object_finding *finding, const char *part)
{
	return strstr(finding_name(finding), part) ||
	       (finding->object && strstr(finding->object->short_name, part));
}

static struct error *select_objects(struct why_findings *findings, const char *pattern)
{
	bool (*matches)(const struct object_finding *, const char *) =
		pattern ? has_in_name : is_any;
	size_t kept = 0;

	vec_for_each(finding, &findings->objects) {
		if (pattern && finding->in_stacks && is_called(finding, pattern))
			matches = is_called;
	}
	vec_for_each(finding, &findings->objects) {
		if (finding->in_stacks && matches(finding, pattern))
			findings->objects.items[kept++] = *finding;
	}
	findings->objects.count = kept;
	if (pattern && !kept)
		return error_new(ERROR_NOT_FOUND, "%s: no sampled object has \"%s\" in its name",
				 findings->recording, pattern);
	return NULL;
}

static size_t order_of(const struct object_finding *finding)
{
	return finding->object ? finding->object->index : SIZE_MAX;
}

static int compare_findings(const void *first, const void *second)
{
	const struct object_finding *a = first, *b = second;

	return COMPARE(b->samples, a->samples)
		       ?: COMPARE(b->in_stacks, a->in_stacks) ?: COMPARE(order_of(a), order_of(b));
}

static struct error *try_every_need(const struct object_finding *finding)
{
	AUTO(vec_free) struct source_lines lines = { 0 };
	uint8_t byte;
	struct code_request request = {
		.place = finding->example->place, .time = UINT64_MAX, .buffer = &byte, .size = 1
	};
	struct code_read read;

	if (!finding->object)
		return NULL;
	TRY(object_lines_at(finding->object, request.place, &lines));
	return object_read_code(finding->object, &request, &read);
}

/* The state of the search for sampled functions whose code other functions share. */
struct folding_search {
	VEC(struct object_finding *) by_object;
	VEC(bool) is_seen; /* indexed by function id */
	struct source_lines others;
	struct text name;
};

static void folding_search_free(struct folding_search *search)
{
	vec_free(&search->by_object);
	vec_free(&search->is_seen);
	vec_free(&search->others.levels);
	text_free(&search->name);
}

static struct error *add_folded(struct why_findings *findings, struct folding_search *search,
				const struct function *function)
{
	struct object *object = function->object;
	struct object_finding *finding = object ? search->by_object.items[object->index] : NULL;
	struct place start = { function->symbol.offset, function->symbol.version };
	struct folded_finding folded = { function };

	if (!finding || !function->symbol.name || search->is_seen.items[function->id])
		return NULL;
	search->is_seen.items[function->id] = true;
	TRY(object_folded_at(object, start, &search->others));
	if (!search->others.levels.count)
		return NULL;
	folded.others = TRY_ALLOC(
		arena_array(&findings->arena, search->others.levels.count, sizeof(char *)));
	vec_for_each(other, &search->others.levels) {
		search->name.size = 0;
		text_put_demangled(&search->name, other->function ?: "[unknown]", false);
		/* Overloads differ only in their parameters. */
		if (other->function && streq(text_string(&search->name), function->name)) {
			search->name.size = 0;
			text_put_demangled(&search->name, other->function, true);
		}
		folded.others[folded.other_count++] =
			TRY_ALLOC(arena_strdup(&findings->arena, text_string(&search->name)));
	}
	TRY(text_error(&search->name));
	return vec_push(&finding->folded, folded);
}

static struct error *find_folded(const struct profile *profile, struct why_findings *findings)
{
	AUTO(folding_search_free) struct folding_search search = { 0 };

	TRY(vec_resize(&search.by_object, session_catalog(profile->session)->objects.count));
	TRY(vec_resize(&search.is_seen, session_function_count(profile->session)));
	vec_for_each(finding, &findings->objects)
		if (finding->object)
			search.by_object.items[finding->object->index] = finding;
	vec_for_each(row, &profile->rows) {
		TRY(add_folded(findings, &search, row->stack->leaf->function));
		for (size_t i = 0; i < row->stack->depth; i++)
			TRY(add_folded(findings, &search, row->stack->frames[i]->function));
	}
	return NULL;
}

struct error *why_findings_gather(const struct profile *profile, const char *pattern,
				  struct why_findings *findings)
{
	const struct catalog *catalog = session_catalog(profile->session);

	*findings = (struct why_findings){ .recording = session_info(profile->session)->path,
					   .has_kernel_map = catalog->systems.items[0]->kernel };
	TRY(vec_resize(&findings->objects, catalog->objects.count + 1));
	vec_for_each(row, &profile->rows)
		count_row(findings, row);
	TRY(select_objects(findings, pattern));
	vec_sort(&findings->objects, compare_findings);
	vec_for_each(finding, &findings->objects)
		TRY(try_every_need(finding));
	return find_folded(profile, findings);
}

void why_findings_free(struct why_findings *findings)
{
	vec_for_each(finding, &findings->objects)
		vec_free(&finding->folded);
	arena_free(&findings->arena);
	vec_free(&findings->objects);
}

const char *finding_note(const struct object_finding *finding)
{
	if (finding->kernel_had_no_map)
		return "the recording does not say where the kernel was: record with sysctl "
		       "kernel.kptr_restrict=0, or pass that boot's /proc/kallsyms as --kallsyms";
	if (!finding->object)
		return "no recorded map holds these addresses. Among callers they usually come from "
		       "code without frame pointers: build with -fno-omit-frame-pointer, or record "
		       "with --call-graph dwarf";
	if (finding->object->identity.kind == OBJECT_DATA)
		return "this memory has no symbols";
	if (finding->object->identity.kind == OBJECT_KSYMBOL)
		return "the recording itself names this code";
	return NULL;
}

struct stack_end_words stack_end_words(enum stack_end end)
{
	static const struct stack_end_words words[STACK_END_COUNT] = {
		[STACK_RECORDED] = { "recorded", "were recorded whole" },
		[STACK_COMPLETE] = { "complete", "reached the entry point" },
		[STACK_MAX_DEPTH] = { "max_depth", "reached the depth limit" },
		[STACK_COPY_RAN_OUT] = { "copy_ran_out", "ran out of copied stack" },
		[STACK_NO_UNWIND_DATA] = { "no_unwind_data", "found no unwind data" },
		[STACK_NO_FILE] = { "no_file", "found no file" },
		[STACK_BAD_FRAME] = { "bad_frame", "met a frame that leads nowhere" },
		[STACK_SWITCHED] = { "switched", "met a switch of stacks" },
	};

	return words[end];
}

void put_stack_end_fix(struct text *text, const struct why_findings *findings, enum stack_end end)
{
	static const char *const fixes[STACK_END_COUNT] = {
		[STACK_MAX_DEPTH] = "nothing: no more frames are ever shown",
		[STACK_COPY_RAN_OUT] = "no larger copy can be recorded: build with "
				       "-fno-omit-frame-pointer and record with --call-graph fp",
		[STACK_NO_UNWIND_DATA] = "build with -fasynchronous-unwind-tables, or install the "
					 "debug file; JIT code needs frame pointers",
		[STACK_NO_FILE] = "follow that object's entry",
		[STACK_BAD_FRAME] = "check the .cfi directives of any assembly code there",
		[STACK_SWITCHED] = "record with -g: a sample copies only one stack, but Go's frame "
				   "pointers lead from one to the next",
	};
	uint32_t size = findings->stack_copy_size;

	if (end == STACK_COPY_RAN_OUT && size < LARGEST_STACK_COPY)
		text_printf(text, "record with --call-graph dwarf,%u",
			    MIN(4 * MAX(size, 8192U), LARGEST_STACK_COPY));
	else if (fixes[end])
		text_puts(text, fixes[end]);
}

const char *need_name(enum need need)
{
	switch (need) {
	case NEED_SYMBOLS:
		return "symbols";
	case NEED_LINES:
		return "lines";
	case NEED_UNWIND:
		return "unwinding";
	case NEED_CODE:
		return "code";
	}
	return NULL;
}
