/* Where each CPU is in the machine, and the places by which `stat` adds up its counters. */
#pragma once

#include "base/text.h"
#include "capture/number_set.h"
#include "recording/info.h"

/* An id that the machine does not tell is -1, but for a die or a cluster it is 0, as in perf. */
struct cpu_location {
	int32_t socket, die, cluster, core, node;
	int32_t cache_level, cache; /* a cache's id is its first CPU */
};

struct cpu_topology {
	VEC(struct cpu_location) by_cpu;
};

/* Reads the topology from sysfs. A `cache_level` of 0 asks for the last level. */
MUST_CHECK struct error *cpu_topology_read(const struct number_set *online, unsigned cache_level,
					   struct cpu_topology *topology);

/* A recording keeps only sockets, dies and cores. One without them leaves `topology` empty. */
MUST_CHECK struct error *cpu_topology_store(const struct cpu_topology *topology,
					    struct recording_info *info);
MUST_CHECK struct error *cpu_topology_load(const struct recording_info *info,
					   struct cpu_topology *topology);

enum place_kind {
	PLACE_WHOLE,
	PLACE_THREAD,
	PLACE_CPU,
	/* The rest are sets of CPUs. */
	PLACE_CORE,
	PLACE_CACHE,
	PLACE_CLUSTER,
	PLACE_DIE,
	PLACE_SOCKET,
	PLACE_NODE,
};

/* Equal for the CPUs of one place. Places are printed in the order of their ids. */
struct place_id {
	int32_t parts[4];
};

/* `kind` is PLACE_CPU or a set of CPUs. */
struct place_id place_id_of(const struct cpu_topology *topology, enum place_kind kind, int32_t cpu);
int place_id_compare(const struct place_id *a, const struct place_id *b);
/* Appends perf's name for the place, such as CPU3 or S0-D0-C2. */
void place_id_put(struct text *text, enum place_kind kind, struct place_id id);
