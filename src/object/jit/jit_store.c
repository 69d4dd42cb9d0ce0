#include "object/jit/jit_store.h"

#include "base/sort.h"

struct dated_program {
	uint64_t moment;
	struct kept_program *kept;
};

/* All the programs that had one pid, and their ends, in time order. */
struct pid_history {
	VEC(struct dated_program) programs;
	VEC(uint64_t) endings;
};

bool recording_has_monotonic_times(const struct recording_info *info)
{
	vec_for_each(event, &info->events)
		if ((*event)->attr.use_clockid && (*event)->attr.clockid == CLOCK_MONOTONIC)
			return true;
	return false;
}

struct error *jit_store_create(const struct recording_info *info, struct jit_store **store)
{
	*store = TRY_ALLOC(calloc(1, sizeof(**store)));
	(*store)->info = info;
	(*store)->references = 1;
	return NULL;
}

static void free_logs(struct kept_program *kept)
{
	for (size_t kind = 0; kind < LOG_KIND_COUNT; kind++)
		if (kept->logs[kind])
			jit_log_destroy(TAKE(kept->logs[kind]));
	vec_free(&kept->diverged);
}

static void forget_unwanted(struct jit_store *store)
{
	struct pid_history *history;

	table_for_each(history, &store->by_pid) {
		vec_for_each(program, &history->programs) {
			if (program->kept->has_ended && !program->kept->is_wanted)
				free_logs(program->kept);
			program->kept->is_wanted = false;
		}
	}
}

struct jit_store *jit_store_retain(struct jit_store *store)
{
	store->references++;
	return store;
}

void jit_store_release(struct jit_store *store)
{
	struct pid_history *history;

	if (!store)
		return;
	if (--store->references) {
		forget_unwanted(store);
		return;
	}
	table_for_each(history, &store->by_pid) {
		vec_for_each(program, &history->programs) {
			free_logs(program->kept);
			free(program->kept);
		}
		vec_free(&history->programs);
		vec_free(&history->endings);
		free(history);
	}
	table_free(&store->by_pid);
	free(store);
}

static struct error *get_history(struct jit_store *store, int32_t pid, struct pid_history **history)
{
	*history = table_get(&store->by_pid, (uint32_t)pid);
	if (*history)
		return NULL;
	TRY(table_reserve(&store->by_pid, 1));
	*history = TRY_ALLOC(calloc(1, sizeof(**history)));
	return table_add(&store->by_pid, (uint32_t)pid, *history);
}

static struct error *add_program(struct pid_history *history, const struct jit_record *record)
{
	TRY(vec_reserve(&history->programs, 1));

	struct kept_program *kept = TRY_ALLOC(malloc(sizeof(*kept)));

	*kept = (struct kept_program){ .user = NO_USER, .lost_since = { UINT64_MAX, UINT64_MAX } };
	history->programs.items[history->programs.count++] =
		(struct dated_program){ record->moment, kept };
	return NULL;
}

static struct error *grow_log(const struct jit_store *store, struct jit_log **log,
			      const struct jit_record *record)
{
	if (!*log)
		TRY(jit_log_create(record->log, "the recording",
				   recording_has_monotonic_times(store->info), log));
	return jit_log_append(*log, record->data,
			      (struct time_window){ .since = record->since, .by = record->by });
}

static struct error *add_diverged(const struct jit_store *store, struct kept_program *kept,
				  const struct jit_record *record)
{
	struct cursor ranges =
		cursor_over(record->data.data, record->data.size, store->info->is_swapped);

	kept->compared_at = record->by;
	while (ranges.left >= sizeof(struct diverged_range)) {
		struct diverged_range range = { .start = cursor_u64(&ranges) };

		range.end = cursor_u64(&ranges);
		TRY(vec_push(&kept->diverged, range));
	}
	return NULL;
}

struct error *jit_store_add(struct jit_store *store, const struct jit_record *record)
{
	struct pid_history *history;

	TRY(get_history(store, record->pid, &history));
	if (!history->programs.count || vec_last(&history->programs)->moment < record->moment)
		TRY(add_program(history, record));

	struct kept_program *kept = vec_last(&history->programs)->kept;

	/* The recorder is done with one program before it turns to the next with that pid. */
	if (vec_last(&history->programs)->moment != record->moment || kept->has_ended)
		return NULL;
	switch (record->kind) {
	case JIT_FOLLOWED:
		kept->user = record->user;
		kept->began = record->began;
		break;
	case JIT_GREW:
		return grow_log(store, &kept->logs[record->log], record);
	case JIT_LOST:
		kept->lost_since[record->log] = MIN(kept->lost_since[record->log], record->since);
		break;
	case JIT_ENDED:
		kept->has_ended = true;
		break;
	case JIT_DIVERGED:
		return add_diverged(store, kept, record);
	}
	return NULL;
}

struct error *jit_store_add_ending(struct jit_store *store, int32_t pid, uint64_t time)
{
	struct pid_history *history;

	TRY(get_history(store, pid, &history));
	return vec_push(&history->endings, time);
}

struct error *jit_store_find_end(struct jit_store *store, int32_t pid, uint64_t start,
				 uint64_t *end)
{
	*end = 0;
	if (store->source)
		TRY(once_run(&store->once, store->read_ahead, store));

	const struct pid_history *history = table_get(&store->by_pid, (uint32_t)pid);

	if (!history)
		return NULL;

	size_t ended = count_keys_up_to(history->endings.items, history->endings.count,
					sizeof(uint64_t), start);

	if (ended < history->endings.count)
		*end = history->endings.items[ended];
	return NULL;
}

struct error *jit_store_find(struct jit_store *store, int32_t pid, uint64_t start,
			     struct kept_program **kept)
{
	uint64_t end;

	*kept = NULL;
	if (store->source && recording_is_perfs(store->info))
		return NULL;
	TRY(jit_store_find_end(store, pid, start, &end));

	const struct pid_history *history = table_get(&store->by_pid, (uint32_t)pid);

	if (!history)
		return NULL;

	size_t earlier = start ? count_keys_up_to(history->programs.items, history->programs.count,
						  sizeof(struct dated_program), start - 1)
			       : 0;

	if (earlier < history->programs.count &&
	    (!end || history->programs.items[earlier].moment < end))
		*kept = history->programs.items[earlier].kept;
	return NULL;
}
