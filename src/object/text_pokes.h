/*
 * Text pokes are the changes that a kernel made to its own code while it was recorded.
 *
 * A poke has the bytes before and after it, so code from any source, a file or a kcore of any age,
 * can be brought to any moment. A poke with no old bytes is not a change: it stores new code, such
 * as a trampoline. A poke applies only to the object that held its address. The functions here take
 * the catalog's lock.
 */
#pragma once

#include "base/table.h"
#include "object/object.h"

struct record_source;

/* A zeroed struct holds no pokes. */
struct text_pokes {
	struct table owners;
	struct arena arena;
	atomic_size_t count; /* rises with each poke, so callers can tell when a cache is stale */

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

/*
 * Adds a poke, in time order. `holder` is the module or BPF program there; NULL for the core
 * kernel.
 */
MUST_CHECK struct error *text_pokes_record(struct system *system, const struct object *holder,
					   const struct text_poke *poke);
/* Notes that the object was loaded afresh at `time`, which discards its earlier pokes. */
MUST_CHECK struct error *text_pokes_reload(const struct object *object, uint64_t time);

/*
 * Patches code that an object has just read to how it was at the request's time. The pokes may
 * supply all of the bytes.
 */
MUST_CHECK struct error *text_pokes_patch(const struct object *object,
					  const struct code_request *request,
					  struct code_read *result);

/* A time before every change. */
#define BEFORE_ALL_POKES 1
#define AFTER_ALL_POKES (UINT64_MAX - 1)

struct time_span {
	uint64_t start, end;
};

/*
 * Returns a span around `time` in which no poke known so far changed the symbol's code. The span
 * starts at 0 if no poke came before.
 */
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

/* text_pokes_move() and text_pokes_free() take no lock; their caller must. */
void text_pokes_move(struct text_pokes *to, struct text_pokes *from);
void text_pokes_free(struct text_pokes *pokes);
