#include "output/why/advice.h"

#include <inttypes.h>

#include "format/elf/elf_file.h"
#include "object/catalog.h"
#include "object/jit/jit_program.h"
#include "object/jit/log_search.h"
#include "object/names.h"
#include "object/user/remedy.h"
#include "resolve/frame_pointer.h"

#define LARGEST_STACK_COPY 65528U
#define TELLING_PERCENT 10 /* of a JIT object's stacks; fewer may be chance */
#define RECORD_BY_DWARF "record with `perfsym record --call-graph dwarf`"

bool setting_was_made(const struct why_findings *findings, struct runtime_setting setting)
{
	return setting.flag && strstr(findings->command_line, setting.flag);
}

bool jit_has_log(struct object *object)
{
	for (size_t i = 0; object && i <= MAX_ANCESTORS; i++, object = object->jit->parent)
		if (object_has_source_for(object, NEED_SYMBOLS))
			return true;
	return false;
}

static const struct language_runtime *runtime_of(const struct object_finding *finding)
{
	static const struct language_runtime unknown = {
		.name = "its runtime",
		.log.advice =
			"have the runtime list its code in /tmp/perf-PID.map, as V8 does with "
			"--perf-basic-prof",
	};
	const struct object *jit = finding->jit;

	return jit && jit->jit->runtime ? jit->jit->runtime : &unknown;
}

/*
 * Returns the advice that has a runtime keep frame pointers, or NULL if it needs none or has taken
 * it. Without frame pointers, a compiled method that calls another is missing from the stack.
 */
static const char *frame_pointer_setting(const struct why_findings *findings,
					 const struct object_finding *jit)
{
	struct runtime_setting setting = runtime_of(jit)->frame_pointers;

	if (setting_was_made(findings, setting) ||
	    percent_of(jit->with_method_call, jit->in_stacks) >= TELLING_PERCENT)
		return NULL;
	return setting.advice;
}

/* Keeps the texts of a cause and a fix as the finding's `names`. An empty fix means none. */
static struct error *keep_names(struct why_findings *findings, struct object_finding *finding,
				struct text *cause, struct text *fix)
{
	finding->names.cause = TRY_ALLOC(arena_strdup(&findings->arena, text_string(cause)));
	if (fix->size)
		finding->names.fix = TRY_ALLOC(arena_strdup(&findings->arena, text_string(fix)));
	return error_first(text_error(cause), text_error(fix));
}

/* Returns the verdict that best explains why an object has no names, or NULL if it has none. */
static const struct source_verdict *telling_verdict(const struct object *object)
{
	const struct source_verdict *best = NULL;
	int best_rank = -1;

	vec_for_each(source, &object->verdicts.list) {
		int rank = 4 * (source->remedy && remedy_cause_length(source->remedy)) +
			   2 * (source->remedy != NULL) + (source->verdict == VERDICT_REJECTED);

		if (rank > best_rank) {
			best = source;
			best_rank = rank;
		}
	}
	return best;
}

static void put_failure(struct text *cause, const struct source_verdict *source)
{
	if (source->verdict == VERDICT_REJECTED)
		text_printf(cause, "%s %s is rejected: %s", source->kind, source->path,
			    source->reason);
	else
		text_printf(cause, "its %s was not found", source->kind);
}

static void explain_by_verdicts(struct object *object, struct text *cause, struct text *fix)
{
	const struct source_verdict *source = telling_verdict(object);
	size_t length = source && source->remedy ? remedy_cause_length(source->remedy) : 0;
	bool has_symbols = object_has_source_for(object, NEED_SYMBOLS);

	if (length && (source->used_for || !has_symbols)) {
		text_put(cause, source->remedy, length);
		text_puts(fix, source->remedy + length + strlen(": "));
	} else if (!source && object_is_in_kernel(object) &&
		   object->system->guest_pid != HOST_PID) {
		text_puts(cause, "the guest's symbols were not given");
		text_puts(fix, "pass a copy of its /proc/kallsyms as --guestkallsyms, or mount its "
			       "files and pass --guestmount DIR");
	} else if (!source || has_symbols) {
		text_puts(cause, "no symbol covers these addresses");
	} else {
		put_failure(cause, source);
		text_puts(fix, source->remedy ?: "");
		vec_for_each(other, &object->verdicts.list)
			if (other->verdict == VERDICT_NOT_FOUND && other->remedy &&
			    !strstr(text_string(fix), other->remedy))
				text_printf(fix, "; or %s", other->remedy);
	}
}

