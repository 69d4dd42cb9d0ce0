/*
 * The kernel reports no munmap(), so a live machine would keep every map that a process has ever
 * made. Once a process has made many, a census reads which memory it still has from /proc. The
 * machine is behind that moment, and samples still to come may lie in maps that have gone since. So
 * those are dropped only when the machine has caught up, and only if they are older than the
 * census.
 */
#pragma once

#include "base/proc_maps.h"
#include "recording/record.h"

struct machine;
struct machine_process;

/* A zeroed census has not been taken. */
struct map_census {
	size_t maps_made, maps_kept; /* since and by the last census */
	struct mapping_list memory;  /* that was accessible, in order; empty once it is applied */
	uint64_t time;		     /* when that had been read */
	uint32_t number;	     /* it speaks for the maps whose `census` is lower */
};

/* Call it before each map of a process. It takes or applies a census if one is due. */
MUST_CHECK struct error *map_census_step(struct machine *machine, struct machine_process *process,
					 const struct mmap_record *mmap, uint64_t time);
/* `copy` starts zeroed. */
MUST_CHECK struct error *map_census_copy(const struct map_census *census, struct map_census *copy);
