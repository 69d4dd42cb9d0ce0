/*
 * The rows of a merged profile as paths of labels, from the outermost call inwards: what flame
 * graphs and most exports are drawn from. A path reads its labels from the row's own stack, so it
 * takes no room for them. Labels and tracks are numbered in the order of first use, and nothing
 * depends on the number of jobs. The paths borrow from the profile.
 */
#pragma once

#include "base/parallel_sort.h"
#include "profile/label.h"
#include "profile/merged.h"
#include "recording/traits.h"

#define NO_LABEL UINT32_MAX

/* A track holds the samples of one event in one thread. */
struct sample_track {
	const struct merged_event *event;
	const struct thread_name *thread;
	size_t recording, index;
	struct weight total;
	uint32_t label; /* of its thread, or NO_LABEL */
};

/* Its labels are those of `outer`, of its frames and of `tip`, as far as it has them. */
struct stack_path {
	const uint32_t *frame_ids; /* innermost first; there is at least one */
	uint32_t depth;
	uint32_t outer[2]; /* the thread, and the mark of a cut stack; the first is filled first */
	uint32_t tip;	   /* the state of a wait */
};

struct stack_path_options {
	bool by_name; /* match functions by name alone, not as closely as the recordings allow */
	bool thread_names; /* each stack starts with its thread's comm */
	bool cut_marks;	   /* a stack that was cut short gets an outermost frame that says why */
	bool fold_unknown; /* consecutive addresses outside any map become one frame */
};

/* A zeroed struct is empty. */
struct stack_paths {
	const struct merged_profile *merged;
	struct pool *pool;
	struct stack_labels labels;
	VEC(struct sample_track *) tracks;
	VEC(struct stack_path) by_row;

	VEC(struct sample_track *) tracks_by_context;
	VEC(uint32_t) frame_labels; /* by frame id, counted from 1 */
	struct arena arena;
};

/*
 * What a flame graph or an export needs resolved. Inlined calls cost a reading of the DWARF, so by
 * default they come only with lines, or for recordings that were made to be unwound.
 */
struct resolve_options stack_view_needs(struct recording_traits traits, bool with_lines,
					bool insists_on_inlines);

/* Free `paths` even after a failure. */
MUST_CHECK struct error *stack_paths_make(const struct merged_profile *merged,
					  struct stack_path_options options,
					  struct stack_paths *paths);
void stack_paths_free(struct stack_paths *paths);

static inline size_t path_outer_count(const struct stack_path *path)
{
	return (size_t)(path->outer[0] != NO_LABEL) + (path->outer[1] != NO_LABEL);
}

static inline size_t path_length(const struct stack_path *path)
{
	return path_outer_count(path) + path->depth + (path->tip != NO_LABEL);
}

/* Returns the index of a path's label. Step 0 is the outermost. */
static inline uint32_t path_step(const struct stack_paths *paths, const struct stack_path *path,
				 size_t step)
{
	size_t outer = path_outer_count(path);

	if (likely(step - outer < path->depth))
		return paths->frame_labels
			       .items[path->frame_ids[path->depth - 1 - (step - outer)]] -
		       1;
	return step < outer ? path->outer[step] : path->tip;
}

static inline const struct stack_label *path_label(const struct stack_paths *paths,
						   const struct stack_path *path, size_t step)
{
	return paths->labels.list.items[path_step(paths, path, step)];
}

static inline size_t path_row_number(const struct stack_paths *paths, const struct stack_path *path)
{
	return (size_t)(path - paths->by_row.items);
}

static inline const struct profile_row *path_row(const struct stack_paths *paths,
						 const struct stack_path *path)
{
	return &paths->merged->profile->rows.items[path_row_number(paths, path)];
}

static inline const struct sample_track *path_track(const struct stack_paths *paths,
						    const struct stack_path *path)
{
	return paths->tracks_by_context.items[path_row(paths, path)->context->id];
}

/* How many labels two paths begin with in common. */
size_t paths_common_length(const struct stack_paths *paths, const struct stack_path *a,
			   const struct stack_path *b);
