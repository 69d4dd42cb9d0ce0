/*
 * Pruning marks and sweeps. Each record belongs to a node, which stands for a thread's birth, one
 * of its names, or a program's run. A node needs those that it inherited from, and living threads
 * are the roots. Of the records that repeat, such as a library's map or a patched site, only the
 * first and the last are kept.
 */
#include "record/series/history.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "base/sort.h"
#include "machine/threads.h"
#include "object/names.h"
#include "record/series/stale_maps.h"
#include "recording/jit_record.h"
#include "recording/sample_id.h"

/* The kernel goes on sampling a thread for a moment after its EXIT record. */
#define AFTERLIFE (100 * (uint64_t)NS_PER_MS)
#define LEAST_GROWTH MIB

struct history_node {
	struct history_node *needs[2];
	bool is_needed;
	struct history_node *next_to_visit;
};

struct history_process {
	int32_t pid;
	struct history_process *earlier; /* of any pid */
	const struct space_change *latest_change;
	struct history_node *program;
	struct history_thread *leader;
	uint64_t forks; /* a child needs the maps as they were, so repeats count between forks */
	bool is_over;	/* another program has its pid */
};

struct history_thread {
	struct history_node *birth, *name;
	struct history_process *process;
	struct history_entry *fork; /* NULL if no record has announced it */
	int32_t tid;
	bool has_exited;
};

struct record_repeats {
	struct history_entry *last; /* NULL while only the first has come */
	uint64_t time;
};

struct pruning {
	const struct history *history;
	struct table threads, processes, repeats, code_files;
	struct history_process *latest_process;
	struct history_node nobody; /* owns what is dropped */
	struct arena arena;
};

static void pruning_free(struct pruning *pruning)
{
	table_free(&pruning->threads);
	table_free(&pruning->processes);
	table_free(&pruning->repeats);
	table_free(&pruning->code_files);
	arena_free(&pruning->arena);
}

static struct history_node *new_node(struct pruning *pruning, struct history_node *first,
				     struct history_node *second)
{
	struct history_node node = { { first, second } };

	return arena_copy(&pruning->arena, &node, sizeof(node));
}

static struct error *replace(struct table *table, int32_t id, const void *item)
{
	const void *earlier = table_get(table, (uint32_t)id);

	if (earlier)
		table_remove(table, (uint32_t)id, earlier);
	return table_add(table, (uint32_t)id, item);
}

static struct error *begin_program(struct pruning *pruning, int32_t pid,
				   struct history_thread *leader, struct history_node *inherited)
{
	struct history_process *earlier = table_get(&pruning->processes, (uint32_t)pid);

	if (earlier)
		earlier->is_over = true;
	leader->process = TRY_ALLOC(arena_new(&pruning->arena, struct history_process));
	leader->process->program = TRY_ALLOC(new_node(pruning, leader->name, inherited));
	leader->process->leader = leader;
	leader->process->pid = pid;
	leader->process->earlier = pruning->latest_process;
	pruning->latest_process = leader->process;
	return replace(&pruning->processes, pid, leader->process);
}

static struct error *begin_thread(struct pruning *pruning, int32_t tid,
				  struct history_node *inherited, struct history_thread **thread)
{
	*thread = TRY_ALLOC(arena_new(&pruning->arena, struct history_thread));
	(*thread)->tid = tid;
	(*thread)->birth = TRY_ALLOC(new_node(pruning, NULL, NULL));
	(*thread)->name = TRY_ALLOC(new_node(pruning, (*thread)->birth, inherited));
	return replace(&pruning->threads, tid, *thread);
}

static struct error *join_process(struct pruning *pruning, int32_t pid,
				  struct history_thread *thread)
{
	thread->process = table_get(&pruning->processes, (uint32_t)pid);
	return thread->process ? NULL : begin_program(pruning, pid, thread, NULL);
}

/* Finds a thread, or adds one that no record has announced. */
static struct error *get_thread(struct pruning *pruning, int32_t pid, int32_t tid,
				struct history_thread **thread)
{
	*thread = table_get(&pruning->threads, (uint32_t)tid);
	if (*thread && !(*thread)->process->is_over)
		return NULL;
	TRY(begin_thread(pruning, tid, NULL, thread));
	return join_process(pruning, pid, *thread);
}

static struct error *note_change(struct pruning *pruning, struct history_process *process,
				 struct space_change change)
{
	change.earlier = process->latest_change;
	process->latest_change = TRY_ALLOC(arena_copy(&pruning->arena, &change, sizeof(change)));
	return NULL;
}

static struct error *place_fork(struct pruning *pruning, const struct task_record *fork,
				struct history_entry *entry)
{
	/* A process that ran already has no time, and has records of its own for all that it had.
	 */
	struct history_thread *parent =
		fork->time ? table_get(&pruning->threads, (uint32_t)fork->parent_tid) : NULL;
	struct history_thread *child;