/* Appends the command that has a runtime write its perf map, if it has one. */
static struct error *put_map_request(struct text *fix, const struct object_finding *finding)
{
	const struct language_runtime *runtime = runtime_of(finding);
	const struct identity *identity = &finding->jit->identity;
	uint64_t end;

	if (!runtime->before_pid)
		return NULL;
	TRY(jit_store_find_end(finding->jit->jit->store, identity->pid, identity->program_start,
			       &end));
	text_printf(fix, "%srun `%s", fix->size ? ", or " : "", runtime->before_pid);
	if (end)
		text_printf(fix, "PID%s` before it exits", runtime->after_pid);
	else
		text_printf(fix, "%" PRId32 "%s` while it still runs", identity->pid,
			    runtime->after_pid);
	return NULL;
}

/* Sets `answer` to whether `perfsym record` looked for this program's logs. */
static struct error *was_followed(const struct object *jit, bool *answer)
{
	struct kept_program *kept;

	TRY(jit_store_find(jit->jit->store, jit->identity.pid, jit->identity.program_start, &kept));
	*answer = kept;
	return NULL;
}

/* perf does not note that a process it attaches to is a fork. Java, node and .NET do not fork. */
static struct error *put_way_to_parent(struct text *fix, const struct object *jit)
{
	const struct language_runtime *runtime = jit->jit->runtime;
	bool is_followed;

	TRY(was_followed(jit, &is_followed));
	if (!is_followed && !jit->identity.program_start && (!runtime || runtime->is_interpreter))
		text_puts(fix, "; if it is a forked worker, attach with `perfsym record -p`, which "
			       "reads its parent's map");
	return NULL;
}

/* Appends the settings that a runtime needs before its code has names and callers. */
static struct error *put_settings(struct text *fix, const struct why_findings *findings,
				  const struct object_finding *finding)
{
	const struct language_runtime *runtime = runtime_of(finding);

	if (!setting_was_made(findings, runtime->log))
		text_puts(fix, runtime->log.advice);
	TRY(put_map_request(fix, finding));
	if (!fix->size)
		text_puts(fix, "copy its perf map to /tmp under --symfs DIR, or record with "
			       "`perfsym record`, which keeps it in the recording");
	if (frame_pointer_setting(findings, finding))
		text_printf(fix, "; for its callers, %s%s", runtime->frame_pointers.advice,
			    finding->has_known_flags ? "" : ", unless it has that flag");
	return put_way_to_parent(fix, finding->jit);
}

static bool has_perf_map(const struct object *jit)
{
	vec_for_each(source, &jit->verdicts.list)
		if (source->used_for && streq(source->kind, PERF_MAP_KIND))
			return true;
	return false;
}

/* A runtime that was killed, or still runs, may hold the end of its log in a buffer. */
static void put_ways_to_whole_log(struct text *fix, const struct object_finding *finding)
{
	const struct jit_program *program = finding->jit->jit;
	const struct language_runtime *runtime = program->runtime;

	if (!runtime || !runtime->is_unbuffered)
		text_puts(fix, BUFFERED_LOG_REMEDY);
	if (program->dump_path && runtime && !has_perf_map(finding->jit))
		text_printf(fix, "%sfor a perf map, %s", fix->size ? "; or " : "",
			    runtime->log.advice);
}

static struct error *explain_jit(const struct why_findings *findings,
				 const struct object_finding *finding, struct text *cause,
				 struct text *fix)
{
	struct object *object = finding->jit;
	const struct language_runtime *runtime = runtime_of(finding);
	const struct source_verdict *source = telling_verdict(object);

	if (jit_has_log(object)) {
		text_puts(cause, "its JIT log does not list these addresses");
		if (object->jit->dump_path && !runtime->before_pid)
			put_ways_to_whole_log(fix, finding);
		return put_map_request(fix, finding);
	}
	if (source && streq(source->reason, EMPTY_LOG_REASON)) {
		text_printf(cause, "its %s is empty", source->kind);
		put_ways_to_whole_log(fix, finding);
		return put_map_request(fix, finding);
	}
	if (source && (source->verdict == VERDICT_REJECTED || object->jit->dump_path)) {
		explain_by_verdicts(object, cause, fix);
		return NULL;
	}
	text_printf(cause, "%s left no perf map", runtime->name);
	TRY(put_settings(fix, findings, finding));
	return source ? object_note_remedy(object, source->kind, source->path, "%s",
					   text_string(fix))
		      : NULL;
}

static bool is_unknown_file(struct object *object)
{
	const struct identity *identity = &object->identity;

	return identity->kind == OBJECT_FILE && !identity->build_id.size &&
	       !identity_checksum(identity) && !object_has_source_for(object, ~0U);
}

