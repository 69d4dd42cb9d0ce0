/*
 * A machine follows the host and its guests through a recording: processes, threads, comms and
 * maps. Side-band records change it, and a thread context is an immutable snapshot of it for one
 * thread.
 *
 * One thread at a time may use a machine. During a session's run that is the sequencer's.
 */
#pragma once

#include "base/owner.h"
#include "machine/recent_contexts.h"
#include "object/catalog.h"
#include "recording/info.h"

struct machine;

/* `catalog` and `info` must outlive the machine. */
MUST_CHECK struct error *machine_create(struct catalog *catalog, const struct recording_info *info,
					struct machine **machine);
void machine_destroy(struct machine *machine);
DEFINE_AUTO(machine_destroy, struct machine)

/* Copies the present threads and maps of `old` into a new machine. `old` may then be destroyed. */
MUST_CHECK struct error *machine_take_over(struct machine *machine, const struct machine *old);
/* Finds or adds this machine's counterpart of another machine's object. It opens no file. */
MUST_CHECK struct error *machine_adopt_object(struct machine *machine, const struct object *foreign,
					      struct object **object);
/* Finds or adds this machine's counterpart of another machine's thread name. */
MUST_CHECK struct error *machine_adopt_name(struct machine *machine,
					    const struct thread_name *foreign,
					    const struct thread_name **name);

/* Lets a side-band record take effect. Other records, and malformed ones, change nothing. */
MUST_CHECK struct error *machine_apply(struct machine *machine, const struct record *record);

/*
 * Returns the lifetime of a thread that no later record can belong to, or NULL. Each is returned
 * once. A thread is forgotten when its ids are reused, or RECENT_EXITS exits after its own.
 */
const struct lifetime *machine_take_forgotten(struct machine *machine);

/* While a thread has claimed the machine, no other may apply records or ask for thread contexts. */
struct owner *machine_owner(struct machine *machine);

/* Whether applying the record changes an object, so that no other thread may be using one. */
bool record_changes_objects(const struct record *record);

/* Whether a record has told of the thread, and it has not been forgotten. */
bool machine_knows_thread(const struct machine *machine, int32_t pid, int32_t tid);

/* Gets the thread's present context. Retain it to keep it past the next call on the machine. */
MUST_CHECK struct error *machine_context(struct machine *machine, int32_t pid, int32_t tid,
					 struct thread_context **context);
/*
 * Gets the present context of a sample's thread, and notes it among the recent contexts. If the map
 * of the sample's kernel was not recorded, this makes one up where the user has named that kernel.
 */
MUST_CHECK struct error *machine_context_of_sample(struct machine *machine,
						   const struct record *sample,
						   struct thread_context **context);
/* The cache that machine_context_of_sample() fills. Try recent_context_of() on it first. */
const struct recent_contexts *machine_recent_contexts(const struct machine *machine);
