#include "profile/stack_tree.h"

#include "profile/drawn_stack.h"

enum {
	FETCH_DISTANCE = 6
};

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
	created->events.wanted = options->event;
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
	vec_free(&tree->frame_labels);
	table_free(&tree->node_table);
	table_free(&tree->track_table);
	arena_free(&tree->arena);
	free(tree);
}

struct error *stack_tree_child(struct stack_tree *tree, struct stack_node *parent,
			       const struct label *label, struct stack_node **child)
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
	};

	if (row->stack->end == STACK_RECORDED && fills_kernel_limit(row))
		return "[cut short: kernel's depth limit]";
	return marks[row->stack->end];
}

/* Counts a row of the latest recording towards its event and track, and finds where it starts. */
static struct error *begin_row(struct stack_tree *tree, const struct profile_row *row,
			       struct track **track, struct stack_node **node)
{
	const struct recording_info *info = session_info(*vec_last(&tree->recordings));
	const char *mark = tree->options.cut_marks ? cut_mark(row) : NULL;
	const struct merged_event *event;

	TRY(event_set_count(&tree->events, info, row->context->event, row->weight, &event));
	TRY(find_track(tree, row->context->thread, event, track));
	weight_add(&(*track)->total, row->weight);
	*node = (*track)->base;
	return mark ? descend_by_name(tree, mark, LABEL_CUT, node) : NULL;
}

static struct error *label_for_frame(struct stack_tree *tree, const struct frame *frame,
				     const struct label **label)
{
	if (unlikely(frame->id >= tree->frame_labels.count))
		TRY(vec_resize(&tree->frame_labels, frame->id + 1));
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
		const struct label *label;

		TRY(label_for_frame(tree, drawn_stack_frame(&stack, i), &label));
		if (label != (*node)->label || !tree->options.fold_unknown ||
		    label->kind != LABEL_UNKNOWN)
			TRY(stack_tree_child(tree, *node, label, node));
	}
	return NULL;
}

static struct error *begin_recording(struct stack_tree *tree, struct session *session)
{
	tree->frame_labels.count = 0;
	return vec_push(&tree->recordings, session);
}

/* Where a stack of a profile first started, and where that led. */
struct descent {
	struct stack_node *start, *end;
};

/* So that the threads which share a name, and so a start, descend by each stack once. */
struct descents {
	VEC(struct descent) first; /* by the stack's id */
	struct table others;	   /* to the end, by that and the start */
};

static void descents_free(struct descents *descents)
{
	vec_free(&descents->first);
	table_free(&descents->others);
}

static struct error *descend_once(struct stack_tree *tree, struct descents *descents,
				  const struct profile_row *row, struct stack_node **node)
{
	struct descent *first = &descents->first.items[row->stack->id];
	struct stack_node *start = *node;
	uint64_t key = hash_pair(row->stack->id, start->index);

	*node = first->start == start ? first->end
		: first->start	      ? table_get(&descents->others, key)
				      : NULL;
	if (*node)
		return NULL;
	*node = start;
	TRY(descend_by_stack(tree, row, node));
	if (first->start)
		return table_add(&descents->others, key, *node);
	*first = (struct descent){ start, *node };
	return NULL;
}

/* A row leads to its stack, and that to its frames if it is new. */
static void prefetch_rows(const struct profile_row *rows, const struct descent *descents)
{
	const struct row_stack *near = rows[FETCH_DISTANCE].stack;

	prefetch(rows[3 * FETCH_DISTANCE].stack);
	prefetch(rows[3 * FETCH_DISTANCE].stack->frames + 2);
	prefetch(&descents[rows[2 * FETCH_DISTANCE].stack->id]);
	for (size_t i = 0; !descents[near->id].start && i < near->depth; i++)
		prefetch(near->frames[i]);
}

struct error *stack_tree_add_profile(struct stack_tree *tree, const struct profile *profile)
{
	AUTO(descents_free) struct descents descents = { 0 };

	TRY(begin_recording(tree, profile->session));
	if (tree->options.tags_builds || tree->options.match == MATCH_FUNCTION)
		tree->labels.builds = &profile->builds;
	TRY(vec_reserve(&tree->counts, profile->rows.count));
	TRY(vec_resize(&descents.first, profile->store.stacks.count));
	vec_for_each(row, &profile->rows) {
		struct stack_count count = { .weight = row->weight };
		struct track *track;

		if (vec_last(&profile->rows) - row >= 3 * FETCH_DISTANCE)
			prefetch_rows(row, descents.first.items);
		TRY(begin_row(tree, row, &track, &count.node));
		TRY(descend_once(tree, &descents, row, &count.node));
		count.track = track;
		TRY(vec_push(&tree->counts, count));
	}
	tree->labels.builds = NULL;
	return NULL;
}

struct timeline_consumer {
	struct consumer consumer;
	struct stack_tree *tree;
	VEC(uint8_t) stack; /* the sample at hand's, as a row_stack */
};

static struct error *add_timed_sample(struct consumer *consumer, UNUSED const struct worker *worker,
				      const struct resolved_sample *sample)
{
	struct timeline_consumer *self = container_of(consumer, struct timeline_consumer, consumer);
	struct stack_node *node;
	struct track *track;

	TRY(vec_reserve(&self->stack, sizeof(struct row_stack) + sample->depth * sizeof(void *)));

	struct row_stack *stack = (void *)self->stack.items;
	struct row_context context = { sample->event, sample->thread };
	struct profile_row row = { { .samples = 1, .period = sample->period }, &context, stack };

	row_stack_set_head(stack, sample);
	for (size_t i = 0; i < stack->depth; i++)
		stack->frames[i] = sample->stack[i].frame;
	TRY(begin_row(self->tree, &row, &track, &node));
	TRY(descend_by_stack(self->tree, &row, &node));
	return vec_push(&track->timeline,
			(struct timed_sample){ sample->sample->time, sample->period, node });
}

static struct error *tag_builds(struct stack_tree *tree, struct session *session)
{
	AUTO(builds_free) struct builds builds = { 0 };

	TRY(builds_compare(&builds, session));
	return builds.has_tags ? labels_tag_builds(&tree->labels, &builds) : NULL;
}

struct error *stack_tree_add_timeline(struct stack_tree *tree, struct session *session)
{
	struct timeline_consumer self = { { .sample = add_timed_sample, .order = IN_SERIES },
					  tree };

	TRY(begin_recording(tree, session));

	struct error *error = session_run(session, &self.consumer);

	vec_free(&self.stack);
	TRY(error);
	return tree->options.match == MATCH_FUNCTION ? tag_builds(tree, session) : NULL;
}

struct error *stack_path_to(struct stack_path *path, const struct stack_node *node)
{
	TRY(vec_resize(&path->nodes, node->depth));
	for (; node->parent; node = node->parent)
		path->nodes.items[node->depth - 1] = node;
	return NULL;
}
