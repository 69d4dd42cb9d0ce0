#include "profile/stack_paths.h"

#include "profile/drawn_stack.h"

enum {
	PATH_ROWS_AHEAD = 8
};

struct path_maker {
	struct stack_paths *paths;
	const struct profile *profile;
	struct stack_path_options options;
	VEC(uint32_t) first_rows; /* by stack id, counted from 1 */
	VEC(uint32_t) drawn_ids;  /* of the current stack */
	struct table tracks;
	const struct stack_label *marks[STACK_END_COUNT], *states[THREAD_IDLE];
};

static void maker_free(struct path_maker *maker)
{
	vec_free(&maker->first_rows);
	vec_free(&maker->drawn_ids);
	table_free(&maker->tracks);
}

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

static struct error *find_track(struct path_maker *maker, size_t recording,
				const struct profile_row *row, struct sample_track **found)
{
	struct stack_paths *paths = maker->paths;
	const struct merged_event *event = merged_event_of(paths->merged, row);
	const struct thread_name *thread = row->context->thread;
	uint64_t hash = hash_pointer(event->index, thread);
	const struct stack_label *label = NULL;

	table_for_each_match(*found, &maker->tracks, hash)
		if ((*found)->thread == thread && (*found)->event == event)
			return NULL;
	if (maker->options.thread_names)
		TRY(label_for_name(&paths->labels, thread->comm, LABEL_THREAD, &label));
	*found = TRY_ALLOC(arena_new(&paths->arena, struct sample_track));
	**found = (struct sample_track){ event, thread, recording, paths->tracks.count,
					 .label = label ? label->index : NO_LABEL };
	TRY(vec_push(&paths->tracks, *found));
	return table_add(&maker->tracks, hash, *found);
}

/* The kernel does not say that a call chain hit its depth limit, but that exact depth shows it. */
static bool fills_kernel_limit(const struct profile *profile, const struct profile_row *row)
{
	size_t limit = row->context->event->attr.sample_max_stack ?: PERF_MAX_STACK_DEPTH,
	       physical = 0;

	if (row->stack->depth < limit)
		return false;
	for (size_t i = 0; i < row->stack->depth; i++) {
		const struct frame *frame = stack_frame(profile, row->stack, i);

		physical += frame->physical == frame;
	}
	return physical == limit;
}

static struct error *add_cut_mark(struct path_maker *maker, const struct profile_row *row,
				  struct stack_path *path)
{
	static const char *const marks[STACK_END_COUNT] = {
		[STACK_RECORDED] = "[cut short: kernel's depth limit]",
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
	enum stack_end end = row->stack->end;
	const struct stack_label **label = &maker->marks[end];

	if (end == STACK_RECORDED ? !fills_kernel_limit(maker->profile, row) : !marks[end])
		return NULL;
	if (!*label)
		TRY(label_for_name(&maker->paths->labels, marks[end], LABEL_CUT, label));
	path->outer[path_outer_count(path)] = (*label)->index;
	return NULL;
}

/* A wait ends in a box that says what kind it is, so that it is told from running the same code. */
static struct error *add_state(struct path_maker *maker, enum thread_state state,
			       struct stack_path *path)
{
	enum label_kind kind = state == THREAD_SLEEPING		 ? LABEL_SLEEPING
			       : state == THREAD_UNINTERRUPTIBLE ? LABEL_UNINTERRUPTIBLE
			       : state == THREAD_RUNNABLE	 ? LABEL_RUNNABLE
								 : LABEL_OTHER_WAIT;
	const struct stack_label **label = &maker->states[state];
	struct stack_paths *paths = maker->paths;

	if (!*label) {
		const char *name =
			state == THREAD_OFF_CPU ? label_kind_name(kind) : thread_state_name(state);

		TRY(label_for_name(&paths->labels,
				   TRY_ALLOC(arena_printf(&paths->arena, "[%s]", name)), kind,
				   label));
	}
	path->tip = (*label)->index;
	return NULL;
}

static struct error *label_frame(struct path_maker *maker, uint32_t id)
{
	const struct stack_label *label;

	TRY(label_for_function(&maker->paths->labels,
			       maker->profile->frames.list.items[id]->function, &label));
	maker->paths->frame_labels.items[id] = label->index + 1;
	return NULL;
}

static bool is_folded(const struct path_maker *maker, uint32_t label, uint32_t outer_label)
{
	return unlikely(label == outer_label) && maker->options.fold_unknown &&
	       maker->paths->labels.list.items[label - 1]->kind == LABEL_UNKNOWN;
}

/* Labels the frames. The path shares the stack's own, unless it has more of them or fewer. */
static struct error *add_frames(struct path_maker *maker, const struct row_stack *recorded,
				struct stack_path *path)
{
	struct drawn_stack stack = drawn_stack_of(maker->profile, recorded);
	const uint32_t *labels = maker->paths->frame_labels.items;