static bool is_in_jit_area(const struct object *jit, struct runtime_addr address)
{
	for (const struct jit_area *area = jit->jit->areas; area; area = area->next)
		if (mapping_has_address(&area->mapping, address))
			return true;
	return false;
}

/*
 * Sets `answer` to whether a file is a JIT's memory: a log could name its map, and it is no ELF
 * file. For a memfd that is gone, the evidence is that `perfsym record` found nothing to identify.
 */
static struct error *is_jit_memory(const struct object_finding *finding, bool *answer)
{
	struct object *object = finding->object;

	*answer = false;
	if (!is_unknown_file(object) || !finding->jit || !object->code_mapping ||
	    !is_in_jit_area(finding->jit, object->code_mapping->start))
		return NULL;
	*answer = object_has_rejection(object, NOT_ELF_REASON);
	return !*answer && path_is_in_memory(object->identity.path)
		       ? was_followed(finding->jit, answer)
		       : NULL;
}

/* A file that is missing can only be known by its name. */
static bool is_pe_file(struct object *object)
{
	if (!is_unknown_file(object))
		return false;
	vec_for_each(source, &object->verdicts.list)
		if (source->verdict == VERDICT_REJECTED)
			return streq(source->reason, PE_FILE_REASON);
	return ends_with(object->name, ".dll") || ends_with(object->name, ".exe");
}

static void explain_pe_file(const struct object_finding *finding, struct text *cause,
			    struct text *fix)
{
	const struct language_runtime *runtime = runtime_of(finding);

	text_puts(cause, "it is a PE file, whose symbols perfsym does not read");
	if (!runtime->no_precompiled_code)
		text_puts(fix, "list its functions in /tmp/perf-PID.map while it runs, with a line "
			       "ADDRESS SIZE NAME for each");
	else
		text_printf(fix, "%s %s",
			    jit_has_log(finding->jit) ? "run it with" : runtime->log.advice,
			    runtime->no_precompiled_code);
}

/* No copy of a file that is not ELF would give names, so this replaces the remedy of a copy. */
static struct error *explain_file(const struct why_findings *findings,
				  const struct object_finding *finding, struct text *cause,
				  struct text *fix)
{
	struct object *object = finding->object;
	const struct source_verdict *source = telling_verdict(object);
	bool is_jit;

	TRY(is_jit_memory(finding, &is_jit));
	if (is_pe_file(object)) {
		explain_pe_file(finding, cause, fix);
	} else if (is_jit) {
		text_puts(cause, "it holds generated code, and ");
		TRY(explain_jit(findings, finding, cause, fix));
	} else {
		explain_by_verdicts(object, cause, fix);
		return NULL;
	}
	return source ? object_note_remedy(object, source->kind, source->path, "%s",
					   text_string(fix))
		      : NULL;
}

static struct why_advice advise_on_unmapped(const struct why_findings *findings,
					    const struct object_finding *finding)
{
	struct why_advice advice = { "no recorded map holds these addresses" };

	if (finding->kernel_had_no_map)
		return (struct why_advice){
			"the recording does not say where the kernel was",
			"record with sysctl kernel.kptr_restrict=0, or pass that boot's "
			"/proc/kallsyms as --kallsyms",
		};
	if (finding->of_outsiders > finding->in_stacks / 2)
		return (struct why_advice){
			"they are mostly of processes outside the recorder's pid namespace",
			"record on the host, or in a container that shares its pids",
		};
	if (finding->unnamed && findings->has_lost_records)
		advice.fix = "records were lost, perhaps of maps too: record with a larger -m";
	return advice;
}

struct error *advise_on_names(struct why_findings *findings, struct object_finding *finding)
{
	AUTO(text_free) struct text cause = { 0 };
	AUTO(text_free) struct text fix = { 0 };
	struct object *object = finding->object;

	if (!object) {
		finding->names = advise_on_unmapped(findings, finding);
		return NULL;
	}
	if (!finding->unnamed_in_stacks)
		return NULL;
	if (object->identity.kind == OBJECT_DATA)
		text_puts(&cause, finding_note(finding));
	else if (object->identity.kind == OBJECT_JIT)
		TRY(explain_jit(findings, finding, &cause, &fix));
	else
		TRY(explain_file(findings, finding, &cause, &fix));
	return keep_names(findings, finding, &cause, &fix);
}

struct error *advise_on_interpreter(struct why_findings *findings,
				    const struct object_finding *interpreter,
				    struct why_advice *advice)
{
	const struct language_runtime *runtime = interpreter->interpreter;

