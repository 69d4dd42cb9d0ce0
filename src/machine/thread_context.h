/* What a thread could see at one moment. A thread context never changes: a later record makes a new
 * one. */
#pragma once

#include "machine/lifetime.h"
#include "machine/maps.h"
#include "recording/record.h"

struct address_space {
	struct maps *maps;
	struct object *kernel; /* in a kernel's space: tried where no map is */
	struct object *jit;    /* in a process's: its generated code, whoever mapped the memory */
	uint64_t id;	       /* spaces with equal ids are equal; never 0 */
	uint64_t code_id;      /* the same for their maps of code: a growing heap leaves it alone */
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

	/* The sequential stage's alone. */
	size_t references;
	uint64_t last_batch; /* that retained it */
};

/* An address, and the object it lies in; NULL if none. */
struct mapped_address {
	struct object *object;
	struct file_offset offset;
	enum cpu_mode mode;
	uint64_t left; /* how many bytes from here may belong to the object */
	bool is_code;
};

/* Looks in the space of `mode` only. MODE_UNKNOWN tries each, and yields the mode it found. */
MUST_CHECK struct error *thread_context_locate(const struct thread_context *context,
					       enum cpu_mode mode, struct runtime_addr address,
					       struct mapped_address *location);

/*
 * What holds an address in one space, and how far around it the same is true. A map with no object
 * is a gap. The address may be the only one in it.
 */
MUST_CHECK struct error *space_map_at(const struct address_space *space,
				      struct runtime_addr address, struct map *map);

/* The object of one of the space's maps. */
static inline struct object *space_object(const struct address_space *space, const struct map *map)
{
	return space->jit && map->object->jit ? space->jit : map->object;
}

/* What a map says about an address in it. */
struct mapped_address map_locate(const struct map *map, enum cpu_mode mode,
				 struct runtime_addr address);

struct thread_context *thread_context_retain(struct thread_context *context);
void thread_context_release(struct thread_context *context);
DEFINE_AUTO(thread_context_release, struct thread_context)