	TRY(begin_thread(pruning, fork->tid, parent ? parent->name : NULL, &child));
	entry->owner = child->birth;
	child->fork = entry;
	if (!fork_makes_process(fork))
		return join_process(pruning, fork->pid, child);
	TRY(begin_program(pruning, fork->pid, child, parent ? parent->process->program : NULL));
	if (!parent)
		return NULL;
	parent->process->forks++;
	return note_change(
		pruning, parent->process,
		(struct space_change){ .entry = entry,
				       .child_is_needed = &child->process->program->is_needed });
}

static struct error *place_comm(struct pruning *pruning, const struct comm_record *comm,
				struct history_entry *entry)
{
	struct history_thread *thread;

	TRY(get_thread(pruning, comm->pid, comm->tid, &thread));
	entry->owner = thread->name = TRY_ALLOC(new_node(pruning, thread->birth, NULL));
	thread->has_exited = false;
	return comm->is_exec ? begin_program(pruning, comm->pid, thread, NULL) : NULL;
}

static struct error *drop_repeat(struct pruning *pruning, uint64_t key, struct history_entry *entry)
{
	struct record_repeats *repeats = table_get(&pruning->repeats, key);

	if (!repeats) {
		repeats = TRY_ALLOC(arena_new(&pruning->arena, struct record_repeats));
		repeats->time = entry->time;
		return table_add(&pruning->repeats, key, repeats);
	}
	/* What is said twice at one time is meant so: see snapshot_module_gone(). */
	if (entry->time == repeats->time)
		return NULL;
	if (repeats->last)
		repeats->last->owner = &pruning->nobody;
	*repeats = (struct record_repeats){ entry, entry->time };
	return NULL;
}

static struct error *place_map(struct pruning *pruning, const struct record *record,
			       const struct mmap_record *mmap, struct history_entry *entry)
{
	const uint8_t *start = record->data + RECORD_HEADER_SIZE + 2 * sizeof(int32_t);
	uint64_t key = hash_bytes(start, (size_t)(strchr(mmap->path, '\0') - (const char *)start));
	/* The thread that made the map may have ended, and been forgotten. */
	struct history_process *process = table_get(&pruning->processes, (uint32_t)mmap->pid);
	struct history_thread *thread;

	if (cpu_mode_of(record->misc) != MODE_USER)
		return drop_repeat(pruning, hash_add(key, (uint32_t)mmap->pid), entry);
	if (!process) {
		TRY(get_thread(pruning, mmap->pid, mmap->tid, &thread));
		process = thread->process;
	}
	entry->owner = process->program;
	TRY(drop_repeat(pruning, hash_add(hash_pointer(key, entry->owner), process->forks), entry));

	/* The first map of a file's code stays: it announces a jitdump, or code that was moved. */
	key = hash_pointer(hash_string(mmap->path), entry->owner);
	if (mmap->protection & PROT_EXEC && !path_is_anonymous(mmap->path) &&
	    !table_get(&pruning->code_files, key))
		return table_add(&pruning->code_files, key, entry);
	return note_change(pruning, process,
			   (struct space_change){ .entry = entry, .mapping = mmap->mapping });
}

static struct error *place_thread_record(struct pruning *pruning, int32_t tid,
					 const struct record *record, struct history_entry *entry)
{
	struct history_thread *thread = table_get(&pruning->threads, (uint32_t)tid);

	entry->owner = thread ? thread->birth : &pruning->nobody;
	if (record->type != RECORD_EXIT)
		return drop_repeat(pruning, hash_pointer(0, entry->owner), entry);
	if (thread)
		thread->has_exited = record->time + AFTERLIFE < pruning->history->latest;
	return NULL;
}

static uint64_t key_of_range(uint64_t kind, struct runtime_addr start, uint64_t size)
{
	return hash_add(hash_add(hash_add(0, kind), start.value), size);
}

/* Gives the entry its owner. */
static struct error *place(struct pruning *pruning, const struct record *record,
			   struct history_entry *entry)
{
	struct mmap_record mmap;
	struct comm_record comm;
	struct task_record task;
	struct namespaces_record namespaces;
	struct cgroup_record cgroup;
	struct ksymbol_record ksymbol;
	struct text_poke_record poke;
	struct jit_record jit;
	uint32_t type = record->type;

	entry->owner = NULL;
	if ((type == RECORD_MMAP || type == RECORD_MMAP2) && record_decode_mmap(record, &mmap))
		return place_map(pruning, record, &mmap, entry);
	if (type == RECORD_COMM && record_decode_comm(record, &comm))
		return place_comm(pruning, &comm, entry);
	if (type == RECORD_FORK && record_decode_task(record, &task))
		return place_fork(pruning, &task, entry);
	if (type == RECORD_EXIT && record_decode_task(record, &task))
		return place_thread_record(pruning, task.tid, record, entry);
	if (type == RECORD_NAMESPACES && record_decode_namespaces(record, &namespaces))
		return place_thread_record(pruning, namespaces.tid, record, entry);
	if (type == RECORD_CGROUP && record_decode_cgroup(record, &cgroup))
		return drop_repeat(pruning, hash_add(hash_add(0, type), cgroup.id), entry);
	if (type == RECORD_KSYMBOL && record_decode_ksymbol(record, &ksymbol))
		return drop_repeat(pruning,
				   key_of_range(ksymbol.is_unregister, ksymbol.start, ksymbol.size),
				   entry);
	if (type == RECORD_TEXT_POKE && record_decode_text_poke(record, &poke))
		return drop_repeat(pruning, key_of_range(type, poke.address, poke.new_bytes.size),
				   entry);
	if (jit_record_decode(pruning->history->info, record, &jit)) {
		struct history_process *process = table_get(&pruning->processes, (uint32_t)jit.pid);

		entry->owner = process ? process->program : &pruning->nobody;
	}
	return NULL;
}

