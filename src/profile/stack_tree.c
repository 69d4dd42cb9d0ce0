#include "profile/stack_tree.h"

#include "profile/row_stack.h"

#define PREFETCH_DISTANCE ((size_t)8)

static uint64_t pair_key(size_t high, uint32_t low)
{
	return hash_add(0, (uint64_t)high << 32 | low); /* which loses nothing */
}

static struct error *add_node(struct stack_tree *tree, struct stack_node node,
			      struct stack_node **added)
{
	if (tree->nodes.count == UINT32_MAX)
		return error_new(ERROR_LIMIT, "too many distinct stacks");
	node.index = (uint32_t)tree->nodes.count;
	*added = TRY_ALLOC(arena_copy(&tree->arena, &node, sizeof(node)));
	return vec_push(&tree->nodes, *added);
}

struct error *stack_tree_create(const struct stack_tree_options *options, struct stack_tree **tree)
{
	AUTO(stack_tree_destroyp) struct stack_tree *created = TRY_ALLOC(calloc(1, sizeof(**tree)));
	struct stack_node *root;

	created->options = *options;
	created->labels.match = options->match;
	TRY(add_node(created, (struct stack_node){ 0 }, &root));
	*tree = TAKE(created);
	return NULL;
}

void stack_tree_destroy(struct stack_tree *tree)
{
	vec_for_each(track, &tree->tracks)
		vec_free(&(*track)->timeline);
	labels_free(&tree->labels);
	event_set_free(&tree->events);
	vec_free(&tree->recordings);
	vec_free(&tree->nodes);
	vec_free(&tree->tracks);
	vec_free(&tree->counts);
	table_free(&tree->node_table);
	table_free(&tree->track_table);
	table_free(&tree->count_table);
	arena_free(&tree->arena);
	free(tree);
}

static struct error *look_up_child(struct stack_tree *tree, const struct stack_node *parent,
				   const struct label *label, struct stack_node **child)
{
	uint64_t key = pair_key(parent->index, label->index);

	*child = table_get(&tree->node_table, key);
	if (*child)
		return NULL;
	TRY(add_node(
		tree,
		(struct stack_node){ .parent = parent, .label = label, .depth = parent->depth + 1 },
		child));
	return table_add(&tree->node_table, key, *child);
}

struct error *stack_tree_child(struct stack_tree *tree, struct stack_node *parent,
			       const struct label *label, struct stack_node **child)
{
	if (parent->recent_label != label) {
		TRY(look_up_child(tree, parent, label, &parent->recent_child));
		parent->recent_label = label;
	}
	*child = parent->recent_child;
	return NULL;
}

struct error *stack_tree_count(struct stack_tree *tree, struct stack_count count)
{
	uint64_t key = pair_key(count.track->index, count.node->index);
	struct stack_count *known = count.node->recent_count;

	if (known && known->track != count.track)
		known = table_get(&tree->count_table, key);
	if (known) {
		weight_add(&known->weight, count.weight);
	} else {
		known = TRY_ALLOC(arena_copy(&tree->arena, &count, sizeof(count)));
		TRY(vec_push(&tree->counts, known));
		TRY(table_add(&tree->count_table, key, known));
	}
	count.node->recent_count = known;
	return NULL;
}

static struct error *descend_by_name(struct stack_tree *tree, const char *name,
				     enum label_kind kind, struct stack_node **node)
{
	const struct label *label;

	TRY(label_for_name(&tree->labels, name, kind, &label));
	return stack_tree_child(tree, *node, label, node);
}

static struct error *find_track(struct stack_tree *tree, const struct thread_name *thread,
				const struct merged_event *event, struct track **found)
{
	uint64_t hash = hash_pointer(event->index, thread);

	table_for_each_match(*found, &tree->track_table, hash)
		if ((*found)->thread == thread && (*found)->event == event)
			return NULL;

	struct track track = {
		.event = event,
		.thread = thread,
		.recording = tree->recordings.count - 1,
		.index = tree->tracks.count,
		.base = tree->nodes.items[0],
	};

	if (tree->options.thread_names)
		TRY(descend_by_name(tree, thread->comm, LABEL_THREAD, &track.base));
	*found = TRY_ALLOC(arena_copy(&tree->arena, &track, sizeof(track)));
	TRY(vec_push(&tree->tracks, *found));
	return table_add(&tree->track_table, hash, *found);
}

/* The kernel does not say that it stopped at its limit, but a stack of just that depth shows it. */
static bool fills_kernel_limit(const struct profile_row *row)
{
	size_t limit = row->event->attr.sample_max_stack ?: PERF_MAX_STACK_DEPTH, physical = 0;

	if (row->depth < limit)
		return false;
	for (size_t i = 0; i < row->depth; i++)
		physical += row->stack[i]->physical == row->stack[i];
	return physical == limit;
}

