/*
 * Memory that holds generated code belongs to a JIT object, one for each program that a process
 * runs. A forked child gets its own, which stands in for its parent's in the maps that it
 * inherited. All the objects of one family of forks have the same short name, so that views add
 * them up.
 */
#pragma once

#include "machine/state.h"

/* Whether a map is executable, and of anonymous memory or of a file that only serves as memory. */
bool mmap_is_of_jit_code(const struct mmap_record *mmap);
/*
 * Whether a map's file may be either a program or code that a JIT log describes, such as a private
 * map of a memfd, or a .NET assembly. Only the file and the logs can tell, as space_map_at() does.
 */
bool mmap_may_hold_jit_code(const struct mmap_record *mmap);

/* `process` is NULL in a guest, whose processes are not known. */
MUST_CHECK struct error *jit_maps_identify(struct machine *machine, struct system *system,
					   struct machine_process *process,
					   const struct mmap_record *mmap, uint64_t time,
					   struct map *map);
/* Sets `may_hold_jit_code` in a map that is about to be added to the process, if it applies. */
MUST_CHECK struct error *jit_maps_note_file(struct machine *machine,
					    struct machine_process *process,
					    const struct mmap_record *mmap, uint64_t time,
					    struct map *map);
/* Recognises the runtime of a process with JIT code, if a file that it mapped tells. */
void jit_maps_note_runtime(const struct machine_process *process, const char *path);
MUST_CHECK struct error *jit_maps_note_dump(struct machine *machine,
					    struct machine_process *process,
					    const struct mmap_record *mmap, uint64_t time);
/*
 * Call it for a process that threads_fork() has just added. `time` is the fork's. It is 0 for a
 * fork that was made up for a running process, unless that is known not to have called execve()
 * since.
 */
MUST_CHECK struct error *jit_maps_fork(struct machine *machine, struct machine_process *child,
				       uint64_t time);

/* Copies what an older machine knew of a JIT program from `foreign` to this machine's `object`. */
MUST_CHECK struct error *jit_maps_adopt(struct machine *machine, const struct object *foreign,
					struct object *object);

/* A census calls the first for each map that it drops, and then the second. */
void jit_maps_note_dropped(const struct machine_process *process, const struct map *map);
MUST_CHECK struct error *jit_maps_drop_empty_areas(struct machine *machine,
						   const struct machine_process *process);
