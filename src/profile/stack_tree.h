/*
 * The stacks of one or more recordings as one tree of labels: what flame graphs and most exports
 * are drawn from. Everything is numbered in the order of first use, so a parent precedes its
 * children, and nothing depends on the number of jobs. A tree borrows from its profile.
 */
#pragma once

#include "profile/label.h"
#include "profile/merged.h"
#include "recording/traits.h"

/* A node stands for the path of calls from the root to it. The root, node 0, has no label. */
struct stack_node {
	const struct stack_node *parent;
	const struct stack_label *label;
	uint32_t index, depth;
	struct stack_node *first_child; /* not in `node_table`, since most nodes have only one */
};

struct timed_sample {
	uint64_t time, period;
	const struct stack_node *node;
	const struct row_labels *keys; /* the values of profile_options.sample_keys */
};

/* A track holds the samples of one event in one thread. */
struct sample_track {
	const struct merged_event *event;
	const struct thread_name *thread;
	size_t recording, index;
	struct weight total;
	struct stack_node *base;	   /* the node under which the track's stacks start */
	VEC(struct timed_sample) timeline; /* if the profile kept the times */
};

/* Samples of one track with one stack. Several counts may have the same track and node. */
struct stack_count {
	const struct sample_track *track;
	struct stack_node *node;
	struct weight weight;
};

struct stack_tree_options {
	bool by_name; /* match functions by name alone, not as closely as the recordings allow */
	bool thread_names; /* each stack starts with its thread's comm */
	bool cut_marks;	   /* a stack that was cut short gets an outermost frame that says why */
	bool fold_unknown; /* consecutive addresses outside any map become one frame */
};

struct stack_tree {
	const struct merged_profile *merged;
	struct stack_tree_options options;
	struct stack_labels labels;
	VEC(struct stack_node *) nodes;
	VEC(struct sample_track *) tracks;
	VEC(struct stack_count) counts; /* one for each row, unless the profile kept the times */
	VEC(uint32_t) count_by_row;	/* once stack_tree_trim() has added up the counts */

	VEC(const struct stack_label *) frame_labels; /* by frame id */
	const struct stack_label *state_labels[THREAD_IDLE];
	struct table node_table, track_table;
	struct arena arena;
};

/*
 * What a flame graph or an export needs resolved. Inlined calls cost a reading of the DWARF, so by
 * default they come only with lines, or for recordings that were made to be unwound.
 */
struct resolve_options stack_view_needs(struct recording_traits traits, bool with_lines,
					bool insists_on_inlines);

MUST_CHECK struct error *stack_tree_create(const struct merged_profile *merged,
					   struct stack_tree_options options,
					   struct stack_tree **tree);
void stack_tree_destroy(struct stack_tree *tree);
DEFINE_AUTO(stack_tree_destroy, struct stack_tree)

/* Returns the node of the function that a stack's samples are charged to as its own. */
static inline const struct stack_node *stack_count_self(const struct stack_count *count)
{
	const struct stack_node *node = count->node;

	if (label_kind_is_wait(node->label->kind))
		node = node->parent;
	while (node->label->kind == LABEL_INLINED && node->parent != count->track->base)
		node = node->parent;
	return node;
}

/* Finds or adds the child that has this label. */
MUST_CHECK struct error *stack_tree_child(struct stack_tree *tree, struct stack_node *parent,
					  const struct stack_label *label,
					  struct stack_node **child);

/* The nodes from the root's child down to some node. */
struct stack_path {
	VEC(const struct stack_node *) nodes;
};

MUST_CHECK struct error *stack_path_to(struct stack_path *path, const struct stack_node *node);
