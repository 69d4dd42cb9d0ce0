#include "object/user/moved_text.h"

#include <inttypes.h>

#include "object/user/file_object.h"
#include "object/user/process_memory.h"

enum {
	/* Hand-written code and lost records can cause this many misfits in the right file. */
	ONE_MISFIT_IN = 32,
	/*
	 * So few fits suffice in whole huge pages that no JIT log claims. A JIT rarely gets those
	 * in place of a file's code, and even within its functions fits only one address in four.
	 */
	FITS_IN_HUGE_PAGES = 3,
};

struct moved_evidence {
	struct sample_test test;
	enum memory_match memory;
	bool is_in_jit_log;
};

/* Compares the memory with each part of the file's code that it replaced. */
static struct error *compare_memory(const struct object *object, const struct user_source *code,
				    enum memory_match *match)
{
	const struct mapping *moved = &object->identity.mapping;
	AUTO(process_memory_close) struct process_memory memory = { 0 };
	struct live_process process;

	TRY(process_find(object->system, object->moved->pid, &process));
	if (process.is_alive)
		TRY(process_memory_open(object->moved->pid, moved->start, &memory));
	if (!memory.bytes.path)
		return NULL;
	vec_for_each(load, &code->layout.loads) {
		uint64_t first = load->segment.offset.value;
		uint64_t start = MAX(first, moved->offset.value);
		uint64_t end = MIN(first + load->segment.size, moved->offset.value + moved->size);

		if (!load->is_code || start >= end)
			continue;
		*match = process_memory_compare(
			&memory, offset_to_runtime(moved, FILE_OFFSET(start)),
			elf_file_bytes(code->elf, load->stored_at + (start - first), end - start));
		if (*match != MEMORY_EQUALS)
			break;
	}
	return NULL;
}

static struct error *search_jit_logs(const struct object *object, bool *is_listed)
{
	AUTO(vec_free) struct sampled_addresses sampled = { 0 };

	if (object->moved->jit && !object->moved->was_compared)
		TRY(sample_test_list(object, SAMPLES_ALL, &sampled));
	for (size_t i = 0; i < sampled.list.count && !*is_listed; i++) {
		struct runtime_addr address =
			offset_to_runtime(&object->identity.mapping, sampled.list.items[i].offset);
		uint64_t version;

		TRY(object_version(object->moved->jit, FILE_OFFSET(address.value), UINT64_MAX,
				   &version));
		*is_listed = version;
	}
	return NULL;
}

static struct error *gather(const struct object *object, const struct user_source *code,
			    struct moved_evidence *found)
{
	AUTO(placed_code_free) struct placed_code placed = { code->elf };

	TRY(user_source_place(&code->layout, &placed));
	TRY(sample_test_run(object, SAMPLES_ALL, &placed, &found->test));
	return compare_memory(object, code, &found->memory);
}

/* node lists its own builtins in its perf map, so a log counts only where the samples are few. */
static enum verdict weigh(const struct object *object, const struct moved_evidence *found,
			  struct text *reason)
{
	const struct sample_test *test = &found->test;
	size_t tested = test->instructions.tested + test->returns.tested;
	size_t misfits = test->instructions.misfits + test->returns.misfits;
	bool is_plain = !misfits && found->memory != MEMORY_DIFFERS && !found->is_in_jit_log &&
			mapping_fits_huge_pages(&object->identity.mapping);

	if (found->memory == MEMORY_EQUALS && !test->failed) {
		text_puts(reason, "the process's memory has the file's bytes");
		return VERDICT_VERIFIED;
	}

	bool fits = !test->failed && misfits * ONE_MISFIT_IN <= tested &&
		    tested >= (is_plain ? FITS_IN_HUGE_PAGES : CONCLUSIVE_FITS);

	if (!fits && found->memory == MEMORY_DIFFERS)
		text_puts(reason, "the process's memory has other bytes than the file");
	else if (!tested)
		text_puts(reason, "no sampled address can test it, nor can the process be read");
	else
		text_printf(reason, "%zu of %zu sampled addresses fit the file's instructions%s",
			    tested - misfits, tested, fits || misfits ? "" : ", which are too few");
	return fits ? VERDICT_UNVERIFIED : VERDICT_REJECTED;
}

