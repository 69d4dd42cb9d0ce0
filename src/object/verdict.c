#include "object/verdict.h"

#include "base/clock.h"
#include "base/file.h"
#include "object/catalog.h"

/* Writes the reason and yields the verdict. */
PRINTF_LIKE(3, 4)
static enum verdict because(enum verdict verdict, struct text *reason, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	text_vprintf(reason, format, arguments);
	va_end(arguments);
	return verdict;
}

static bool arch_contradicts(const struct object *object, enum arch arch)
{
	enum arch recorded = object->system->arch;

	if (object_is_in_kernel(object) && object->system->guest_pid == HOST_PID)
		return arch && recorded && arch != recorded;
	return !arch_can_run(recorded, arch);
}

static enum verdict judge_without_id(const struct object *object,
				     const struct source_evidence *evidence, struct text *reason)
{
	const struct system *system = object->system;
	/* Files under a root are copies, with inodes and times of their own. */
	const struct stat *status = system->file_root ? NULL : evidence->status;

	/* The samples cannot tell a rebuild that only renames a function, or moves its lines. */
	if (status && system->recording_written.tv_sec &&
	    (timespec_is_later(status->st_mtim, system->recording_written) ||
	     timespec_is_later(evidence->created, system->recording_written)))
		return because(VERDICT_REJECTED, reason, "it changed after the recording");
	if (object->identity.build_id_is_doubtful)
		return because(VERDICT_UNVERIFIED, reason,
			       object_is_in_kernel(object)
				       ? "several modules were recorded with the same build-id"
				       : "the recorded build-id may be that of another file");
	return because(VERDICT_UNVERIFIED, reason, "no build-id was recorded");
}

static enum verdict judge(const struct object *object, const struct source_evidence *evidence,
			  struct text *reason)
{
	const struct identity *identity = &object->identity;
	bool is_recorded = identity_trusted_id(identity)->size;
	const struct build_id *expected = is_recorded ? &identity->build_id : evidence->expected_id;
	bool has_expected = expected && expected->size, has_own = evidence->build_id.size;

	if (has_expected && has_own && !build_id_matches(expected, &evidence->build_id))
		return because(VERDICT_REJECTED, reason, "its build-id is %s, not %s",
			       build_id_hex(&evidence->build_id).text, build_id_hex(expected).text);
	if (arch_contradicts(object, evidence->arch))
		return because(VERDICT_REJECTED, reason, "it is for %s, and the recording is of %s",
			       arch_name(evidence->arch), arch_name(object->system->arch));
	if (evidence->contradiction)
		return because(VERDICT_REJECTED, reason, "%s", evidence->contradiction);

	if (evidence->support)
		return because(evidence->is_proven ? VERDICT_VERIFIED : VERDICT_UNVERIFIED, reason,
			       "%s", evidence->support);
	if (evidence->has_recorded_checksum)
		return because(VERDICT_VERIFIED, reason, "its checksum is the recorded one");
	if (!has_expected)
		return judge_without_id(object, evidence, reason);
	if (has_own && is_recorded)
		return because(VERDICT_VERIFIED, reason, "its build-id is the recorded one");
	if (has_own)
		return because(VERDICT_UNVERIFIED, reason,
			       "no build-id was recorded, but it has that of an accepted source");
	if (evidence->cannot_carry_id && evidence->is_vouched_for)
		return because(VERDICT_UNVERIFIED, reason, "it cannot carry a build-id");
	return because(VERDICT_REJECTED, reason, "it has no build-id to compare with %s",
		       build_id_hex(expected).text);
}

/* The caller holds the lock. */
static struct source_verdict *find_verdict(struct source_verdicts *verdicts, const char *kind,
					   const char *path)
{
	vec_for_each(entry, &verdicts->list)
		if (streq(entry->kind, kind) && string_is_safe_form_of(entry->path, path))
			return entry;
	return NULL;
}

