/* What a recording says about itself: its events, its machine and its objects' build-ids. */
#pragma once

#include <linux/perf_event.h>
#include <sys/types.h>
#include <time.h>

#include "base/arch.h"
#include "base/arena.h"
#include "base/table.h"
#include "base/vec.h"
#include "recording/format.h"
#include "recording/record.h"

/* Where an event's records keep their origin, in bytes. 0: they do not. */
struct sample_id_layout {
	uint8_t thread, time, id, cpu;
	uint8_t size; /* a record shorter than this has none of them */
};

/* It never moves, and lives as long as its recording. */
struct event {
	struct perf_event_attr attr; /* in this machine's byte order, cut or zero-padded to fit */
	const char *name;	     /* as perf shows it; printable */
	size_t index;		     /* among the recording's events */
	const struct event *leader;  /* of its group; itself if it has none */
	VEC(uint64_t) ids;

	struct bytes recorded_attr; /* all of it, if it came from a file in this byte order */
	const char *group_name;	    /* of a leader whose group has one */
	bool is_named;		    /* by the recording; else `name` is made up from `attr` */
	bool has_branch_counters;   /* it or another of its group asks for them */
	struct sample_id_layout in_sample;  /* counted from the record's start */
	struct sample_id_layout in_trailer; /* counted back from its end */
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
	const char *path;		  /* as given; "-" for standard input */
	const char *kcore_directory;	  /* the recording's kcore_dir */
	struct timespec created, written; /* the file's times; zero for pipes and live data */
	uid_t owner;			  /* of the file; root for pipes and live data */
	bool is_pipe, is_live, is_swapped;

	const char *hostname, *release, *tool_version;
	enum arch arch;
	uint32_t cpu_count;
	uint64_t first_sample_time, last_sample_time;
	VEC(const char *) command_line;

	VEC(struct event *) events;
	struct table events_by_id;
	VEC(struct recorded_build_id) build_ids;
	VEC(struct recorded_bpf_code) bpf_code;
	struct bytes tracing_data; /* tracepoint formats */

	/* As stored, so in the recording's byte order. `data` is NULL for those it lacks. */
	struct bytes features[FEATURE_COUNT];
	struct file_section data; /* where a file keeps its records */

	struct arena arena;
};

/* One of the attributes' one-bit members, by its position. */
bool event_has_flag(const struct event *event, unsigned position);

/* The type of the PMU that a generic hardware event is tied to, or 0. */
static inline uint32_t attr_pmu_in_config(const struct perf_event_attr *attr)
{
	bool is_generic = attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;

	return is_generic ? (uint32_t)(attr->config >> PERF_PMU_TYPE_SHIFT) : 0;
}

/* How many events, itself included, an event leads. Members follow their leader. */
size_t event_group_size(const struct recording_info *info, const struct event *event);

/* Appends an event. With a NULL `name` it gets perf's name for its attributes. */
MUST_CHECK struct error *recording_add_event(struct recording_info *info,
					     const struct perf_event_attr *attr, const char *name,
					     struct event **event);
MUST_CHECK struct error *recording_name_event(struct recording_info *info, struct event *event,
					      const char *name);
MUST_CHECK struct error *recording_add_event_id(struct recording_info *info, struct event *event,
						uint64_t id);
/* These two copy what they are given. */
MUST_CHECK struct error *recording_add_build_id(struct recording_info *info,
						const struct recorded_build_id *entry);
MUST_CHECK struct error *recording_set_feature(struct recording_info *info, unsigned feature,
					       struct bytes contents);

/* Whether perf wrote it, whose version is a bare number. It then has none of our own records. */
static inline bool recording_is_perfs(const struct recording_info *info)
{
	return info->tool_version && info->tool_version[0] >= '0' && info->tool_version[0] <= '9';
}

/* By its host's name. One that has none is taken to be. */
bool recording_is_of_this_host(const struct recording_info *info);

/* The event that a sample id belongs to, or NULL. */
const struct event *recording_event_by_id(const struct recording_info *info, uint64_t id);

void recording_info_free(struct recording_info *info);
