#include "capture/generic_events.h"

#include "recording/event_name.h"

#define HARDWARE(name) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##name
#define SOFTWARE(name) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##name

const struct generic_event generic_events[] = {
	{ HARDWARE(BRANCH_INSTRUCTIONS), "branch-instructions", "branches", "Branches retired" },
	{ HARDWARE(BRANCH_MISSES), "branch-misses", NULL, "Branches that were mispredicted" },
	{ HARDWARE(BUS_CYCLES), "bus-cycles", NULL, "Cycles of the bus clock" },
	{ HARDWARE(CACHE_MISSES), "cache-misses", NULL, "Misses, as a rule in the last cache" },
	{ HARDWARE(CACHE_REFERENCES), "cache-references", NULL,
	  "Accesses, as a rule to the last cache" },
	{ HARDWARE(CPU_CYCLES), "cpu-cycles", "cycles", "Cycles of a core that is not halted" },
	{ HARDWARE(INSTRUCTIONS), "instructions", NULL, "Instructions retired" },
	{ HARDWARE(REF_CPU_CYCLES), "ref-cycles", NULL, "Cycles at the nominal frequency" },
	{ HARDWARE(STALLED_CYCLES_BACKEND), "stalled-cycles-backend", "idle-cycles-backend",
	  "Cycles that waited for execution or for memory" },
	{ HARDWARE(STALLED_CYCLES_FRONTEND), "stalled-cycles-frontend", "idle-cycles-frontend",
	  "Cycles that waited for instructions" },
	{ SOFTWARE(ALIGNMENT_FAULTS), "alignment-faults", NULL,
	  "Unaligned accesses that the kernel fixed up" },
	{ SOFTWARE(BPF_OUTPUT), "bpf-output", NULL, "Records that BPF programs write" },
	{ SOFTWARE(CGROUP_SWITCHES), "cgroup-switches", NULL,
	  "Switches to a thread of another cgroup" },
	{ SOFTWARE(CONTEXT_SWITCHES), "context-switches", "cs", "Switches between threads" },
	{ SOFTWARE(CPU_CLOCK), "cpu-clock", NULL, "Nanoseconds on a CPU, by the CPU's timer" },
	{ SOFTWARE(CPU_MIGRATIONS), "cpu-migrations", "migrations",
	  "Moves of a thread to another CPU" },
	{ SOFTWARE(DUMMY), "dummy", NULL, "Counts nothing, but can follow maps and threads" },
	{ SOFTWARE(EMULATION_FAULTS), "emulation-faults", NULL,
	  "Instructions that the kernel emulated" },
	{ SOFTWARE(PAGE_FAULTS_MAJ), "major-faults", NULL, "Page faults that waited for I/O" },
	{ SOFTWARE(PAGE_FAULTS_MIN), "minor-faults", NULL, "Page faults that needed no I/O" },
	{ SOFTWARE(PAGE_FAULTS), "page-faults", "faults", "Page faults of any kind" },
	{ SOFTWARE(TASK_CLOCK), "task-clock", NULL, "Nanoseconds on a CPU, by the thread's clock" },
	{ 0 },
};

bool generic_cache_event_can_occur(uint64_t config)
{
	uint8_t cache = (uint8_t)config, access = (uint8_t)(config >> 8);

	if (cache == PERF_COUNT_HW_CACHE_ITLB || cache == PERF_COUNT_HW_CACHE_BPU)
		return access == PERF_COUNT_HW_CACHE_OP_READ;
	return cache != PERF_COUNT_HW_CACHE_L1I || access != PERF_COUNT_HW_CACHE_OP_WRITE;
}

void generic_put_cache_name(struct text *text, uint64_t config)
{
	event_put_generic_name(text, &(struct perf_event_attr){ .type = PERF_TYPE_HW_CACHE,
								.config = config,
								.exclude_guest = true });
}

static bool find_named_event(struct slice name, struct perf_event_attr *attr)
{
	for (const struct generic_event *event = generic_events; event->name; event++) {
		if (slice_is_caseless(name, event->name) ||
		    (event->alias && slice_is_caseless(name, event->alias))) {
			attr->type = event->type;
			attr->config = event->config;
			return true;
		}
	}
	return false;
}

/* Takes one of a row's words off the front of `name`, with its dash, and yields the row's index. */
static bool take_part(struct slice *name, const char *const *rows, size_t count, uint64_t *index)
{
	for (size_t row = 0; row < count; row++) {
		struct slice words = slice_of(rows[row]);

		for (struct slice word; scan_word(&words, &word);) {
			if (name->size < word.size ||
			    strncasecmp(name->data, word.data, word.size) != 0)
				continue;

			struct slice rest = { name->data + word.size, name->size - word.size };

			if (rest.size && (!slice_skip(&rest, "-") || !rest.size))
				continue;
			*name = rest;
			*index = row;
			return true;
		}
	}
	return false;
}

/* CACHE[-ACCESS][-RESULT], in any of perf's spellings. LLC-misses means LLC-load-misses. */
static bool find_cache_event(struct slice name, struct perf_event_attr *attr)
{
	static const char *const caches[] = { "L1-dcache l1-d l1d L1-data",
					      "L1-icache l1-i l1i L1-instruction",
					      "LLC L2",
					      "dTLB d-tlb Data-TLB",
					      "iTLB i-tlb Instruction-TLB",
					      "branch bpu btb bpc",
					      "node" };
	static const char *const accesses[] = {
		"load loads read", "store stores write",
		"prefetch prefetches speculative-read speculative-load"
	};
	static const char *const results[] = { "refs Reference ops access", "misses miss" };
	uint64_t cache, access = 0, result = 0;

	if (!take_part(&name, caches, ARRAY_SIZE(caches), &cache) || !name.size)
		return false;
	take_part(&name, accesses, ARRAY_SIZE(accesses), &access);
	take_part(&name, results, ARRAY_SIZE(results), &result);
	if (name.size)
		return false;
	attr->type = PERF_TYPE_HW_CACHE;
	attr->config = cache | access << 8 | result << 16;
	return true;
}

static bool find_raw_event(struct slice name, struct perf_event_attr *attr)
{
	uint64_t config;

	if (!name.size || *name.data != 'r')
		return false;

	struct slice digits = { name.data + 1, name.size - 1 };

	if (!scan_hex(&digits, &config) || digits.size)
		return false;
	attr->type = PERF_TYPE_RAW;
	attr->config = config;
	return true;
}

bool generic_event_find(struct slice name, struct perf_event_attr *attr)
{
	return find_named_event(name, attr) || find_cache_event(name, attr) ||
	       find_raw_event(name, attr);
}