static struct error *keep_verdict(struct source_verdicts *verdicts, struct source_verdict entry)
{
	LOCK(&verdicts->lock);
	struct source_verdict *earlier = find_verdict(verdicts, entry.kind, entry.path);

	/* A source that is in use keeps the verdict that let it in. */
	if (earlier && earlier->used_for)
		return NULL;
	entry.path = TRY_ALLOC(arena_strdup_safe(&verdicts->arena, entry.path));
	entry.reason = TRY_ALLOC(arena_strdup_safe(&verdicts->arena, entry.reason));
	if (!earlier)
		return vec_push(&verdicts->list, entry);
	entry.remedy = earlier->verdict == entry.verdict ? earlier->remedy : NULL;
	*earlier = entry;
	return NULL;
}

bool object_build_is_refuted(struct object *object, const struct build_id *id)
{
	bool is_refuted = false;

	LOCK(&object->verdicts.lock);
	vec_for_each(entry, &object->verdicts.list) {
		if (!build_id_matches(&entry->build_id, id))
			continue;
		if (entry->has_passed)
			return false;
		is_refuted |= entry->refutes_build;
	}
	return is_refuted;
}

static void put_tally(struct text *reason, const struct sample_test *test,
		      const struct sample_tally *tally)
{
	text_printf(reason, "%zu of %zu %s", tally->tested - tally->misfits, tally->tested,
		    tally == &test->returns ? "return addresses follow a call in it"
					    : "sampled addresses begin an instruction in it");
}

/* Tests a source that nothing else rejects. One without code fails if its build was refuted. */
static struct error *test_by_samples(struct object *object, const struct source_evidence *evidence,
				     struct source_verdict *entry, struct text *reason)
{
	bool was_refuted = object_build_is_refuted(object, &evidence->build_id);
	enum sample_scope scope =
		was_refuted || evidence->suspicion ? SAMPLES_ALL : evidence->scope;
	struct sample_test test = { 0 };

	if (evidence->code && scope != SAMPLES_NONE)
		TRY(sample_test_run(object, scope, evidence->code, &test));
	if (test.failed) {
		reason->size = 0;
		entry->verdict = because(VERDICT_REJECTED, reason, "it is not what ran: only ");
		entry->refutes_build = true;
		put_tally(reason, &test, test.failed);
	} else if (evidence->suspicion && !test.is_conclusive) {
		reason->size = 0;
		entry->verdict = because(VERDICT_REJECTED, reason,
					 "%s, and the samples do not prove its code the same",
					 evidence->suspicion);
	} else if (was_refuted && !evidence->code) {
		reason->size = 0;
		entry->verdict = because(VERDICT_REJECTED, reason,
					 "another file of its build does not fit the recording");
	} else if (entry->verdict == VERDICT_UNVERIFIED &&
		   test.instructions.tested + test.returns.tested) {
		text_puts(reason, "; ");
		put_tally(reason, &test,
			  test.instructions.tested ? &test.instructions : &test.returns);
	}
	entry->has_passed = evidence->code && entry->verdict != VERDICT_REJECTED;
	return NULL;
}

struct error *object_judge(struct object *object, const struct source_evidence *evidence,
			   bool *accepted)
{
	const struct catalog *catalog = object->system->catalog;
	AUTO(text_free) struct text reason = { 0 };
	struct source_verdict entry = { evidence->kind, evidence->path,
					judge(object, evidence, &reason) };

	if (entry.verdict == VERDICT_REJECTED)
		entry.refutes_build = evidence->refutes_build;
	else
		TRY(test_by_samples(object, evidence, &entry, &reason));
	entry.reason = text_string(&reason);
	entry.build_id = evidence->build_id;
	entry.is_forced = entry.verdict == VERDICT_REJECTED && catalog->options.trust_symbols;
	*accepted = entry.verdict != VERDICT_REJECTED || entry.is_forced;
	TRY(text_error(&reason));
	notify(catalog->notifier, NOTICE_DETAIL, "%s: %s %s is %s: %s", object->short_name,
	       entry.kind, entry.path, verdict_name(entry.verdict), entry.reason);
	return keep_verdict(&object->verdicts, entry);
}

