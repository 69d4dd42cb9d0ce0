/*
 * Anonymous executable memory belongs to a JIT object, one for each program that a process runs.
 * A forked child gets its own, which stands in for its parent's in the maps that it inherited.
 */
#pragma once

#include "machine/state.h"

bool mmap_is_of_jit_code(const struct mmap_record *mmap);

/* `process` is NULL in a guest, whose processes are not known. */
MUST_CHECK struct error *jit_maps_identify(struct machine *machine, struct system *system,
					   struct machine_process *process,
					   const struct mmap_record *mmap, struct map *map);
MUST_CHECK struct error *jit_maps_note_dump(struct machine *machine,
					    struct machine_process *process,
					    const struct mmap_record *mmap);
/* Call it for a new process that has just been given its parent's maps. */
MUST_CHECK struct error *jit_maps_fork(struct machine *machine, struct machine_process *child);

/* Copies what an older machine knew of a JIT program from `foreign` to this machine's `object`. */
MUST_CHECK struct error *jit_maps_adopt(struct machine *machine, const struct object *foreign,
					struct object *object);