static enum moved_content content_by(const struct object *object, enum verdict verdict,
				     const struct moved_evidence *found)
{
	if (verdict != VERDICT_REJECTED)
		return MOVED_FILE_CODE;
	if (found->is_in_jit_log || found->memory == MEMORY_DIFFERS ||
	    found->test.instructions.misfits || found->test.returns.misfits)
		return MOVED_OTHER_CODE;
	/* Small pages are mostly a JIT's, but a live session has not seen their samples yet. */
	return object->system->is_live || mapping_fits_huge_pages(&object->identity.mapping)
		       ? MOVED_UNKNOWN_CODE
		       : MOVED_OTHER_CODE;
}

/* Keeps the verdict with the object that the samples are shown in, which is where `why` looks. */
static struct error *pronounce(struct object *object, enum verdict verdict, const char *reason,
			       unsigned uses)
{
	const struct mapping *mapping = &object->identity.mapping;
	struct moved_text *moved = object->moved;
	struct object *shown = moved->content == MOVED_FILE_CODE    ? moved->file
			       : moved->content == MOVED_OTHER_CODE ? moved->jit ?: object
								    : object;
	AUTO(text_free) struct text place = { 0 };
	bool is_accepted;

	text_printf(&place, "%s at %#" PRIx64 "-%#" PRIx64 " in process %d", object->identity.path,
		    mapping->start.value, mapping->start.value + mapping->size,
		    object->identity.pid);

	struct source_evidence evidence = {
		.kind = "moved text",
		.path = text_string(&place),
		.contradiction = verdict == VERDICT_REJECTED ? reason : NULL,
		.support = reason,
		.is_proven = verdict == VERDICT_VERIFIED,
	};

	TRY(text_error(&place));
	TRY(object_judge(shown, &evidence, &is_accepted));
	if (is_accepted) {
		moved->content = MOVED_FILE_CODE;
		object_note_use(shown, evidence.kind, evidence.path, uses);
	}
	if (moved->content != MOVED_UNKNOWN_CODE)
		return NULL;
	return object_note_remedy(
		shown, evidence.kind, evidence.path,
		"%sif the file's code is known to be there, pass --trust-symbols",
		moved->may_change
			? ""
			: "use `perfsym record` as a user who may trace the process, or ");
}

static struct error *judge(void *context)
{
	struct object *object = context;
	struct moved_text *moved = object->moved;
	AUTO(text_free) struct text reason = { 0 };
	struct moved_evidence found = { 0 };
	enum verdict verdict = VERDICT_REJECTED;
	const struct user_source *code;

	TRY(file_object_code(moved->file, &code));
	TRY(search_jit_logs(object, &found.is_in_jit_log));
	if (moved->was_compared) {
		verdict = VERDICT_VERIFIED;
		text_puts(&reason, "the recorder found the file's bytes in that anonymous memory");
	} else if (code) {
		TRY(gather(object, code, &found));
		verdict = weigh(object, &found, &reason);
	} else {
		text_puts(&reason, "there is no file with the code to test it against");
	}
	moved->content = content_by(object, verdict, &found);
	/* What is plainly a JIT's needs no verdict, and so --trust-symbols cannot take it away. */
	if (moved->content == MOVED_OTHER_CODE &&
	    (found.is_in_jit_log || !mapping_fits_huge_pages(&object->identity.mapping)))
		return NULL;

	const char *phrase = text_string(&reason);

	TRY(text_error(&reason));
	return pronounce(object, verdict, phrase, code ? NEED_CODE : 0);
}

static struct error *version(struct object *object, struct file_offset offset UNUSED,
			     uint64_t time UNUSED, uint64_t *content)
{
	TRY(once_run(&object->moved->judged, judge, object));
	*content = object->moved->content;
	return NULL;
}

/* Only undecided memory is asked, and more evidence may yet give it the file's rules. */
static struct error *awaits_unwind_rule(struct object *object UNUSED, struct place place UNUSED,
					bool *awaits)
{
	*awaits = true;
	return NULL;
}

const struct object_ops moved_text_ops = {
	.version = version,
	.awaits_unwind_rule = awaits_unwind_rule,
};

struct error *moved_text_owner(struct object *object, const struct object *jit,
			       struct object **owner)
{
	struct moved_text *moved = object->moved;
	uint64_t content;

	if (jit && !once_is_done(&moved->judged))
		moved->pid = jit->identity.pid;
	TRY(object_version(object, object->identity.mapping.offset, ANY_TIME, &content));
	*owner = content == MOVED_FILE_CODE	 ? moved->file
		 : content == MOVED_UNKNOWN_CODE ? object
						 : NULL;
	return NULL;
}
