/*
 * A preloaded library that gives a process the PMUs of another machine. It refuses what Linux would
 * refuse there, and backs each event that it accepts with cpu-clock, so that samples really come.
 * tests/support/simulated_pmu.py describes the machines, and shows the process their sysfs.
 */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
	MAX_CPUS = 256,
	MAX_PMUS = 32,
	MAX_FDS = 1 << 14,
	SAMPLE_BRANCH_COUNTERS = 1 << 19, /* since Linux 6.8 */
};

#define XMM_REGISTERS (~0ULL << 32)

struct simulated_pmu {
	char driver[32];
	unsigned type, counters, precision;
	char cpus[MAX_CPUS + 1]; /* '1' for each that it serves */
};

struct simulated_machine {
	unsigned linux_version; /* 612 for 6.12 */
	char online[MAX_CPUS + 1];
	struct simulated_pmu pmus[MAX_PMUS];
	size_t pmu_count;
};

struct simulated_event {
	unsigned serial; /* 0 if the descriptor is no event */
	struct perf_event_attr attr;
	int thread, cpu;
	const struct simulated_pmu *pmu; /* NULL if the real kernel has it */
	struct simulated_event *leader;	 /* itself if it has none */
	struct simulated_event *next_member;
	uint64_t id;
	bool is_idle; /* on a CPU that the real machine lacks */
	struct perf_event_mmap_page *real_ring, *shown_ring;
};

/* Finds the event's PMU. Returns the errno of perf_event_open(), or 0. */
int kernel_admit(const struct simulated_machine *machine, struct simulated_event *event);

/* Moves the records of `real_ring` to `shown_ring`, and adds to samples what only hardware has. */
void ring_forward(const struct simulated_event *owner);
const struct simulated_event *simulated_event_by_id(uint64_t id);
