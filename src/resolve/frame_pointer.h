/*
 * Tells from unwind rules what user code does with the frame pointer, and where in a program a call
 * chain may rightly end. The answers depend only on a dso and a place in it.
 */
#pragma once

#include "resolve/frame_set.h"

enum frame_pointer_use {
	FRAME_POINTER_UNKNOWN,	 /* there is no unwind rule */
	FRAME_POINTER_KEPT,	 /* it points at the function's own frame record */
	FRAME_POINTER_UNTOUCHED, /* it holds whatever a caller left in it */
	FRAME_POINTER_CLOBBERED, /* the function saved it in order to use it for something else */
};

/* Start code calls main() or a thread's function, so no user misses its callers. */
enum start_evidence {
	START_RULED_OUT,
	START_POSSIBLE, /* an unnamed function that calls through a pointer */
	START_IF_ALONE, /* main() itself was running, so only junk would show a fault */
	START_CERTAIN,
};

/* What one address of a call chain says about the chain. */
struct chain_site {
	uint8_t use;	      /* enum frame_pointer_use */
	uint8_t start;	      /* enum start_evidence */
	bool follows_no_call; /* it stands for a caller, but the code before it is no call */
};

/* The slow path of chain_site_find(). */
MUST_CHECK struct error *chain_site_describe(struct frame_set *set, struct place place,
					     const struct chain_site **site);

/* `set` must have an object. It is safe from any thread. */
MUST_CHECK static ALWAYS_INLINE struct error *
chain_site_find(struct frame_set *set, struct place place, struct chain_site *site)
{
	const struct chain_site *known =
		shared_table_get(&set->sites.stretches, place.offset.value)
			?: shared_table_get(&set->sites.singles, key_of_place(place));

	if (unlikely(!known))
		TRY(chain_site_describe(set, place, &known));
	*site = *known;
	return NULL;
}

/*
 * Finds how a dso was built, from rules spread over its code. UNTOUCHED means
 * that none of those functions has a use for the frame pointer.
 */
MUST_CHECK struct error *usual_frame_pointer_use(struct object *object,
						 enum frame_pointer_use *use);

static inline bool is_named_like_library(const struct object *object)
{
	return strstr(object->short_name, ".so");
}

/* Whether a dso is a language's run-time library, which starts threads and serves every other. */
bool is_runtime_library(const struct object *object);

/* Says how to get whole stacks through code of `culprit`, which may be NULL. */
const char *frame_pointer_advice(const struct object *culprit);
