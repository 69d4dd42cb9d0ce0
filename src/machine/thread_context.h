/*
 * A thread context is a thread's name and address spaces at one moment. It never changes: a later
 * record makes a new one. So workers read it without a lock, while only the sequencer makes,
 * retains and releases it.
 */
#pragma once

#include "machine/lifetime.h"
#include "machine/maps.h"
#include "recording/record.h"

struct address_space {
	struct maps *maps;
	struct object *kernel; /* in a kernel's space: tried for addresses in no map */
	/* In a process's space: the object for its JIT code, even in inherited maps. */
	struct object *jit;
	uint64_t id; /* spaces with equal ids have equal maps; never 0 */
	/* Equal code ids mean equal maps of code, so a growing heap keeps the code id. */
	uint64_t code_id;
};

#define EMPTY_SPACE_ID 1
#define EMPTY_SPACE ((struct address_space){ .id = EMPTY_SPACE_ID, .code_id = EMPTY_SPACE_ID })

struct thread_context {
	const struct thread_name *thread;
	/* In a process that runs a guest: perf's name for the guest's side of this thread. */
	const struct thread_name *guest_thread;
	struct address_space spaces[MODE_GUEST_USER + 1]; /* by enum cpu_mode */
	/* While a thread is inside execve(), its user ip is still that of the program before. */
	struct maps *before_exec;
	bool saw_program_start; /* the recording began before it, and so has all its maps */

	/* Only the sequencer uses these. */
	size_t references;
	uint64_t last_batch; /* the number of the last batch that retained it */
};

/* Where a runtime address lies. `object` is NULL if it is in no map. */
struct mapped_address {
	struct object *object;
	struct file_offset offset;
	enum cpu_mode mode;
	uint64_t left; /* how many bytes from here may belong to the object */
	bool is_code;
};

/*
 * Looks only in the address space of `mode`. MODE_UNKNOWN tries each, and reports the mode that it
 * found.
 */
MUST_CHECK struct error *thread_context_locate(const struct thread_context *context,
					       enum cpu_mode mode, struct runtime_addr address,
					       struct mapped_address *location);

/*
 * Finds the map that holds an address. Outside all maps it gives a range with no object, which may
 * cover just that address.
 */
MUST_CHECK struct error *space_map_at(const struct address_space *space,
				      struct runtime_addr address, struct map *map);

/*
 * The object of one of the space's maps. Inherited JIT memory belongs to the space's own JIT
 * object.
 */
static inline struct object *space_object(const struct address_space *space, const struct map *map)
{
	return space->jit && map->object->jit ? space->jit : map->object;
}

struct thread_context *thread_context_retain(struct thread_context *context);
void thread_context_release(struct thread_context *context);
DEFINE_AUTO(thread_context_release, struct thread_context)
