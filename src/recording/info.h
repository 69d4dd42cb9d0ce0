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

/* The byte offsets of the sample id fields in an event's records. 0 means an absent field. */
struct sample_id_layout {
	uint8_t thread, time, id, cpu;
	uint8_t size; /* a record shorter than this has none of them */
};

/* One event of a recording. It never moves in memory, and lives as long as the recording. */
struct event {
	struct perf_event_attr attr; /* in this machine's byte order, cut or zero-padded to fit */
	const char *name;	     /* as perf shows it; printable */
	size_t index;		     /* among the recording's events */
	const struct event *leader;  /* of its group; itself if it has none */
	VEC(uint64_t) ids;

	struct bytes recorded_attr; /* the whole stored attr, if the file has this byte order */
	const char *group_name;	    /* set only on the leader of a named group */
	bool is_named;		    /* false if `name` was made up from `attr` */
	bool is_derived;	    /* by a tracker, and not recorded */
	bool has_branch_counters;   /* it or another member of its group asks for them */
	bool skids;		    /* its ip is of the instruction after the one that caused it */
	const char *unit;	    /* the field that --weight-by made its period, or NULL */
	struct sample_id_layout in_sample;  /* offsets from the start of a sample */
	struct sample_id_layout in_trailer; /* offsets back from the end of any other record */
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
	struct bytes code; /* empty if it is not stored here */
	uint32_t size, program_id, btf_id;
	uint8_t tag[8];
	struct bytes lines, line_addresses; /* of its whole program; see bpf_code.h */
};

/* A member that was not recorded is NULL or zero. All strings are safe to print. */
struct recording_info {
	const char *path;		  /* as given; "-" for standard input */
	const char *kcore_directory;	  /* the recording's kcore_dir */
	struct timespec created, written; /* the file's times; zero for pipes and live data */
	uid_t owner;			  /* of the file; root for pipes and live data */
	bool is_pipe, is_live, is_swapped;
	bool is_incomplete; /* cut short or damaged, which is known only once it has been read */

	const char *hostname, *release, *tool_version;
	enum arch arch;
	uint32_t cpu_count, cache_line_size;
	uint64_t first_sample_time, last_sample_time;
	VEC(const char *) command_line;

	VEC(struct event *) events;
	size_t derived_event_count; /* among `events`; no record belongs to them */
	struct table events_by_id;
	VEC(struct recorded_build_id) build_ids;
	VEC(struct recorded_bpf_code) bpf_code;
	struct bytes tracing_data; /* tracepoint formats */

	/* The raw feature sections, in the recording's byte order. `data` is NULL if absent. */
	struct bytes features[FEATURE_COUNT];
	struct file_section data; /* where a file keeps its records */

	struct arena arena;
};

static inline uint32_t recording_cache_line(const struct recording_info *info)
{
	return info->cache_line_size ?: CACHE_LINE;
}

/* Reads a perf_event_attr flag by its bit position, for flags that the system's header lacks. */
bool event_has_flag(const struct event *event, unsigned position);

static inline bool event_is_software(const struct event *event, enum perf_sw_ids id)
{
	return event->attr.type == PERF_TYPE_SOFTWARE && event->attr.config == id;
}

/* Whether it is the event of the waits that `perf record --off-cpu` measures with BPF. */
static inline bool event_is_perfs_off_cpu(const struct event *event)
{
	return event_is_software(event, PERF_COUNT_SW_BPF_OUTPUT) &&
	       streq(event->name, "offcpu-time");
}

/* Whether the event's period is in nanoseconds. */
static inline bool event_is_clock(const struct event *event)
{
	return event_is_software(event, PERF_COUNT_SW_CPU_CLOCK) ||
	       event_is_software(event, PERF_COUNT_SW_TASK_CLOCK) || event_is_perfs_off_cpu(event);
}

/* Whether each of its samples is a stretch of time that was measured. */
static inline bool event_is_of_spans(const struct event *event)
{
	return event->is_derived || event_is_perfs_off_cpu(event);
}

/* Whether its samples have call chains or copies of the stack. */
static inline bool event_has_stacks(const struct event *event)
{
	return event->attr.sample_type & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER) ||
	       (event_is_perfs_off_cpu(event) && event->attr.sample_type & PERF_SAMPLE_RAW);
}

static inline bool event_has_every_hit(const struct event *event)
{
	return !event->attr.freq && event->attr.sample_period <= 1;
}

/* Whether `full_name` is `name` plus modifiers, which follow a colon or the closing slash. */
bool event_name_means(const char *name, const char *full_name);

/* Works out `in_sample` and `in_trailer` from the attributes. */
void event_lay_out_ids(struct event *event);

/* Returns the PMU type in the upper half of a generic hardware event's config, or 0. */
static inline uint32_t attr_pmu_in_config(const struct perf_event_attr *attr)
{
	bool is_generic = attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;

	return is_generic ? (uint32_t)(attr->config >> PERF_PMU_TYPE_SHIFT) : 0;
}

/*
 * Returns the size of the group that `event` leads: 1 if it is alone, and 0 if it is only a member.
 * Members directly follow their leader in `events`.
 */
size_t event_group_size(const struct recording_info *info, const struct event *event);

/* Appends an event. With a NULL `name` it gets perf's name for its attributes. */
MUST_CHECK struct error *recording_add_event(struct recording_info *info,
					     const struct perf_event_attr *attr, const char *name,
					     struct event **event);
/* The attributes of a derived event: a clock, with the fields that the recorded events can give. */
struct perf_event_attr recording_derived_attr(const struct recording_info *info);
/* Finds or appends an event that is worked out from others, with a period in nanoseconds. */
MUST_CHECK struct error *recording_derive_event(struct recording_info *info, const char *name,
						struct event **event);
MUST_CHECK struct error *recording_name_event(struct recording_info *info, struct event *event,
					      const char *name);
MUST_CHECK struct error *recording_add_event_id(struct recording_info *info, struct event *event,
						uint64_t id);
/* Copies the entry and its path into the info. */
MUST_CHECK struct error *recording_add_build_id(struct recording_info *info,
						const struct recorded_build_id *entry);
/* Copies `contents` into info->features, without decoding it. */
MUST_CHECK struct error *recording_set_feature(struct recording_info *info, unsigned feature,
					       struct bytes contents);

/*
 * Whether perf rather than perfsym wrote the recording; perf's version begins with a digit. Such a
 * recording has none of perfsym's own records.
 */
static inline bool recording_is_perfs(const struct recording_info *info)
{
	return info->tool_version && info->tool_version[0] >= '0' && info->tool_version[0] <= '9';
}

/* Compares host names. A recording without a host name counts as made on this host. */
bool recording_is_of_this_host(const struct recording_info *info);

/* Returns the last recorded event that `name` means, or NULL. */
const struct event *recording_event_called(const struct recording_info *info, const char *name);

/* Returns the event that a PERF_SAMPLE_ID value belongs to, or NULL. */
const struct event *recording_event_by_id(const struct recording_info *info, uint64_t id);

void recording_info_free(struct recording_info *info);