	advice->cause = TRY_ALLOC(
		arena_printf(&findings->arena, "%s's own functions are missing", runtime->name));
	if (!interpreter->unlogged)
		advice->fix = "they appear only as callers: " RECORD_BY_DWARF;
	else
		advice->fix =
			TRY_ALLOC(arena_printf(&findings->arena, "%s%s", runtime->log.advice,
					       findings->unwound ? "" : ", and " RECORD_BY_DWARF));
	return NULL;
}

const char *finding_note(const struct object_finding *finding)
{
	if (!finding->object)
		return finding->names.cause;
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
		[STACK_NO_FRAME_POINTER] = { "no_frame_pointer",
					     "met code without frame pointers" },
		[STACK_SIGNAL_STACK] = { "signal_stack", "left an alternate signal stack" },
		[STACK_OUT_OF_REACH] = { "out_of_reach",
					 "needed stack that the kernel cannot copy" },
		[STACK_NO_VECTOR_LENGTH] = { "no_vector_length", "needed the SVE vector length" },
		[STACK_IN_EXEC] = { "in_exec", "were sampled after execve() had discarded them" },
	};

	return words[end];
}

struct why_advice advise_on_gaps(const struct why_findings *findings,
				 const struct object_finding *jit)
{
	return (struct why_advice){ "nothing shows that its compiled methods keep frame pointers",
				    frame_pointer_setting(findings, jit) };
}

/* With frame pointers a few stacks still end in prologues and stubs, but not this many. */
static bool cuts_many_stacks(const struct object_finding *jit)
{
	uint64_t cut = 0;

	for (enum stack_end end = 0; end < STACK_END_COUNT; end++)
		cut += stack_was_cut(end) ? jit->stack_ends[end] : 0;
	return percent_of(cut, jit->in_stacks) >= TELLING_PERCENT;
}

static const char *fix_for_short_copy(const struct why_findings *findings)
{
	if (findings->stack_copy_size && findings->stack_copy_size < LARGEST_STACK_COPY)
		return RECORD_BY_DWARF ", without a size or a small -m";
	return "the kernel copies no more than this; -g needs no copy, if all the code keeps frame "
	       "pointers";
}

static const char *fix_for_missing_rules(const struct object_finding *culprit)
{
	struct object *object = culprit->object;

	if (object->jit)
		return object->jit->runtime ? NULL
					    : "have the runtime keep frame pointers, or put unwind "
					      "tables in a jitdump";
	if (object_is_distributed(object))
		return NULL;
	return "if it is yours, build it with -fasynchronous-unwind-tables, and give any assembly "
	       "code .cfi directives";
}

struct why_advice advise_on_stacks(const struct why_findings *findings,
				   const struct object_finding *culprit, enum stack_end end)
{
	struct why_advice advice = { stack_end_words(end).phrase };
	const struct object *object = culprit->object;

	if (object && object->jit && stack_was_cut(end) && cuts_many_stacks(culprit) &&
	    (advice.fix = frame_pointer_setting(findings, culprit)))
		return advice;
	switch (end) {
	case STACK_COPY_RAN_OUT:
		advice.fix = fix_for_short_copy(findings);
		break;
	case STACK_NO_UNWIND_DATA:
		advice.fix = object ? fix_for_missing_rules(culprit) : NULL;
		break;
	case STACK_NO_FILE:
		if (!object || object_is_in_kernel(object) ||
		    object_has_source_for(culprit->object, ~0U))
			advice.cause = "led to no mapped code";
		else if (!is_pe_file(culprit->object))
			advice.fix = culprit->names.fix;
		break;
	case STACK_BAD_FRAME:
		if (object && !object->jit && !object_is_distributed(object))
			advice.fix = "check the .cfi directives of any assembly code there";
		break;
	case STACK_SWITCHED:
	case STACK_SIGNAL_STACK:
		advice.fix =
			"record with -g, and build any C or C++ with -fno-omit-frame-pointer: a "
			"sample copies only one stack, but frame pointers lead across most "
			"switches";
		break;
	case STACK_OUT_OF_REACH:
		advice.fix = "record with -g, if the code keeps frame pointers: a copy ends after "
			     "64 KB, or at a page that is not in memory";
		break;
	case STACK_NO_VECTOR_LENGTH:
		advice.fix = "record a hardware event such as cycles, on Linux 6.1 or later: no "
			     "other records register vg";
		break;
	case STACK_NO_FRAME_POINTER:
		advice.fix = object && object->jit ? fix_for_missing_rules(culprit)
						   : frame_pointer_advice(object);
		break;
	case STACK_RECORDED:
	case STACK_COMPLETE:
	case STACK_MAX_DEPTH:
	case STACK_IN_EXEC:
	case STACK_END_COUNT:
		break;
	}
	return advice;
}
