#include "profile/stack_tree.h"

#include "profile/drawn_stack.h"

enum {
	ROWS_AHEAD = 6
};

struct resolve_options stack_view_needs(struct recording_traits traits, bool with_lines,
					bool insists_on_inlines)
{
	return (struct resolve_options){
		.stacks = true,
		.broken_chains = BROKEN_CHAINS_TRIMMED,
		.merges_unknown = !with_lines,
		.merges_addresses = !with_lines,
		.lines = with_lines,
		.inlines = with_lines || insists_on_inlines || traits.has_stack_copies,
	};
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

void stack_tree_destroy(struct stack_tree *tree)
{
	vec_for_each(track, &tree->tracks)
		vec_free(&(*track)->timeline);
	labels_free(&tree->labels);
	vec_free(&tree->nodes);
	vec_free(&tree->tracks);
	vec_free(&tree->counts);
	vec_free(&tree->count_by_row);
	vec_free(&tree->frame_labels);
	table_free(&tree->node_table);
	table_free(&tree->track_table);
	arena_free(&tree->arena);
	free(tree);
}

struct error *stack_tree_child(struct stack_tree *tree, struct stack_node *parent,
			       const struct stack_label *label, struct stack_node **child)
{
	struct stack_node wanted = { .parent = parent, .label = label, .depth = parent->depth + 1 };
	uint64_t key = hash_pair(parent->index, label->index);

	if (!parent->first_child) {
		TRY(add_node(tree, wanted, child));
		parent->first_child = *child;
		return NULL;
	}
	*child = parent->first_child->label == label ? parent->first_child
						     : table_get(&tree->node_table, key);
	if (*child)
		return NULL;
	TRY(add_node(tree, wanted, child));
	return table_add(&tree->node_table, key, *child);
}

static struct error *descend_by_name(struct stack_tree *tree, const char *name,
				     enum label_kind kind, struct stack_node **node)
{
	const struct stack_label *label;

	TRY(label_for_name(&tree->labels, name, kind, &label));
	return stack_tree_child(tree, *node, label, node);
}

static struct error *find_track(struct stack_tree *tree, size_t recording,
				const struct profile_row *row, struct sample_track **found)
{
	const struct merged_event *event = merged_event_of(tree->merged, row);
	const struct thread_name *thread = row->context->thread;
	uint64_t hash = hash_pointer(event->index, thread);

	table_for_each_match(*found, &tree->track_table, hash)
		if ((*found)->thread == thread && (*found)->event == event)
			return NULL;

	struct sample_track track = {
		.event = event,
		.thread = thread,
		.recording = recording,
		.index = tree->tracks.count,
		.base = tree->nodes.items[0],
	};

	if (tree->options.thread_names)
		TRY(descend_by_name(tree, thread->comm, LABEL_THREAD, &track.base));
	*found = TRY_ALLOC(arena_copy(&tree->arena, &track, sizeof(track)));
	TRY(vec_push(&tree->tracks, *found));
	return table_add(&tree->track_table, hash, *found);
}

/* The kernel does not say that a call chain hit its depth limit, but that exact depth shows it. */
static bool fills_kernel_limit(const struct profile_row *row)
{
	size_t limit = row->context->event->attr.sample_max_stack ?: PERF_MAX_STACK_DEPTH,
	       physical = 0;

	if (row->stack->depth < limit)
		return false;
	for (size_t i = 0; i < row->stack->depth; i++)
		physical += row->stack->frames[i]->physical == row->stack->frames[i];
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
		[STACK_SWITCHED] = "[cut short: stack switch]",
		[STACK_NO_FRAME_POINTER] = "[cut short: no frame pointers]",
		[STACK_SIGNAL_STACK] = "[cut short: alternate signal stack]",
		[STACK_OUT_OF_REACH] = "[cut short: stack cannot be copied]",
		[STACK_NO_VECTOR_LENGTH] = "[cut short: no SVE vector length]",
		[STACK_IN_EXEC] = "[cut short: in execve]",
	};

	if (row->stack->end == STACK_RECORDED && fills_kernel_limit(row))
		return "[cut short: kernel's depth limit]";
	return marks[row->stack->end];
}

/* A wait ends in a box that says what kind it is, so that it is told from running the same code. */
static struct error *descend_by_state(struct stack_tree *tree, enum thread_state state,
				      struct stack_node **node)
{
	enum label_kind kind = state == THREAD_SLEEPING		 ? LABEL_SLEEPING
			       : state == THREAD_UNINTERRUPTIBLE ? LABEL_UNINTERRUPTIBLE
			       : state == THREAD_RUNNABLE	 ? LABEL_RUNNABLE
								 : LABEL_OTHER_WAIT;
	const struct stack_label **label = &tree->state_labels[state];

	if (!*label) {
		const char *name =
			state == THREAD_OFF_CPU ? label_kind_name(kind) : thread_state_name(state);

		TRY(label_for_name(&tree->labels,
				   TRY_ALLOC(arena_printf(&tree->arena, "[%s]", name)), kind,
				   label));
	}
	return stack_tree_child(tree, *node, *label, node);
}

static struct error *label_for_frame(struct stack_tree *tree, const struct frame *frame,
				     const struct stack_label **label)
{
	if (unlikely(!tree->frame_labels.items[frame->id]))
		TRY(label_for_function(&tree->labels, frame->function,
				       &tree->frame_labels.items[frame->id]));
	*label = tree->frame_labels.items[frame->id];
	return NULL;
}

