/*
 * A label is what a box in a flame graph says. Unlike a function it belongs to no session, so one
 * label can stand for the same code in several recordings, whatever moved between them.
 */
#pragma once

#include "base/table.h"
#include "profile/builds.h"
#include "profile/unnamed_builds.h"

enum label_kind {
	LABEL_USER,
	LABEL_KERNEL,
	LABEL_MODULE,
	LABEL_JIT, /* includes BPF */
	LABEL_GUEST,
	LABEL_INLINED,
	LABEL_UNKNOWN,
	/* The kinds from here on do not stand for code. */
	LABEL_SLEEPING, /* this and the next three end the stack of a wait */
	LABEL_UNINTERRUPTIBLE,
	LABEL_RUNNABLE,
	LABEL_OTHER_WAIT,
	LABEL_THREAD,
	LABEL_CUT,  /* stands for callers that could not be found */
	LABEL_RARE, /* stands for callers that were left out */
	LABEL_KIND_COUNT,
};

static inline bool label_kind_is_wait(enum label_kind kind)
{
	return kind >= LABEL_SLEEPING && kind <= LABEL_OTHER_WAIT;
}

/* Decides when two functions share a label. */
enum label_match {
	MATCH_FUNCTION, /* when they are the same function of one build, as in `report` */
	MATCH_SYMBOL,	/* when their names, kinds and objects' names agree */
	MATCH_NAME,	/* when their names agree */
};

struct stack_label {
	/* A stripped function is "libz.so.1+0x3a10", and other unnamed code "[libz.so.1]". */
	const char *name;
	const char *object; /* a short name, or "" */
	enum label_kind kind;
	uint32_t index;
	/* Under MATCH_FUNCTION, `start` and `build` tell functions of one name apart. */
	struct place start;
	uint64_t build;

	const struct function *function; /* the newest of the functions that share the label */
};

/*
 * A set of interned labels, which borrow their strings from the functions. Zero it, and set
 * `match`.
 */
struct stack_labels {
	enum label_match match;
	const struct builds *builds; /* gives names their tags; NULL with several recordings */
	/* Says whose stripped functions must share a label. If it is NULL, those of every dso do.
	 */
	const struct unnamed_builds *unnamed_builds;
	VEC(struct stack_label *) list; /* in the order of first use */
	struct table by_function, by_hash, builds_by_object;
	struct arena arena;
};

MUST_CHECK struct error *label_for_function(struct stack_labels *labels,
					    const struct function *function,
					    const struct stack_label **label);
/* Finds or adds a label that stands for no function. `name` must outlive the label. */
MUST_CHECK struct error *label_for_name(struct stack_labels *labels, const char *name,
					enum label_kind kind, const struct stack_label **label);
/* Finds the label that a function of any profile would share, or yields NULL. */
MUST_CHECK struct error *label_find(struct stack_labels *labels, const struct function *function,
				    const struct stack_label **label);
void labels_free(struct stack_labels *labels);

/* Orders labels by name, and labels of one name by index. */
int label_compare(const struct stack_label *a, const struct stack_label *b);

/* Returns a kind's name for a legend, such as "user" or "kernel". */
const char *label_kind_name(enum label_kind kind);