	TRY(vec_reserve(&maker->drawn_ids, stack.depth));

	uint32_t *end = maker->drawn_ids.items + stack.depth, *first = end, outer_label = 0;

	for (size_t i = stack.depth; i-- > 0;) {
		uint32_t id = drawn_stack_frame_id(&stack, i);

		if (unlikely(!labels[id]))
			TRY(label_frame(maker, id));
		if (!is_folded(maker, labels[id], outer_label))
			*--first = id;
		outer_label = labels[id];
	}
	path->depth = (uint32_t)(end - first);
	path->frame_ids = recorded->frame_ids;
	if (stack.added || path->depth != stack.depth)
		path->frame_ids = TRY_ALLOC(
			arena_copy(&maker->paths->arena, first, path->depth * sizeof(*first)));
	return NULL;
}

static struct error *add_row(struct path_maker *maker, size_t recording,
			     const struct profile_row *row)
{
	struct stack_paths *paths = maker->paths;
	struct sample_track **track = &paths->tracks_by_context.items[row->context->id];
	uint32_t *first_row = &maker->first_rows.items[row->stack->id];
	struct stack_path *path = &paths->by_row.items[paths->by_row.count++];

	if (!*track)
		TRY(find_track(maker, recording, row, track));
	weight_add(&(*track)->total, row->weight);
	*path = (struct stack_path){ .outer = { (*track)->label, NO_LABEL }, .tip = NO_LABEL };
	if (maker->options.cut_marks)
		TRY(add_cut_mark(maker, row, path));
	if (*first_row) {
		path->frame_ids = paths->by_row.items[*first_row - 1].frame_ids;
		path->depth = paths->by_row.items[*first_row - 1].depth;
	} else {
		*first_row = (uint32_t)paths->by_row.count;
		TRY(add_frames(maker, row->stack, path));
	}
	return thread_state_is_wait(row->context->state)
		       ? add_state(maker, row->context->state, path)
		       : NULL;
}

static struct error *add_rows(struct path_maker *maker, size_t recording)
{
	const struct merged_recording *own = &maker->paths->merged->recordings.items[recording];
	const struct profile_row *rows = maker->profile->rows.items;

	for (size_t i = own->first_row; i < own->end_row; i++) {
		if (i + 2 * PATH_ROWS_AHEAD < own->end_row) {
			prefetch(rows[i + 2 * PATH_ROWS_AHEAD].stack);
			prefetch((const char *)rows[i + 2 * PATH_ROWS_AHEAD].stack + CACHE_LINE);
			prefetch(&maker->first_rows.items[rows[i + PATH_ROWS_AHEAD].stack->id]);
		}
		TRY(add_row(maker, recording, &rows[i]));
	}
	return NULL;
}

struct error *stack_paths_make(const struct merged_profile *merged,
			       struct stack_path_options options, struct stack_paths *paths)
{
	const struct profile *profile = merged->profile;
	bool is_of_several = merged->recordings.count > 1;
	AUTO(maker_free) struct path_maker maker = { paths, profile, options };

	*paths = (struct stack_paths){ merged, profile->pool };
	paths->labels = (struct stack_labels){
		.match = options.by_name ? MATCH_NAME
			 : is_of_several ? MATCH_SYMBOL
					 : MATCH_FUNCTION,
		.builds = is_of_several ? NULL : &profile->builds,
		.unnamed_builds = &merged->unnamed_builds,
	};
	if (profile->rows.count >= UINT32_MAX)
		return error_new(ERROR_LIMIT, "too many distinct samples");
	TRY(vec_reserve(&paths->by_row, profile->rows.count));
	TRY(vec_resize(&paths->tracks_by_context, profile->store.contexts.count));
	TRY(vec_resize(&paths->frame_labels, profile->frames.list.count));
	TRY(vec_resize(&maker.first_rows, stack_set_id_limit(&profile->store.stacks)));
	for (size_t recording = 0; recording < merged->recordings.count; recording++)
		TRY(add_rows(&maker, recording));
	return NULL;
}

void stack_paths_free(struct stack_paths *paths)
{
	labels_free(&paths->labels);
	vec_free(&paths->tracks);
	vec_free(&paths->by_row);
	vec_free(&paths->tracks_by_context);
	vec_free(&paths->frame_labels);
	arena_free(&paths->arena);
}

size_t paths_common_length(const struct stack_paths *paths, const struct stack_path *a,
			   const struct stack_path *b)
{
	size_t most = MIN(path_length(a), path_length(b)), same = 0;

	while (same < most && path_step(paths, a, same) == path_step(paths, b, same))
		same++;
	return same;
}
