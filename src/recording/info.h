/* What a recording says about itself: its events, its machine and its objects' build-ids. */
#pragma once

#include <linux/perf_event.h>
#include <time.h>

#include "base/arch.h"
#include "base/arena.h"
#include "base/vec.h"
#include "recording/record.h"

/* It never moves, and lives as long as its recording. */
struct event {
	struct perf_event_attr attr; /* in this machine's byte order, cut or zero-padded to fit */
	const char *name;	     /* as perf shows it; printable */
	size_t index;		     /* among the recording's events */
	const struct event *leader;  /* of its group; itself if it has none */
	VEC(uint64_t) ids;
};

struct recorded_build_id {
	struct build_id id;
	int32_t pid; /* -1 for the host, else the guest's */
	enum cpu_mode mode;
	const char *path;
};

/* One function of a BPF program, as the JIT compiled it. */
struct recorded_bpf_code {
	struct runtime_addr start;
	struct bytes code;
	uint32_t program_id;
	uint8_t tag[8];
};

/* What was not recorded is NULL or zero. Strings are printable. */
struct recording_info {
	const char *path;	     /* as given; "-" for standard input */
	const char *kcore_directory; /* the recording's kcore_dir */
	struct timespec written; /* the file's modification time; zero for pipes and live data */
	bool is_pipe, is_live, is_swapped;

	const char *hostname, *release, *tool_version;
	enum arch arch;
	uint32_t cpu_count;
	uint64_t first_sample_time, last_sample_time;

	VEC(struct event *) events;
	VEC(struct recorded_build_id) build_ids;
	VEC(struct recorded_bpf_code) bpf_code;
	struct bytes tracing_data; /* tracepoint formats */

	struct arena arena;
};

/* The event that a sample id belongs to, or NULL. */
const struct event *recording_event_by_id(const struct recording_info *info, uint64_t id);

void recording_info_free(struct recording_info *info);
