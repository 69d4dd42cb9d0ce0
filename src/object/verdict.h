/*
 * Source verdicts. A source is a file or list that could give an object names, lines or code.
 * object_judge() alone decides whether it may be used, and keeps the verdict and its reason for
 * `perfsym why`.
 */
#pragma once

#include <sys/stat.h>

#include "base/arch.h"
#include "base/arena.h"
#include "base/build_id.h"
#include "base/lock.h"
#include "base/vec.h"
#include "object/sample_test.h"

/* Archives store these values, so none may change. */
enum verdict {
	VERDICT_NOT_FOUND = 0,
	VERDICT_REJECTED = 1,
	VERDICT_UNVERIFIED = 2,
	VERDICT_VERIFIED = 3,
};

static inline bool verdict_accepts(enum verdict verdict)
{
	switch (verdict) {
	case VERDICT_UNVERIFIED:
	case VERDICT_VERIFIED:
		return true;
	case VERDICT_NOT_FOUND:
	case VERDICT_REJECTED:
		break;
	}
	return false;
}

/* What a source can be used for. Archives store these values, so none may change. */
enum need {
	NEED_SYMBOLS = 1 << 0,
	NEED_LINES = 1 << 1,
	NEED_UNWIND = 1 << 2,
	NEED_CODE = 1 << 3,
};

/* What is known about a source that was found. What is not known is zero. */
struct source_evidence {
	const char *kind; /* a literal: "file", "debug file", "vmlinux", "kallsyms", "kcore", ... */
	const char *path;
	struct build_id build_id; /* its own, or that of the root it describes */
	/* For a debug file: its accepted program's id, which is used if none was recorded. */
	const struct build_id *expected_id;
	bool has_recorded_checksum; /* its checksum is the recorded one, as good as a build-id */
	bool cannot_carry_id;
	bool is_vouched_for; /* named by the user, or stored with the recording */
	enum arch arch;
	const struct stat *status; /* set only for a kernel file at the recorded path itself */
	struct timespec created;   /* the birth time of the file with `status`, if known */
	const char *contradiction; /* anything else that speaks against it, as a phrase */
	bool refutes_build;	   /* the contradiction holds for all files of its build */
	const char *support;	   /* a phrase that speaks for a source which has no id to show */
	bool is_proven;		   /* the support is as good as a build-id */

	/* The source's code, if any. Unless it is rejected, the samples in `scope` test it. */
	const struct placed_code *code;
	enum sample_scope scope;
	const char *suspicion; /* a phrase that rejects it, unless the sample test is conclusive */
};

/* Strings are printable and live as long as the object. */
struct source_verdict {
	const char *kind, *path;
	enum verdict verdict;
	const char *reason;
	const char *remedy;	  /* what the user could do, or NULL */
	bool is_forced;		  /* rejected, but let through by --trust-symbols */
	int errnum;		  /* why it could not be opened, or 0. Archives do not store it */
	bool is_unreadable;	  /* it could not be opened or parsed, so nothing lets it through */
	bool refutes_build;	  /* its code showed that its build did not run */
	bool has_passed;	  /* it holds code, and was accepted */
	unsigned used_for;	  /* enum need */
	struct build_id build_id; /* the source's own */
};

struct source_verdicts {
	pthread_mutex_t lock;
	VEC(struct source_verdict) list; /* one for each kind and path, in the order tried */
	struct arena arena;
};

/* Judges a source, records the verdict, and sets `accepted` to whether the source may be used. */
MUST_CHECK struct error *object_judge(struct object *object, const struct source_evidence *evidence,
				      bool *accepted);

/* Whether some file with this build-id was shown not to have run, and none with it has passed. */
bool object_build_is_refuted(struct object *object, const struct build_id *id);

/* Notes a source that could not be opened or read, and consumes `cause`. */
MUST_CHECK struct error *object_note_failure(struct object *object, const char *kind,
					     const char *path, struct error *cause);

/*
 * These add a use or a remedy to the earlier verdict with the same kind and path, if any. An empty
 * remedy takes back the one before it.
 */
void object_note_use(struct object *object, const char *kind, const char *path, unsigned needs);
MUST_CHECK struct error *object_note_remedy(struct object *object, const char *kind,
					    const char *path, const char *format, ...)
	PRINTF_LIKE(4, 5);

/* A remedy may begin with its cause, as in "it is stripped: ...". Returns that length, or 0. */
size_t remedy_cause_length(const char *remedy);

/* Whether only --trust-symbols let the source in, so the search should go on for a better one. */
bool object_source_is_forced(struct object *object, const char *kind, const char *path);

/* Whether an accepted source meets any of `needs`, among those tried so far. */
bool object_has_source_for(struct object *object, unsigned needs);
/* Whether a source that is not verified has been used for any of `needs`. */
bool object_has_doubtful_source_for(struct object *object, unsigned needs);

/* The cause with which the remedy for a stripped program begins. */
#define CAUSE_STRIPPED "it is stripped: "
/* Whether the object has only the names that it exports. It must have been asked for a symbol. */
bool object_is_stripped(struct object *object);

/* Whether some source was rejected for exactly this reason, among those tried so far. */
bool object_has_rejection(struct object *object, const char *reason);

/* Returns the words that `why` prints, such as "verified" or "not found". */
const char *verdict_name(enum verdict verdict);

void source_verdicts_free(struct source_verdicts *verdicts);
