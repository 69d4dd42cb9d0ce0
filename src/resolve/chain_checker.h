/*
 * Checks the user part of a call chain that the kernel walked by frame pointers.
 *
 * Code without frame pointers leaves anything in that register. The kernel's walk then stops early,
 * or goes on through memory that holds no frames and lists junk. The checker finds where the real
 * frames end, whether callers were lost, and whose code lost them. Without evidence it calls no
 * chain broken. A checker caches without a lock, so each worker has its own.
 */
#pragma once

#include "resolve/resolved_sample.h"

struct chain_checker;

/* The entries have their frame sets, and no frames yet. The first must be in a map. */
struct user_chain {
	const struct stack_entry *entries;
	size_t count;
	/* The index of the first address that is no code, which may be `count`, or SIZE_MAX. */
	size_t first_stray;
	bool hit_depth_limit;
};

struct chain_verdict {
	size_t real_count; /* never 0; the entries after these are junk */
	bool is_broken;
	struct object *culprit; /* NULL if the chain does not show who broke it */
};

MUST_CHECK struct error *chain_checker_create(struct chain_checker **checker);
void chain_checker_destroy(struct chain_checker *checker);

/* Whether a stray address after `callee` is junk whatever follows, which then need not be listed.
 */
MUST_CHECK struct error *chain_checker_is_hopeless(struct chain_checker *checker,
						   const struct stack_entry *callee, bool *answer);

MUST_CHECK struct error *chain_checker_run(struct chain_checker *checker,
					   const struct resolved_sample *resolved,
					   const struct user_chain *chain,
					   struct chain_verdict *verdict);
