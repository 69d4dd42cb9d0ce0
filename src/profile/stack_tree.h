/*
 * The stacks of one or more recordings as one tree of labels: what flame graphs and most exports
 * are drawn from. Everything is numbered in the order of first use, so a parent precedes its
 * children, and nothing depends on the number of jobs. A tree borrows from its sessions.
 */
#pragma once

#include "profile/event_set.h"
#include "profile/label.h"

/* A path of calls. The root, node 0, has neither parent nor label. */
struct stack_node {
	const struct stack_node *parent;
	const struct label *label;
	uint32_t index, depth;
	struct stack_node *first_child; /* most have no other, and it is in no table */
};

struct timed_sample {
	uint64_t time, period;
	const struct stack_node *node;
};

/* One event in one thread. */
struct track {
	const struct merged_event *event;
	const struct thread_name *thread;
	size_t recording, index;
	struct weight total;
	struct stack_node *base;	   /* where its stacks start */
	VEC(struct timed_sample) timeline; /* from stack_tree_add_timeline() */
};

/* Samples of a track that have one stack. There may be more like it. */
struct stack_count {
	const struct track *track;
	struct stack_node *node;
	struct weight weight;
};

struct stack_tree_options {
	enum label_match match;
	const char *event; /* the name that will be chosen; see event_set.h */
	bool tags_builds;  /* of its only recording; MATCH_FUNCTION always does */
	bool thread_names; /* each stack starts with its thread's name */
	bool cut_marks;	   /* and then, if it was cut short, with the reason */
	bool fold_unknown; /* a run of addresses outside any map is one frame */
};

struct stack_tree {
	struct stack_tree_options options;
	struct labels labels;
	struct event_set events;
	VEC(struct session *) recordings;
	VEC(struct stack_node *) nodes;
	VEC(struct track *) tracks;
	VEC(struct stack_count) counts; /* from stack_tree_add_profile() */
	bool was_trimmed;

	VEC(const struct label *) frame_labels; /* by the frame ids of the latest recording */
	struct table node_table, track_table;
	struct arena arena;
};

MUST_CHECK struct error *stack_tree_create(const struct stack_tree_options *options,
					   struct stack_tree **tree);
void stack_tree_destroy(struct stack_tree *tree);
DEFINE_AUTO(stack_tree_destroy, struct stack_tree)

/* Each adds one recording. The second runs the session itself, and keeps every sample's time. */
MUST_CHECK struct error *stack_tree_add_profile(struct stack_tree *tree,
						const struct profile *profile);
MUST_CHECK struct error *stack_tree_add_timeline(struct stack_tree *tree, struct session *session);

/* That of its first recording. */
static inline struct pool *stack_tree_pool(const struct stack_tree *tree)
{
	return session_catalog(tree->recordings.items[0])->pool;
}

/* Finds or adds. */
MUST_CHECK struct error *stack_tree_child(struct stack_tree *tree, struct stack_node *parent,
					  const struct label *label, struct stack_node **child);

/* The nodes from the root's child down to some node. */
struct stack_path {
	VEC(const struct stack_node *) nodes;
};

MUST_CHECK struct error *stack_path_to(struct stack_path *path, const struct stack_node *node);
