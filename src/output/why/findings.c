#include "output/why/findings.h"

#include "format/demangle.h"
#include "object/catalog.h"
#include "object/jit/jit_program.h"
#include "output/why/advice.h"
#include "output/why/problems.h"
#include "resolve/build.h"

/* How many frames libc and the loader have below main() or a thread's first function. */
#define START_UP_FRAMES 3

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

static void count_once(uint64_t *count, const struct profile_row **last_counted,
		       const struct profile_row *row)
{
	if (*last_counted != row)
		*count += row->weight.samples;
	*last_counted = row;
}

static struct object_finding *count_in_stack(struct why_findings *findings,
					     const struct profile_row *row,
					     const struct frame *frame)
{
	struct object_finding *finding = finding_for(findings, frame);

	if (!finding->object && finding->last_row != row &&
	    streq(row->context->thread->comm, OUTSIDERS_COMM))
		finding->of_outsiders += row->weight.samples;
	count_once(&finding->in_stacks, &finding->last_row, row);
	if (!frame->function->is_named)
		count_once(&finding->unnamed_in_stacks, &finding->last_unnamed_row, row);
	return finding;
}

/* Nobody misses the name of __libc_start_call_main(), of clone3() or of a stripped _start. */
static bool is_start_up_frame(const struct profile *profile, const struct row_stack *stack,
			      size_t index)
{
	const char *name = function_object_short_name(stack_frame(profile, stack, index)->function);
	size_t outer_frames = stack->depth - 1 - index;

	return !outer_frames || (outer_frames < START_UP_FRAMES &&
				 (starts_with(name, "libc.") || starts_with(name, "libc-") ||
				  starts_with(name, "ld-")));
}

static struct object *jit_object_of(const struct why_findings *findings,
				    const struct thread_name *thread)
{
	uint64_t start = thread->program->start ?: thread->process->start;
	struct object *jit;

	table_for_each_match(jit, &findings->jit_objects, (uint32_t)thread->pid)
		if (jit->identity.program_start == start)
			break;
	return jit;
}

/* With a log, an interpreter's functions are callers, so they are missing only without a stack. */
static void count_interpreted(const struct profile_row *row, struct object_finding *interpreter,
			      struct object *jit)
{
	bool is_logged = interpreter->was_told_to_log || jit_has_log(jit);

	if (!is_logged)
		interpreter->unlogged += row->weight.samples;
	if (!is_logged || !row->stack->depth)
		interpreter->interpreted += row->weight.samples;
}

/* A JVM's other code has names like "Interpreter" and "StubRoutines (1)". */
static bool is_compiled_method(const struct frame *frame, const struct object *jit)
{
	const char *name = frame->function->name;
	const char *parameters = frame_object(frame) == jit ? strchr(name, '(') : NULL;

	return parameters && parameters > name && parameters[-1] != ' ';
}

/*
 * A compiled method that another one called shows that the JVM keeps frame pointers. One that
 * seems to be called from outside the JIT code shows that it does not.
 */
static void count_methods(struct object_finding *jit, const struct profile *profile,
			  const struct profile_row *row)
{
	const struct row_stack *stack = row->stack;
	bool may_have_gap = false;

	for (size_t i = 0; i + 1 < stack->depth; i++) {
		if (!is_compiled_method(stack_frame(profile, stack, i), jit->jit))
			continue;
		if (is_compiled_method(stack_frame(profile, stack, i + 1), jit->jit)) {
			jit->with_method_call += row->weight.samples;
			return;
		}
		may_have_gap |= jit->has_known_flags ||
				frame_object(stack_frame(profile, stack, i + 1)) != jit->jit;
	}
	if (may_have_gap && !stack_was_cut(stack->end))
		jit->with_gap += row->weight.samples;
}

static void count_frames(struct why_findings *findings, const struct profile *profile,
			 const struct profile_row *row)
{
	const struct row_stack *stack = row->stack;
	struct object *jit = jit_object_of(findings, row->context->thread);
	struct object_finding *interpreter = NULL;
	bool has_jit_frame = false;

	for (size_t i = 0; i <= stack->depth; i++) {
		const struct frame *frame =
			i < stack->depth ? stack_frame(profile, stack, i) : stack->leaf;
		struct object_finding *finding = count_in_stack(findings, row, frame);

		if (i && i < stack->depth && !frame->function->is_named &&
		    !is_start_up_frame(profile, stack, i))
			count_once(&finding->unnamed_callers, &finding->last_caller_row, row);
		finding->jit = finding->jit ?: jit;
		has_jit_frame |= finding->object && finding->object->jit;
		interpreter = finding->interpreter ? finding : interpreter;
	}
	if (interpreter && !has_jit_frame)
		count_interpreted(row, interpreter, jit);
	if (has_jit_frame && jit && jit->jit->runtime && jit->jit->runtime->frame_pointers.advice)
		count_methods(&findings->objects.items[jit->index + 1], profile, row);
}