static const char *cut_mark(const struct profile_row *row)
{
	static const char *const marks[STACK_END_COUNT] = {
		[STACK_MAX_DEPTH] = "[cut short: --max-stack]",
		[STACK_COPY_RAN_OUT] = "[cut short: stack copy ran out]",
		[STACK_NO_UNWIND_DATA] = "[cut short: no unwind data]",
		[STACK_NO_FILE] = "[cut short: no file]",
		[STACK_BAD_FRAME] = "[cut short: bad frame]",
	};

	if (row->stack_end == STACK_RECORDED && fills_kernel_limit(row))
		return "[cut short: kernel's depth limit]";
	return marks[row->stack_end];
}

/* Counts a row of the latest recording towards its event and track, and finds its node. */
static struct error *place_row(struct stack_tree *tree, const struct profile_row *row,
			       struct track **track, struct stack_node **node)
{
	const struct recording_info *info = session_info(*vec_last(&tree->recordings));
	const char *mark = tree->options.cut_marks ? cut_mark(row) : NULL;
	struct row_stack stack = row_stack_of(row);
	const struct merged_event *event;

	TRY(event_set_count(&tree->events, info, row->event, row->weight, &event));
	TRY(find_track(tree, row->thread, event, track));
	weight_add(&(*track)->total, row->weight);

	*node = (*track)->base;
	if (mark)
		TRY(descend_by_name(tree, mark, LABEL_CUT, node));
	for (size_t i = stack.depth; i-- > 0;) {
		const struct label *label;

		TRY(label_for_function(&tree->labels, row_stack_frame(&stack, i)->function,
				       &label));
		if (!tree->options.fold_unknown || label->kind != LABEL_UNKNOWN ||
		    label != (*node)->label)
			TRY(stack_tree_child(tree, *node, label, node));
	}
	return NULL;
}

/* Rows, and the frames that they point at, lie all over memory. */
static void prefetch_rows(const struct profile *profile, size_t next)
{
	if (next + 2 * PREFETCH_DISTANCE >= profile->rows.count)
		return;

	const struct profile_row *near = profile->rows.items[next + PREFETCH_DISTANCE];
	const struct profile_row *far = profile->rows.items[next + 2 * PREFETCH_DISTANCE];

	prefetch(far);
	prefetch(far->stack);
	for (size_t i = 0; i < MIN(near->depth, PREFETCH_DISTANCE); i++)
		prefetch(near->stack[i]);
}

struct error *stack_tree_add_profile(struct stack_tree *tree, const struct profile *profile)
{
	TRY(vec_push(&tree->recordings, profile->session));
	vec_for_each(row, &profile->rows) {
		struct stack_node *node;
		struct track *track;

		prefetch_rows(profile, (size_t)(row - profile->rows.items));
		TRY(place_row(tree, *row, &track, &node));
		TRY(stack_tree_count(tree, (struct stack_count){ track, node, (*row)->weight }));
	}
	return NULL;
}

struct timeline_consumer {
	struct consumer consumer;
	struct stack_tree *tree;
	VEC(uint8_t) row; /* the sample at hand, as a profile_row */
};

static struct error *add_timed_sample(struct consumer *consumer, UNUSED const struct worker *worker,
				      const struct resolved_sample *sample)
{
	struct timeline_consumer *self = container_of(consumer, struct timeline_consumer, consumer);
	struct stack_node *node;
	struct profile_row *row;
	struct track *track;

	TRY(vec_reserve(&self->row, sizeof(*row) + sample->depth * sizeof(row->stack[0])));
	row = (void *)self->row.items;
	*row = (struct profile_row){
		.weight = { .samples = 1, .period = sample->period },
		.event = sample->event,
		.thread = sample->thread,
		.leaf = sample->leaf,
		.stack_end = (uint8_t)sample->stack_end,
		.depth = sample->depth,
	};
	for (size_t i = 0; i < sample->depth; i++)
		row->stack[i] = sample->stack[i].frame;
	TRY(place_row(self->tree, row, &track, &node));
	return vec_push(&track->timeline,
			(struct timed_sample){ sample->sample->time, sample->period, node });
}

struct error *stack_tree_add_timeline(struct stack_tree *tree, struct session *session)
{
	struct timeline_consumer self = { { .sample = add_timed_sample, .order = IN_SERIES },
					  tree };

	TRY(vec_push(&tree->recordings, session));

	struct error *error = session_run(session, &self.consumer);

	vec_free(&self.row);
	return error;
}

struct error *stack_path_to(struct stack_path *path, const struct stack_node *node)
{
	TRY(vec_resize(&path->nodes, node->depth));
	for (; node->parent; node = node->parent)
		path->nodes.items[node->depth - 1] = node;
	return NULL;
}

struct error *process_name(struct session *session, const struct thread_name *thread,
			   const char **name)
{
	struct scene *scene;

	*name = thread->comm;
	if (thread->tid == thread->pid)
		return NULL;
	TRY(machine_scene(session_machine(session), thread->pid, thread->pid, &scene));
	*name = scene->thread->comm;
	return NULL;
}
