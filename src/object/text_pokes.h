/*
 * The changes that a kernel made to its own code while it was recorded.
 *
 * A poke has the bytes before and after it, so code from any source can be brought to any moment,
 * be it a file or a kcore of whatever age. A poke with no old bytes is no change: it stores code
 * that is new, such as a trampoline. A poke speaks only for the object that held its address.
 *
 * The functions here take the catalog's lock.
 */
#pragma once

#include "base/table.h"
#include "object/object.h"

struct record_source;

/* Zeroed, there are none. */
struct text_pokes {
	struct table owners;
	struct arena arena;
	atomic_size_t count; /* rises with each poke, so that an answer can be kept until it does */

	/* Later pokes are undone only once all are known, so that no answer depends on timing. */
	atomic_bool are_complete;
	/* Optional: reads all of a recording's pokes, for a caller that cannot wait for its end. */
	struct error *(*read_ahead)(const struct record_source *recording, struct text_pokes *all);
	struct once read_ahead_once;
	bool were_read_ahead;
};

struct text_poke {
	uint64_t time;
	struct runtime_addr address;
	struct bytes old_code, new_code;
};

/* In time order. `holder` is the module or program at the address; NULL for the kernel itself. */
MUST_CHECK struct error *text_pokes_record(struct system *system, const struct object *holder,
					   const struct text_poke *poke);
/* The object is loaded afresh, so what was poked into an earlier load of it is gone. */
MUST_CHECK struct error *text_pokes_reload(const struct object *object, uint64_t time);

/* Brings the code that an object has just read to the request's time, and may supply all of it. */
MUST_CHECK struct error *text_pokes_patch(const struct object *object,
					  const struct code_request *request,
					  struct code_read *result);

/* A time before every change. */
#define BEFORE_ALL_POKES 1

struct time_span {
	uint64_t start, end;
};

/* A span around `time` in which no poke known so far changed the symbol. It starts at 0 if none. */
struct time_span text_pokes_quiet_span(const struct object *object, const struct symbol *symbol,
				       uint64_t time);

struct code_change {
	uint64_t time;
	uint64_t position, size; /* within the range that was asked about */
};

struct code_changes {
	VEC(struct code_change) list; /* by time */
};

MUST_CHECK struct error *text_pokes_changes(const struct object *object, struct file_offset start,
					    size_t size, struct code_changes *changes);

/* These two leave the locking to their caller. */
void text_pokes_move(struct text_pokes *to, struct text_pokes *from);
void text_pokes_free(struct text_pokes *pokes);
