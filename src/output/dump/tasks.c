#include "output/dump/tasks.h"

#include "base/arena.h"
#include "base/sort.h"
#include "base/table.h"
#include "recording/sample_id.h"

enum {
	DEEPEST_LEVEL = 100 /* a task below it is shown as a root */
};

struct listed_task {
	int32_t pid, tid, parent_tid;
	const char *comm; /* NULL if no record names it */
	bool was_forked;
	struct listed_task *parent, *first_child, *next_sibling;
};

struct task_by_tid {
	uint64_t tid;
	struct listed_task *task;
};

struct task_tree {
	struct table current; /* by tid */
	VEC(struct task_by_tid) all;
	struct arena arena;
};

static void task_tree_free(struct task_tree *tree)
{
	table_free(&tree->current);
	vec_free(&tree->all);
	arena_free(&tree->arena);
}

static struct error *get_task(struct task_tree *tree, int32_t pid, int32_t tid,
			      struct listed_task **task)
{
	*task = table_get(&tree->current, (uint32_t)tid);
	if (*task)
		return NULL;
	*task = TRY_ALLOC(arena_new(&tree->arena, struct listed_task));
	**task = (struct listed_task){ pid, tid, -1, tid ? NULL : "swapper" };
	TRY(vec_push(&tree->all, (struct task_by_tid){ (uint32_t)tid, *task }));
	return table_add(&tree->current, (uint32_t)tid, *task);
}

static struct error *add_fork(struct task_tree *tree, const struct task_record *fork, bool is_timed)
{
	struct listed_task *child = table_get(&tree->current, (uint32_t)fork->tid), *parent;

	/* A fork that was made up for a running task may follow those of its children. */
	if (child && (is_timed || child->was_forked))
		table_remove(&tree->current, (uint32_t)fork->tid, child);
	TRY(get_task(tree, fork->pid, fork->tid, &child));
	child->was_forked = true;
	child->pid = fork->pid;
	child->parent_tid = fork->parent_tid;
	if (fork->parent_tid <= 0)
		return NULL;
	TRY(get_task(tree, fork->parent_pid, fork->parent_tid, &parent));
	child->parent = parent;
	child->comm = child->comm ?: parent->comm;
	return NULL;
}

static struct error *add_record(struct task_tree *tree, const struct record *record)
{
	struct sample_id ids = record_sample_id(record);
	struct listed_task *task;
	struct comm_record comm;
	struct task_record fork;

	if (record->type == RECORD_FORK && record_decode_task(record, &fork))
		return add_fork(tree, &fork, record->time);
	if (record->type == RECORD_SAMPLE && ids.tid != -1)
		return get_task(tree, ids.pid, ids.tid, &task);
	if (record->type != RECORD_COMM || !record_decode_comm(record, &comm))
		return NULL;
	TRY(get_task(tree, comm.pid, comm.tid, &task));
	task->comm = TRY_ALLOC(arena_strdup(&tree->arena, comm.name));
	return NULL;
}

/* This also breaks any circle of parents that a recording claims. */
static bool is_too_deep(const struct listed_task *task)
{
	for (size_t level = 0; task && level < DEEPEST_LEVEL; level++)
		task = task->parent;
	return task;
}

/* Links the children of each task in the order of their tids, and returns the first root. */
static struct listed_task *link_tasks(struct task_tree *tree)
{
	struct listed_task *roots = NULL;

	for (size_t i = tree->all.count; i--;) {
		struct listed_task *task = tree->all.items[i].task;

		if (is_too_deep(task))
			task->parent = NULL;

		struct listed_task **first = task->parent ? &task->parent->first_child : &roots;

		task->next_sibling = *first;
		*first = task;
	}
	return roots;
}

static struct error *print_siblings(const struct listed_task *task, int level, struct text *text,
				    struct sink *sink)
{
	for (; task; task = task->next_sibling) {
		text_printf(text, "  %8d %8d %8d |%*s", task->pid, task->tid, task->parent_tid,
			    task->tid ? level : 0, "");
		if (task->comm)
			text_put_safe(text, task->comm);
		else
			text_printf(text, ":%d", task->tid);
		text_put_char(text, '\n');
		TRY(text_flush_if_full(text, sink));
		TRY(print_siblings(task->first_child, level + 1, text, sink));
	}
	return NULL;
}

struct error *tasks_print(struct record_source *source, struct sink *sink)
{
	AUTO(task_tree_free) struct task_tree tree = { 0 };
	AUTO(text_free) struct text text = { 0 };
	struct listed_task *idle;

	TRY(get_task(&tree, 0, 0, &idle));
	for (struct record record;;) {
		TRY(source->next(source, &record));
		if (!record.data)
			break;
		TRY(add_record(&tree, &record));
	}
	TRY(sort_by_key(tree.all.items, tree.all.count, sizeof(*tree.all.items)));
	text_printf(&text, "# %8s %8s %8s  %s\n", "pid", "tid", "ppid", "comm");
	TRY(print_siblings(link_tasks(&tree), 1, &text, sink));
	return text_flush(&text, sink);
}
