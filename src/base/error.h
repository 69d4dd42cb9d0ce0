/*
 * Errors are objects. A function that can fail returns NULL on success, or an error that its
 * caller owns and must return, report or free. A message is one line of printable text that
 * names the file, the offset and the cause.
 */
#pragma once

#include "base/macros.h"

enum error_code {
	ERROR_NO_MEMORY = 1,
	ERROR_SYSTEM,	   /* a system call failed; see `errnum` */
	ERROR_BAD_INPUT,   /* a file is not what it should be */
	ERROR_LIMIT,	   /* an input exceeds one of base/limits.h */
	ERROR_NOT_FOUND,   /* no such symbol, object or source */
	ERROR_UNSUPPORTED, /* valid, but beyond this build or this machine */
	ERROR_USAGE,	   /* the request itself is wrong */
	ERROR_STOPPED,	   /* a callback asked to stop */
};

struct error {
	enum error_code code;
	int errnum;
	const char *message;
};

extern const struct error out_of_memory;

/* Returns a static error. It is inline so that static analyzers see that it is not NULL. */
MUST_CHECK static inline struct error *error_no_memory(void)
{
	return (struct error *)&out_of_memory;
}

/* Each constructor yields error_no_memory() when it cannot allocate, and never NULL. */
#define ERROR_CONSTRUCTOR MUST_CHECK __attribute__((returns_nonnull, cold))

ERROR_CONSTRUCTOR struct error *error_new(enum error_code code, const char *format, ...)
	PRINTF_LIKE(2, 3);
/* Makes an error with the message "FORMAT: strerror(errnum)". */
ERROR_CONSTRUCTOR struct error *error_system(int errnum, const char *format, ...) PRINTF_LIKE(2, 3);
/* Makes an error with the message "FORMAT: CAUSE" and the code of `cause`. Frees `cause`. */
ERROR_CONSTRUCTOR struct error *error_wrap(struct error *cause, const char *format, ...)
	PRINTF_LIKE(2, 3);
ERROR_CONSTRUCTOR struct error *error_copy(const struct error *error);

void error_free(struct error *error);
DEFINE_AUTO(error_free, struct error)

/*
 * Returns the errno if memory or file descriptors ran out, and otherwise 0, also for NULL. Such a
 * shortage says nothing about the file that was being read, so to carry on without that file would
 * make the result depend on chance.
 */
int error_shortage(const struct error *error);
/* Reports again a shortage that was met earlier. */
ERROR_CONSTRUCTOR struct error *error_for_shortage(int shortage);

/* Ignores the failure of an optional step, and frees `error`. A shortage is returned instead. */
MUST_CHECK struct error *error_tolerate(struct error *error);

/*
 * Returns error_no_memory() if errno is ENOMEM, and otherwise NULL. Use it after a library call
 * that reports bad input and a failed allocation alike, and clear errno before that call.
 */
MUST_CHECK struct error *error_if_starved(void);

/*
 * Returns `first` if it is an error and frees `second`; otherwise returns `second`. Use it for a
 * step that runs even after a failure.
 */
MUST_CHECK struct error *error_first(struct error *first, struct error *second);

/* Returns from the calling function if `call` fails. */
#define TRY(call)                                \
	do {                                     \
		struct error *failure_ = (call); \
		if (unlikely(failure_))          \
			return failure_;         \
	} while (0)

/* Returns from the calling function if `allocation` is NULL; otherwise yields it. */
#define TRY_ALLOC(allocation)                                 \
	({                                                    \
		typeof(allocation) allocated_ = (allocation); \
		if (unlikely(!allocated_))                    \
			return error_no_memory();             \
		allocated_;                                   \
	})
