/*
 * A label is what a box in a flame graph says. Unlike a function it belongs to no session, so one
 * label can stand for the same code in several recordings, whatever moved between them.
 */
#pragma once

#include "base/table.h"
#include "profile/builds.h"

enum label_kind {
	LABEL_USER,
	LABEL_KERNEL,
	LABEL_MODULE,
	LABEL_JIT, /* BPF too */
	LABEL_GUEST,
	LABEL_INLINED,
	LABEL_UNKNOWN,
	/* The rest are not code. */
	LABEL_THREAD,
	LABEL_CUT,  /* stands for callers that could not be found */
	LABEL_RARE, /* stands for callers that were left out */
	LABEL_KIND_COUNT,
};

/* When two functions have the same label. */
enum label_match {
	MATCH_FUNCTION, /* never, as in `report` */
	MATCH_SYMBOL,	/* when their names, kinds and objects' names agree */
	MATCH_NAME,	/* when their names agree */
};

struct label {
	const char *name;   /* code without a symbol is "[libz.so.1]" or "[unknown]" */
	const char *object; /* a short name, or "" */
	enum label_kind kind;
	uint32_t index;
	/* These tell namesakes apart under MATCH_FUNCTION. */
	struct place start;
	uint64_t build;

	const struct function *function; /* the last that it stands for, in the order of use */
};

/* Set `match` in a zeroed one. Labels borrow their strings from the functions. */
struct labels {
	enum label_match match;
	const struct builds *builds; /* of the only recording, to tag names with; else NULL */
	bool are_of_copies;	     /* the functions are those of a frame_copier */
	VEC(struct label *) list;    /* in the order of first use */
	struct table by_function, by_hash, builds_by_object;
	struct arena arena;
};

MUST_CHECK struct error *label_for_function(struct labels *labels, const struct function *function,
					    const struct label **label);
/* For the kinds that are not code. `name` must outlive the label. */
MUST_CHECK struct error *label_for_name(struct labels *labels, const char *name,
					enum label_kind kind, const struct label **label);
/*
 * Makes the label that a function of another profile matches, if any, stand for that function.
 * It adds no label.
 */
MUST_CHECK struct error *label_adopt_function(struct labels *labels,
					      const struct function *function);
/* Leaves every label without a function, as before those of another profile are adopted. */
void labels_forget_functions(struct labels *labels);
void labels_free(struct labels *labels);

/* By name, and a total order. */
int label_compare(const struct label *a, const struct label *b);

/* "user", "kernel", ... */
const char *label_kind_name(enum label_kind kind);
