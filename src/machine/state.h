/* The inside of a machine, for the files that implement machine.h. */
#pragma once

#include "machine/listed_ids.h"
#include "machine/machine.h"
#include "machine/recent_contexts.h"
#include "machine/threads.h"
#include "object/jit/jit_store.h"
#include "recording/bpf_code.h"

/* The address spaces that all threads of the host, or of one guest, share. */
struct shared_spaces {
	struct system *system;
	struct address_space kernel;
	struct address_space user; /* only for a guest, whose processes are not recorded */
};

struct machine {
	struct catalog *catalog;
	struct jit_store *jit_store; /* shared with the machine that takes over */
	struct listed_ids listed_ids;
	struct bpf_code_index bpf_code;
	struct threads threads;
	struct shared_spaces host;
	/* Guests by the pid of the process that runs them. Several pids may share a guest. */
	struct table guests;
	size_t default_guest_users;
	struct arena arena;
	uint64_t last_space_id;
	uint32_t census_count;

	struct recent_contexts recent;
};

/* Finds the guest that this process runs, or adds it. */
MUST_CHECK struct error *machine_guest(struct machine *machine, int32_t pid,
				       struct shared_spaces **guest);

/*
 * Returns the space's maps for editing, and gives the space new ids so that no cache takes it for
 * the old one.
 */
static inline struct maps **machine_edit(struct machine *machine, struct address_space *space)
{
	space->id = space->code_id = ++machine->last_space_id;
	machine->recent.epoch++;
	return &space->maps;
}