static void mark_node(struct history_node *node, struct history_node **to_visit)
{
	if (!node || node->is_needed)
		return;
	node->is_needed = true;
	node->next_to_visit = *to_visit;
	*to_visit = node;
}

/* No EXIT record comes if it was lost, or if the thread did not inherit the events. */
static bool has_vanished(const struct history *history, const struct history_thread *thread)
{
	struct history_entry *fork = thread->fork;

	if (fork && !fork->gone_by && thread->tid > 0 && kill(thread->tid, 0) && errno == ESRCH)
		fork->gone_by = event_clock_now(history->clock);
	return fork && fork->gone_by && fork->gone_by + AFTERLIFE < history->latest;
}

static void mark_what_lives(struct pruning *pruning)
{
	struct history_node *to_visit = NULL;
	struct history_thread *thread;

	table_for_each(thread, &pruning->threads) {
		if (thread->has_exited || thread->process->is_over ||
		    has_vanished(pruning->history, thread))
			continue;
		mark_node(thread->name, &to_visit);
		mark_node(thread->process->program, &to_visit);
		mark_node(thread->process->leader->name, &to_visit);
	}
	while (to_visit) {
		struct history_node *node = to_visit;

		to_visit = node->next_to_visit;
		mark_node(node->needs[0], &to_visit);
		mark_node(node->needs[1], &to_visit);
	}
}

static struct error *prune(struct history *history)
{
	AUTO(pruning_free) struct pruning pruning = { history };
	AUTO(text_free) struct text old = history->records;
	struct record record;
	size_t kept = 0;

	history->records = (struct text){ 0 };
	TRY(sort_by_key(history->entries.items, history->entries.count,
			sizeof(struct history_entry)));
	vec_for_each(entry, &history->entries) {
		record_identify(history->info, (const uint8_t *)old.data + entry->offset, &record);
		TRY(place(&pruning, &record, entry));
	}
	mark_what_lives(&pruning);
	for (struct history_process *each = pruning.latest_process; each; each = each->earlier)
		if (each->program->is_needed)
			TRY(stale_maps_find(history, each->pid, each->latest_change));
	vec_for_each(entry, &history->entries) {
		if (entry->is_stale || (entry->owner && !entry->owner->is_needed))
			continue;
		record = record_at((const uint8_t *)old.data + entry->offset);
		history->entries.items[kept++] =
			(struct history_entry){ entry->time, history->records.size,
						entry->gone_by };
		text_put(&history->records, record.data, record.size);
	}
	history->entries.count = kept;
	history->pruned_size = history->records.size;
	return text_error(&history->records);
}

uint64_t history_time_of(const struct recording_info *info, const struct record *record)
{
	struct jit_record jit;

	return record_is_from_tool(record) && jit_record_decode(info, record, &jit) ? jit.moment
										    : record->time;
}

static bool tells_of_machine(const struct record *record)
{
	switch (record->type) {
	case RECORD_MMAP:
	case RECORD_MMAP2:
	case RECORD_COMM:
	case RECORD_FORK:
	case RECORD_EXIT:
	case RECORD_NAMESPACES:
		/* All tasks outside our pid namespace have the pid 0, and nothing is known of them.
		 */
		return !record->time || load_u32(record->data + RECORD_HEADER_SIZE, 0);
	case RECORD_KSYMBOL:
	case RECORD_CGROUP:
	case RECORD_TEXT_POKE:
	case RECORD_HEADER_EVENT_TYPE:
		return true;
	default:
		return false;
	}
}

struct error *history_add(struct history *history, const struct record *record)
{
	history->latest = MAX(history->latest, record->time);
	if (likely(!tells_of_machine(record)))
		return NULL;

	size_t offset = history->records.size;

	text_put(&history->records, record->data, record->size);
	TRY(text_error(&history->records));
	TRY(vec_push(&history->entries,
		     (struct history_entry){ history_time_of(history->info, record), offset }));
	/* What is found gone stays until the next pruning, so a history that doubled would grow. */
	return offset > history->pruned_size / 2 * 3 + LEAST_GROWTH ? prune(history) : NULL;
}

struct error *history_recall(struct history *history, struct bytes *records)
{
	TRY(prune(history));
	*records = (struct bytes){ (const uint8_t *)history->records.data, history->records.size };
	return NULL;
}

void history_free(struct history *history)
{
	text_free(&history->records);
	vec_free(&history->entries);
}
