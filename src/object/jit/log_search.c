#include "object/jit/log_search.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/confine.h"
#include "format/jit/perf_map.h"
#include "object/catalog.h"
#include "object/jit/log_author.h"
#include "object/user/process.h"

static const struct {
	const char *name;
	unsigned needs;
	const char *if_missing;
} kinds[] = {
	[LOG_JITDUMP] = { "jitdump", NEED_SYMBOLS | NEED_LINES | NEED_CODE,
			  "put the jitdump back at this path, or under --symfs DIR" },
	[LOG_PERF_MAP] = { PERF_MAP_KIND, NEED_SYMBOLS, "have the runtime write one" },
};

static const struct log_doubt empty_log = { EMPTY_LOG_REASON, BUFFERED_LOG_REMEDY };

/* The state of the search for one log. */
struct log_lookup {
	struct object *object;
	enum jit_log_kind kind;
	const struct kept_program *program; /* NULL if the recorder did not follow it */
	struct jit_log *kept;		    /* NULL if the recording has none of it */
	struct jit_log **found;
};

static struct error *judge(const struct log_lookup *lookup, const struct jit_log *log,
			   struct log_doubt doubt, bool *accepted)
{
	struct source_evidence evidence = {
		.kind = kinds[lookup->kind].name,
		.path = log->path,
		.cannot_carry_id = true,
		.arch = log->arch,
	};
	/* A log that comes through a pipe may yet grow. */
	bool is_whole = log != lookup->kept || lookup->object->jit->store->source;

	if (!doubt.reason && is_whole && !log->history.codes.count)
		doubt = empty_log;
	evidence.contradiction = doubt.reason;
	TRY(object_judge(lookup->object, &evidence, accepted));
	if (!*accepted && doubt.remedy)
		return object_note_remedy(lookup->object, evidence.kind, log->path, "%s",
					  doubt.remedy);
	if (!*accepted)
		return NULL;
	object_note_use(lookup->object, evidence.kind, log->path, kinds[lookup->kind].needs);
	if (lookup->kind == LOG_JITDUMP && !log->is_timed)
		return object_note_remedy(
			lookup->object, evidence.kind, log->path,
			"its clock is not the recording's, so addresses that were "
			"used twice show both names: record with -k mono");
	return NULL;
}

static struct error *judge_kept(void *context)
{
	const struct log_lookup *lookup = context;
	bool accepted;

	TRY(judge(lookup, lookup->kept, (struct log_doubt){ 0 }, &accepted));
	*lookup->found = accepted ? lookup->kept : NULL;
	return NULL;
}

static struct log_file describe_file(const struct log_lookup *lookup, const char *root,
				     const char *path, const struct file *file)
{
	struct stat link = file->status;

	if (root && root == lookup->object->system->file_root)
		return (struct log_file){ 0 };

	int handle = open_confined(root, path, O_PATH | O_NOFOLLOW);

	if (handle >= 0) {
		fstat(handle, &link);
		close(handle);
	}
	return (struct log_file){ &file->status, link.st_uid };
}

/* Whether the file continues the kept jitdump, which a runtime may flush after recording ends. */
static bool goes_beyond(const struct file *file, const struct jit_log *kept)
{
	uint8_t header[JITDUMP_HEADER_SIZE];

	return (uint64_t)file->status.st_size > kept->size &&
	       pread(file->fd, header, sizeof(header), 0) == sizeof(header) &&
	       (!kept->header.size || memcmp(header, kept->header.data, sizeof(header)) == 0);
}

static struct error *try_file(const struct log_lookup *lookup, const char *root, const char *path,
			      const struct file *file)
{
	struct object *object = lookup->object;
	AUTO(jit_log_destroyp) struct jit_log *log = NULL;
	struct log_author author;
	bool accepted;

	if (lookup->kind == LOG_JITDUMP && lookup->kept && !goes_beyond(file, lookup->kept))
		return NULL;
	/* This reads through the recording, so it waits until there is a file to judge. */
	TRY(log_author_find(object, lookup->program, &author));
	if (root != object->system->file_root && !author.process.exists)
		return NULL;
	TRY(jit_log_create(lookup->kind, file->path,
			   recording_has_monotonic_times(object->jit->store->info), &log));

	struct error *error = jit_log_read(log, file, object->system->catalog->options.may_map);

	if (error)
		return object_note_failure(object, kinds[lookup->kind].name, file->path, error);
	TRY(judge(lookup, log,
		  log_author_check(&author, log, describe_file(lookup, root, path, file)),
		  &accepted));
	*lookup->found = accepted ? TAKE(log) : NULL;
	return NULL;
}

static struct error *try_path(const struct log_lookup *lookup, const char *root, const char *path)
{
	const char *kind = kinds[lookup->kind].name;
	AUTO(file_close) struct file file = { 0 };
	struct error *error = file_open(root, path, &file);

	if (!error)
		return try_file(lookup, root, path, &file);
	if (lookup->kept)
		return error_tolerate(error);

	AUTO_FREE char *shown = path_under_root(root, path);
	bool is_missing = error_is_missing_file(error);
	bool has_other_log = lookup->object->jit->dump_path || lookup->object->jit->parent;

	if (!shown)
		return error_first(error_no_memory(), error);
	TRY(object_note_failure(lookup->object, kind, shown, error));
	if (!is_missing || (lookup->kind == LOG_PERF_MAP && has_other_log))
		return NULL;
	return object_note_remedy(lookup->object, kind, shown, "%s",
				  kinds[lookup->kind].if_missing);
}

static struct error *try_root(const struct log_lookup *lookup, const char *root, int32_t pid)
{
	return try_path(lookup, root,
			lookup->kind == LOG_JITDUMP ? lookup->object->jit->dump_path
						    : perf_map_path(pid).text);
}

static struct error *search_disk(void *context)
{
	const struct log_lookup *lookup = context;
	const struct system *system = lookup->object->system;
	int32_t pid = lookup->object->identity.pid;
	struct live_process process;

	TRY(process_find(system, pid, &process));
	if (process.is_alive && (process.is_contained || process.inner_pid != pid))
		TRY(try_root(lookup, process.root, process.inner_pid));
	return system->has_root && !*lookup->found ? try_root(lookup, system->file_root, pid)
						   : NULL;
}

struct error *log_search_get(struct log_search *search, struct object *object,
			     const struct kept_program *program, enum log_source source,
			     const struct jit_log **log)
{
	enum jit_log_kind kind = source < KEPT_PERF_MAP ? LOG_JITDUMP : LOG_PERF_MAP;
	struct jit_log *kept = program ? program->logs[kind] : NULL;
	bool is_kept = source == kept_source(kind);

	*log = NULL;
	if (is_kept ? !kept : kind == LOG_JITDUMP && !object->jit->dump_path)
		return NULL;
	if (kept)
		TRY(jit_log_catch_up(kept));
	TRY(once_run(&search->searched[source], is_kept ? judge_kept : search_disk,
		     &(struct log_lookup){ object, kind, program, kept, &search->logs[source] }));
	*log = search->logs[source];
	return NULL;
}

void log_search_free(struct log_search *search)
{
	for (enum jit_log_kind kind = 0; kind < LOG_KIND_COUNT; kind++)
		jit_log_destroyp(&search->logs[disk_source(kind)]);
}
