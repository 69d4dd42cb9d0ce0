/*
 * Picks the one function of a stack that stands for a wait or a wake-up. The innermost frames of
 * such a stack are always the same: the scheduler's, a lock's, or the C library's.
 */
#pragma once

#include "base/text.h"
#include "resolve/resolved_sample.h"

/*
 * Returns the innermost function of the program's own. Failing that it is the innermost of user
 * space, or else the kernel function that called the scheduler. For a probed call, it is the
 * function that made the call, or NULL if the stack does not show it.
 */
const struct stack_entry *blame_caller(const struct resolved_sample *sample);

/* Where a kernel keeps its locking code. A zeroed one is loaded on first use, from any thread. */
struct lock_text {
	struct once once;
	struct file_offset bounds[4];
};

/* Whether a symbol is one of those that `struct lock_text` is made from. */
bool symbol_bounds_lock_text(const char *name);

/* Finds the function that asked for a lock. Yields NULL if the stack does not show it. */
MUST_CHECK struct error *blame_lock_caller(struct lock_text *text,
					   const struct resolved_sample *sample,
					   const struct stack_entry **caller);

/* Appends a function's name, or for want of one its object and its offset there. */
void put_blamed_function(struct text *out, const struct stack_entry *entry, bool with_offset);

/* Who ended a wait. The thread that an interrupt happened to stop is not to blame. */
struct waker {
	const char *name; /* a comm, "[interrupt]" or "[softirq]"; NULL if it is not known */
	int32_t tid;	  /* -1 unless it is a thread */
};

/* `span` may be NULL. */
struct waker waker_of(const struct span *span);
void put_waker(struct text *out, struct waker waker, bool with_tid);
/* Returns the function that did so. `wake` is the span's end, resolved. */
const struct stack_entry *blame_waker(const struct resolved_sample *wake);
