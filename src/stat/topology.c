#include "stat/topology.h"

#include <stdio.h>

#include "base/limits.h"
#include "capture/settings.h"
#include "recording/feature_encoding.h"
#include "recording/features.h"

#define CPU_DIRECTORY "/sys/devices/system/cpu/cpu%d"
#define NODE_DIRECTORY "/sys/devices/system/node"

static const struct cpu_location nowhere = {
	.socket = -1, .core = -1, .node = -1, .cache_level = -1, .cache = -1
};

/* Of a list of CPUs, this yields the first. */
static int32_t read_number(int32_t cpu, const char *folder, const char *name)
{
	struct kernel_setting setting;

	return kernel_setting_read(&setting, NULL, CPU_DIRECTORY "/%s/%s", cpu, folder, name)
		       ? (int32_t)strtol(setting.text, NULL, 10)
		       : -1;
}

static void find_cache(int32_t cpu, unsigned wanted, struct cpu_location *location)
{
	for (unsigned index = 0;; index++) {
		char folder[32];

		snprintf(folder, sizeof(folder), "cache/index%u", index);

		int32_t level = read_number(cpu, folder, "level");

		if (level < 0)
			return;
		if (level > location->cache_level && (!wanted || (unsigned)level == wanted)) {
			location->cache_level = level;
			location->cache = read_number(cpu, folder, "shared_cpu_list");
		}
	}
}

static struct cpu_location locate(int32_t cpu, unsigned cache_level)
{
	struct cpu_location location = nowhere;
	int32_t die = read_number(cpu, "topology", "die_id");
	int32_t cluster = read_number(cpu, "topology", "cluster_id");

	location.socket = read_number(cpu, "topology", "physical_package_id");
	location.die = MAX(die, 0);
	location.cluster = MAX(cluster, 0);
	location.core = read_number(cpu, "topology", "core_id");
	find_cache(cpu, cache_level, &location);
	return location;
}

static struct error *find_nodes(struct cpu_topology *topology)
{
	AUTO(vec_free) struct number_set nodes = { 0 };
	struct kernel_setting list;

	if (kernel_setting_read(&list, NULL, NODE_DIRECTORY "/has_cpu"))
		TRY(error_tolerate(number_set_parse(list.text, "nodes", &nodes)));
	vec_for_each(node, &nodes.list) {
		AUTO(vec_free) struct number_set cpus = { 0 };

		if (kernel_setting_read(&list, NULL, NODE_DIRECTORY "/node%d/cpulist", *node))
			TRY(error_tolerate(number_set_parse(list.text, "CPUs", &cpus)));
		vec_for_each(cpu, &cpus.list)
			if ((size_t)*cpu < topology->by_cpu.count)
				topology->by_cpu.items[*cpu].node = *node;
	}
	return NULL;
}

struct error *cpu_topology_read(const struct number_set *online, unsigned cache_level,
				struct cpu_topology *topology)
{
	bool has_level = !cache_level;

	for (int32_t cpu = 0; cpu <= *vec_last(&online->list); cpu++) {
		TRY(vec_push(&topology->by_cpu, locate(cpu, cache_level)));
		has_level |= vec_last(&topology->by_cpu)->cache_level >= 0;
	}
	if (!has_level)
		return error_new(ERROR_USAGE, "--per-cache: these CPUs have no L%u", cache_level);
	return find_nodes(topology);
}

/* The feature has lists of siblings before the ids, and again before those of dies. Ours are empty.
 */
struct error *cpu_topology_store(const struct cpu_topology *topology, struct recording_info *info)
{
	AUTO(text_free) struct text out = { 0 };

	put_u32(&out, 0);
	put_u32(&out, 0);
	vec_for_each(location, &topology->by_cpu) {
		put_u32(&out, (uint32_t)location->core);
		put_u32(&out, (uint32_t)location->socket);
	}
	put_u32(&out, 0);
	vec_for_each(location, &topology->by_cpu)
		put_u32(&out, (uint32_t)location->die);
	TRY(text_error(&out));
	info->cpu_count = (uint32_t)topology->by_cpu.count;
	return recording_set_feature(info, FEATURE_CPU_TOPOLOGY,
				     (struct bytes){ (const uint8_t *)out.data, out.size });
}

static void skip_siblings(struct cursor *cursor)
{
	for (uint32_t count = cursor_u32(cursor); count && !cursor->overrun; count--)
		cursor_feature_string(cursor);
}

struct error *cpu_topology_load(const struct recording_info *info, struct cpu_topology *topology)
{
	struct cursor cursor = feature_cursor(info, FEATURE_CPU_TOPOLOGY);

	skip_siblings(&cursor);
	skip_siblings(&cursor);
	if (info->cpu_count > MIN(cursor.left / (2 * sizeof(uint32_t)), LIMIT_CPUS))
		return NULL;
	TRY(vec_resize(&topology->by_cpu, info->cpu_count));
	vec_for_each(location, &topology->by_cpu) {
		*location = nowhere;
		location->core = (int32_t)cursor_u32(&cursor);
		location->socket = (int32_t)cursor_u32(&cursor);
	}
	skip_siblings(&cursor);
	vec_for_each(location, &topology->by_cpu) {
		int32_t die = (int32_t)cursor_u32(&cursor);

		location->die = MAX(die, 0);
	}
	return NULL;
}

struct place_id place_id_of(const struct cpu_topology *topology, enum place_kind kind, int32_t cpu)
{
	struct cpu_location at =
		(size_t)cpu < topology->by_cpu.count ? topology->by_cpu.items[cpu] : nowhere;

	switch (kind) {
	case PLACE_CORE: /* some machines number the cores of each cluster from 0 */
		return (struct place_id){ { at.socket, at.die, at.core, at.cluster } };
	case PLACE_CACHE:
		return (struct place_id){ { at.socket, at.die, at.cache_level, at.cache } };
	case PLACE_CLUSTER:
		return (struct place_id){ { at.socket, at.die, at.cluster } };
	case PLACE_DIE:
		return (struct place_id){ { at.socket, at.die } };
	case PLACE_SOCKET:
		return (struct place_id){ { at.socket } };
	case PLACE_NODE:
		return (struct place_id){ { at.node } };
	case PLACE_WHOLE:
	case PLACE_THREAD:
	case PLACE_CPU:
		break;
	}
	return (struct place_id){ { cpu } };
}

int place_id_compare(const struct place_id *a, const struct place_id *b)
{
	for (size_t i = 0; i < ARRAY_SIZE(a->parts); i++)
		if (a->parts[i] != b->parts[i])
			return COMPARE(a->parts[i], b->parts[i]);
	return 0;
}

void place_id_put(struct text *text, enum place_kind kind, struct place_id id)
{
	static const char *const prefixes[][ARRAY_SIZE(id.parts)] = {
		[PLACE_CPU] = { "CPU" },
		[PLACE_CORE] = { "S", "-D", "-C" },
		[PLACE_CACHE] = { "S", "-D", "-L", "-ID" },
		[PLACE_CLUSTER] = { "S", "-D", "-CLS" },
		[PLACE_DIE] = { "S", "-D" },
		[PLACE_SOCKET] = { "S" },
		[PLACE_NODE] = { "N" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(id.parts) && prefixes[kind][i]; i++)
		text_printf(text, "%s%d", prefixes[kind][i], id.parts[i]);
}