static struct error *descend_by_stack(struct stack_tree *tree, const struct profile_row *row,
				      struct stack_node **node)
{
	struct drawn_stack stack = drawn_stack_of(row->stack);

	for (size_t i = stack.depth; i-- > 0;) {
		const struct stack_label *label;

		TRY(label_for_frame(tree, drawn_stack_frame(&stack, i), &label));
		if (label != (*node)->label || !tree->options.fold_unknown ||
		    label->kind != LABEL_UNKNOWN)
			TRY(stack_tree_child(tree, *node, label, node));
	}
	return NULL;
}

/* A stack that was added under the node `start` ended at the node `end`. */
struct added_stack {
	struct stack_node *start, *end;
};

/* Remembers where each stack ended, so threads that start at the same node walk it only once. */
struct added_stacks {
	VEC(struct added_stack) first; /* by stack id: the first walk of each stack */
	struct table others;	       /* the ends of later walks, by stack id and start node */
};

static void added_stacks_free(struct added_stacks *walks)
{
	vec_free(&walks->first);
	table_free(&walks->others);
}

static struct error *descend_once(struct stack_tree *tree, struct added_stacks *walks,
				  const struct profile_row *row, struct stack_node **node)
{
	struct added_stack *first = &walks->first.items[row->stack->id];
	struct stack_node *start = *node;
	uint64_t key = hash_pair(row->stack->id, start->index);

	*node = first->start == start ? first->end
		: first->start	      ? table_get(&walks->others, key)
				      : NULL;
	if (*node)
		return NULL;
	*node = start;
	TRY(descend_by_stack(tree, row, node));
	if (first->start)
		return table_add(&walks->others, key, *node);
	*first = (struct added_stack){ start, *node };
	return NULL;
}

/* Prefetches for the rows ahead: their stacks, and then the frames of stacks not yet walked. */
static void prefetch_rows(const struct profile_row *rows, const struct added_stack *walks)
{
	const struct row_stack *near = rows[ROWS_AHEAD].stack;

	prefetch(rows[3 * ROWS_AHEAD].stack);
	prefetch(rows[3 * ROWS_AHEAD].stack->frames + 2);
	prefetch(&walks[rows[2 * ROWS_AHEAD].stack->id]);
	for (size_t i = 0; !walks[near->id].start && i < near->depth; i++)
		prefetch(near->frames[i]);
}

static struct error *add_row(struct stack_tree *tree, struct added_stacks *walks, size_t recording,
			     size_t number)
{
	const struct profile *profile = tree->merged->profile;
	const struct profile_row *row = &profile->rows.items[number];
	const char *mark = tree->options.cut_marks ? cut_mark(row) : NULL;
	struct sample_track *track;

	if (number + 3 * ROWS_AHEAD < profile->rows.count)
		prefetch_rows(row, walks->first.items);
	TRY(find_track(tree, recording, row, &track));
	weight_add(&track->total, row->weight);

	struct stack_node *node = track->base;

	if (mark)
		TRY(descend_by_name(tree, mark, LABEL_CUT, &node));
	TRY(descend_once(tree, walks, row, &node));
	if (thread_state_is_wait(row->context->state))
		TRY(descend_by_state(tree, row->context->state, &node));
	if (!profile->times.count)
		return vec_push(&tree->counts, (struct stack_count){ track, node, row->weight });
	return vec_push(&track->timeline,
			(struct timed_sample){ profile->times.items[number], row->weight.period,
					       node, row->context->labels });
}

static struct error *add_rows(struct stack_tree *tree)
{
	const struct merged_profile *merged = tree->merged;
	const struct profile *profile = merged->profile;
	AUTO(added_stacks_free) struct added_stacks walks = { 0 };

	TRY(vec_reserve(&tree->counts, profile->rows.count - profile->times.count));
	TRY(vec_resize(&tree->frame_labels, profile->frame_count));
	TRY(vec_resize(&walks.first, profile->store.stacks.count));
	for (size_t i = 0; i < merged->recordings.count; i++) {
		const struct merged_recording *recording = &merged->recordings.items[i];

		for (size_t number = recording->first_row; number < recording->end_row; number++)
			TRY(add_row(tree, &walks, i, number));
	}
	return NULL;
}

struct error *stack_tree_create(const struct merged_profile *merged,
				struct stack_tree_options options, struct stack_tree **created)
{
	AUTO(stack_tree_destroyp) struct stack_tree *tree = TRY_ALLOC(calloc(1, sizeof(*tree)));
	bool is_of_several = merged->recordings.count > 1;
	struct stack_node *root;

	tree->merged = merged;
	tree->options = options;
	tree->labels = (struct stack_labels){
		.match = options.by_name ? MATCH_NAME
			 : is_of_several ? MATCH_SYMBOL
					 : MATCH_FUNCTION,
		.builds = is_of_several ? NULL : &merged->profile->builds,
		.unnamed_builds = &merged->unnamed_builds,
	};
	TRY(add_node(tree, (struct stack_node){ 0 }, &root));
	TRY(add_rows(tree));
	*created = TAKE(tree);
	return NULL;
}

struct error *stack_path_to(struct stack_path *path, const struct stack_node *node)
{
	TRY(vec_resize(&path->nodes, node->depth));
	for (; node->parent; node = node->parent)
		path->nodes.items[node->depth - 1] = node;
	return NULL;
}
