#include "object/jit/jit_log.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/limits.h"
#include "object/catalog.h"
#include "object/jit/perf_map.h"
#include "object/user/process.h"

#define NEVER UINT64_MAX
#define SHORTEST_PAUSE_MS 1000

static const struct {
	const char *name;
	unsigned needs;
	const char *if_missing;
} kinds[] = {
	[LOG_JITDUMP] = { "jitdump", NEED_SYMBOLS | NEED_LINES | NEED_CODE,
			  "put the jitdump back at this path, or under --symfs DIR" },
	[LOG_PERF_MAP] = { "perf map", NEED_SYMBOLS,
			   "have the runtime write one: node --perf-basic-prof, java "
			   "-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit, python -X perf, "
			   "or DOTNET_PerfMapEnabled=1" },
};

/* One attempt to read a log. */
struct look {
	struct object *object;
	enum jit_log_kind kind;
	struct jit_log *log;
	bool is_done;
};

static void reading_destroy(struct jit_reading *reading)
{
	code_history_free(&reading->history);
	contents_free(&reading->contents);
	arena_free(&reading->arena);
	free(reading);
}

DEFINE_AUTO(reading_destroy, struct jit_reading)

static struct error *parse(const struct look *look, const struct file *file,
			   struct jit_reading *reading)
{
	const struct system *system = look->object->system;
	struct contents *contents = &reading->contents;
	struct jitdump_header header;

	reading->path = TRY_ALLOC(arena_strdup_safe(&reading->arena, file->path));
	if (look->kind == LOG_PERF_MAP) {
		TRY(fd_read_all(file->fd, file->path, LIMIT_TEXT_FILE, contents));
		return perf_map_parse(file->path, (char *)contents->data, contents->size,
				      &reading->history);
	}
	TRY(file_load(file, system->catalog->options.may_map, contents));
	TRY(jitdump_parse(file->path, (struct bytes){ contents->data, contents->size },
			  &reading->arena, &header, &reading->history));
	reading->arch = header.arch ?: system->arch;
	reading->is_timed = system->has_monotonic_times && !header.has_cycle_times;
	return NULL;
}

static struct error *read_file(struct look *look, const struct file *file)
{
	AUTO(reading_destroyp) struct jit_reading *reading = calloc(1, sizeof(*reading));
	struct evidence evidence = {
		.kind = kinds[look->kind].name,
		.path = file->path,
		.cannot_carry_id = true,
	};

	if (!reading)
		return error_no_memory();

	struct error *error = parse(look, file, reading);

	if (error)
		return object_note_failure(look->object, evidence.kind, file->path, error);
	evidence.arch = reading->arch;
	TRY(object_judge(look->object, &evidence, &look->is_done));
	if (!look->is_done)
		return NULL;
	object_note_use(look->object, evidence.kind, file->path, kinds[look->kind].needs);
	if (look->kind == LOG_JITDUMP && !reading->is_timed)
		TRY(object_note_remedy(look->object, evidence.kind, file->path,
				       "its clock is not the recording's, so addresses that were "
				       "used twice stay unnamed: record with -k mono"));
	reading->older = look->log->latest;
	look->log->latest = TAKE(reading);
	return NULL;
}

static struct error *try_path(struct look *look, const char *root, const char *path)
{
	const struct jit_reading *latest = look->log->latest;
	const char *kind = kinds[look->kind].name;
	AUTO(file_close) struct file file = { 0 };

	if (look->is_done)
		return NULL;

	struct error *error = file_open(root, path, &file);

	if (!error) {
		look->is_done = latest && (size_t)file.status.st_size <= latest->contents.size;
		return look->is_done ? NULL : read_file(look, &file);
	}

	AUTO_FREE char *shown = path_under_root(root, path);
	bool is_missing = error_is_missing_file(error);

	if (!shown)
		return error_first(error_no_memory(), error);
	TRY(object_note_failure(look->object, kind, shown, error));
	if (!is_missing || (look->kind == LOG_PERF_MAP && look->object->jitdump_path))
		return NULL;
	return object_note_remedy(look->object, kind, shown, "%s", kinds[look->kind].if_missing);
}

static struct error *try_root(struct look *look, const char *root, int32_t pid)
{
	char map[sizeof("/tmp/perf--2147483648.map")];

	snprintf(map, sizeof(map), "/tmp/perf-%d.map", pid);
	return try_path(look, root, look->kind == LOG_JITDUMP ? look->object->jitdump_path : map);
}

static struct error *look_for_log(struct look *look)
{
	const struct system *system = look->object->system;
	int32_t pid = look->object->identity.pid, inner_pid = pid;
	struct live_process process;

	TRY(process_find(look->object->system, pid, &process));
	if (process.is_alive) {
		TRY(process_inner_pid(&process, &inner_pid));
		if (process.is_contained || inner_pid != pid)
			TRY(try_root(look, process.root, inner_pid));
	}
	return system->has_root ? try_root(look, system->file_root, pid) : NULL;
}

/* Every reading is kept. Pauses grow with the log's age, so memory grows only slowly. */
static struct error *look_if_due(struct look *look)
{
	struct jit_log *log = look->log;
	LOCK(&log->lock);
	uint64_t now = clock_now_ms(CLOCK_MONOTONIC_COARSE);

	if (now < log->due)
		return NULL;
	log->first_look = log->first_look ?: now;
	TRY(look_for_log(look));
	log->due = look->object->system->is_live
			   ? now + MAX(SHORTEST_PAUSE_MS, (now - log->first_look) / 4)
			   : NEVER;
	return NULL;
}

struct error *jit_log_read(struct object *object, enum jit_log_kind kind, struct jit_log *log,
			   const struct jit_reading **reading)
{
	uint64_t due = log->due;
	bool may_exist = kind == LOG_PERF_MAP || object->jitdump_path;

	if (due != NEVER && may_exist && clock_now_ms(CLOCK_MONOTONIC_COARSE) >= due)
		TRY(look_if_due(&(struct look){ object, kind, log }));
	*reading = log->latest;
	return NULL;
}

void jit_log_free(struct jit_log *log)
{
	for (struct jit_reading *reading = log->latest, *older; reading; reading = older) {
		older = reading->older;
		reading_destroy(reading);
	}
}