static void count_row(struct why_findings *findings, const struct profile *profile,
		      const struct profile_row *row)
{
	struct object_finding *leaf = finding_for(findings, row->stack->leaf);
	uint64_t samples = row->weight.samples;
	uint64_t unnamed = row->stack->leaf->function->is_named ? 0 : samples;

	findings->samples += samples;
	findings->unnamed += unnamed;
	leaf->samples += samples;
	leaf->unnamed += unnamed;
	count_frames(findings, profile, row);
	if (row->stack->end == STACK_RECORDED)
		return;
	findings->stack_ends[row->stack->end] += samples;
	findings->stacks += samples;
	if (row->stack->end == STACK_NO_FRAME_POINTER)
		return;

	const struct frame *last = row->stack->depth
					   ? stack_frame(profile, row->stack, row->stack->depth - 1)
					   : row->stack->leaf;

	finding_for(findings, last)->stack_ends[row->stack->end] += samples;
	findings->unwound += samples;
	findings->stack_copy_size =
		MAX(findings->stack_copy_size, row->context->event->attr.sample_stack_user);
}

/* The dso that broke a call chain need not be its last frame's, or be in any stack at all. */
static void count_broken_chains(struct why_findings *findings, const struct profile *profile)
{
	uint64_t left = findings->stack_ends[STACK_NO_FRAME_POINTER];

	if (!left)
		return;
	vec_for_each(row, &profile->rows)
		if (row->stack->depth && row->stack->end == STACK_RECORDED)
			findings->stacks += row->weight.samples;
	vec_for_each(object, &session_catalog(profile->session)->objects) {
		struct object_finding *finding = &findings->objects.items[(*object)->index + 1];
		uint64_t broken = session_chains_broken_by(profile->session, *object);

		finding->object = *object;
		finding->stack_ends[STACK_NO_FRAME_POINTER] = broken;
		left -= broken;
	}
	findings->unseen_caller.stack_ends[STACK_NO_FRAME_POINTER] = left;
}

static bool has_samples(const struct object_finding *finding)
{
	return finding->in_stacks || finding->stack_ends[STACK_NO_FRAME_POINTER];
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
		if (pattern && has_samples(finding) && is_called(finding, pattern))
			matches = is_called;
	}
	vec_for_each(finding, &findings->objects) {
		if (has_samples(finding) && matches(finding, pattern))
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
	struct code_request request = { .time = UINT64_MAX, .buffer = &byte, .size = 1 };
	struct code_read read;

	if (!finding->object || !finding->example)
		return NULL;
	request.place = finding->example->place;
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
			TRY(add_folded(findings, &search,
				       stack_frame(profile, row->stack, i)->function));
	}
	return NULL;
}

/* Notes which objects are interpreters, and which hold JIT code. */
static struct error *note_runtime(struct why_findings *findings, struct object *object)
{
	struct object_finding *finding = &findings->objects.items[object->index + 1];
	const struct language_runtime *runtime = runtime_in_file(object->identity.path);
	uint64_t version;

	if (runtime && runtime->is_interpreter) {
		finding->interpreter = runtime;
		finding->was_told_to_log = setting_was_made(findings, runtime->log);
	}
	if (!object->jit)
		return NULL;
	runtime = object->jit->runtime;
	finding->jit = object;
	finding->has_known_flags =
		runtime && runtime->command && strstr(findings->command_line, runtime->command);
	/* An interpreter's JIT code may be in no sample, so nothing has looked for its log yet. */
	if (runtime && runtime->is_interpreter)
		TRY(object_version(object, FILE_OFFSET(0), UINT64_MAX, &version));
	return table_add(&findings->jit_objects, (uint32_t)object->identity.pid, object);
}

static struct error *join_command_line(struct why_findings *findings,
				       const struct recording_info *info)
{
	AUTO(text_free) struct text line = { 0 };

	vec_for_each(word, &info->command_line)
		text_printf(&line, "%s ", *word);
	findings->command_line = TRY_ALLOC(arena_strdup(&findings->arena, text_string(&line)));
	return text_error(&line);
}

struct error *why_findings_gather(const struct profile *profile, const char *pattern,
				  struct why_findings *findings)
{
	const struct catalog *catalog = session_catalog(profile->session);

	*findings = (struct why_findings){
		.recording = session_info(profile->session)->path,
		.has_kernel_map = catalog->systems.items[0]->kernel,
		.has_lost_records = profile->lost_samples,
	};
	TRY(join_command_line(findings, session_info(profile->session)));
	TRY(vec_resize(&findings->objects, catalog->objects.count + 1));
	vec_for_each(object, &catalog->objects)
		TRY(note_runtime(findings, *object));
	vec_for_each(row, &profile->rows)
		count_row(findings, profile, row);
	count_broken_chains(findings, profile);
	TRY(select_objects(findings, pattern));
	vec_sort(&findings->objects, compare_findings);
	vec_for_each(finding, &findings->objects) {
		TRY(try_every_need(finding));
		TRY(advise_on_names(findings, finding));
	}
	TRY(why_problems_rank(findings));
	return find_folded(profile, findings);
}

void why_findings_free(struct why_findings *findings)
{
	vec_for_each(finding, &findings->objects)
		vec_free(&finding->folded);
	arena_free(&findings->arena);
	vec_free(&findings->objects);
	vec_free(&findings->problems);
	table_free(&findings->jit_objects);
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
