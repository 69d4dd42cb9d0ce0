/* The host and its guests over time: processes, threads, names and maps. One thread at a time. */
#pragma once

#include "base/owner.h"
#include "machine/recent_contexts.h"
#include "object/catalog.h"
#include "recording/info.h"

struct machine;

/* Both arguments must outlive it. */
MUST_CHECK struct error *machine_create(struct catalog *catalog, const struct recording_info *info,
					struct machine **machine);
void machine_destroy(struct machine *machine);
DEFINE_AUTO(machine_destroy, struct machine)

/* Gives a new machine the threads and maps that another has now. It then owes the other nothing. */
MUST_CHECK struct error *machine_take_over(struct machine *machine, const struct machine *old);
/* This machine's own for an object or a thread of another. Neither touches a file. */
MUST_CHECK struct error *machine_adopt_object(struct machine *machine, const struct object *foreign,
					      struct object **object);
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

/* While a thread has claimed this, no other may apply records or ask for thread contexts. */
struct owner *machine_owner(struct machine *machine);

/* Whether applying the record changes an object, so that no other thread may be using one. */
bool record_changes_objects(const struct record *record);

/* The thread's thread context now. Retain it to keep it past the next call on the machine. */
MUST_CHECK struct error *machine_context(struct machine *machine, int32_t pid, int32_t tid,
					 struct thread_context **context);
/* The same for the thread of a sample. It also makes up for a kernel whose map was not recorded. */
MUST_CHECK struct error *machine_context_of_sample(struct machine *machine,
						   const struct record *sample,
						   struct thread_context **context);
/* Where that is quicker to find, as a rule. */
const struct recent_contexts *machine_recent_contexts(const struct machine *machine);