struct error *object_note_failure(struct object *object, const char *kind, const char *path,
				  struct error *cause)
{
	if (error_shortage(cause))
		return cause;

	AUTO(error_freep) struct error *owned = cause;
	struct source_verdict entry = {
		.kind = kind,
		.path = path,
		.verdict = VERDICT_REJECTED,
		.reason = owned->message,
		.errnum = owned->errnum,
		.is_unreadable = true,
	};
	size_t length = strlen(path);

	if (error_is_missing_file(owned) || owned->code == ERROR_NOT_FOUND)
		entry.verdict = VERDICT_NOT_FOUND;
	/* A verdict already shows its path. */
	if (starts_with(entry.reason, path) && starts_with(entry.reason + length, ": "))
		entry.reason += length + 2;
	return keep_verdict(&object->verdicts, entry);
}

void object_note_use(struct object *object, const char *kind, const char *path, unsigned needs)
{
	LOCK(&object->verdicts.lock);
	struct source_verdict *entry = find_verdict(&object->verdicts, kind, path);

	if (entry)
		entry->used_for |= needs;
}

struct error *object_note_remedy(struct object *object, const char *kind, const char *path,
				 const char *format, ...)
{
	AUTO(text_free) struct text remedy = { 0 };
	va_list arguments;

	va_start(arguments, format);
	text_vprintf(&remedy, format, arguments);
	va_end(arguments);

	const char *string = text_string(&remedy);

	TRY(text_error(&remedy));

	LOCK(&object->verdicts.lock);
	struct source_verdict *entry = find_verdict(&object->verdicts, kind, path);

	if (entry)
		entry->remedy =
			string[0] ? TRY_ALLOC(arena_strdup_safe(&object->verdicts.arena, string))
				  : NULL;
	return NULL;
}

size_t remedy_cause_length(const char *remedy)
{
	const char *colon = strstr(remedy, ": ");

	return colon && starts_with(remedy, "it is ") ? (size_t)(colon - remedy) : 0;
}

bool object_source_is_forced(struct object *object, const char *kind, const char *path)
{
	LOCK(&object->verdicts.lock);
	const struct source_verdict *entry = find_verdict(&object->verdicts, kind, path);

	return entry && entry->is_forced;
}

bool object_has_source_for(struct object *object, unsigned needs)
{
	LOCK(&object->verdicts.lock);
	vec_for_each(entry, &object->verdicts.list)
		if (entry->used_for & needs)
			return true;
	return false;
}

bool object_has_doubtful_source_for(struct object *object, unsigned needs)
{
	LOCK(&object->verdicts.lock);
	vec_for_each(entry, &object->verdicts.list)
		if (entry->used_for & needs && entry->verdict != VERDICT_VERIFIED)
			return true;
	return false;
}

bool object_is_stripped(struct object *object)
{
	LOCK(&object->verdicts.lock);
	vec_for_each(judged, &object->verdicts.list)
		if (judged->remedy && starts_with(judged->remedy, CAUSE_STRIPPED))
			return true;
	return false;
}

bool object_has_rejection(struct object *object, const char *reason)
{
	LOCK(&object->verdicts.lock);
	vec_for_each(source, &object->verdicts.list)
		if (source->verdict == VERDICT_REJECTED && streq(source->reason, reason))
			return true;
	return false;
}

const char *verdict_name(enum verdict verdict)
{
	static const char *const names[] = {
		[VERDICT_NOT_FOUND] = "not found",
		[VERDICT_REJECTED] = "rejected",
		[VERDICT_UNVERIFIED] = "unverified",
		[VERDICT_VERIFIED] = "verified",
	};

	return names[verdict];
}

void source_verdicts_free(struct source_verdicts *verdicts)
{
	vec_free(&verdicts->list);
	arena_free(&verdicts->arena);
}
