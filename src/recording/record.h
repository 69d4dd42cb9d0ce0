/*
 * The records of a recording, the record_source interface through which a file, a pipe and a live
 * ring buffer yield them, and decoders for the side-band records.
 *
 * A source hands out records in time order and in this machine's byte order, and has checked that
 * each has at least its header. The decoders here check the rest. Data without a fixed layout keeps
 * the recording's byte order: raw data, stack copies, and the bodies of tool records (those that
 * the recording tool writes, not the kernel).
 */
#pragma once

#include "base/address.h"
#include "base/build_id.h"
#include "base/cursor.h"
#include "base/error.h"
#include "recording/format.h"

struct loss_log;
struct recording_info;

/* Recordings store these values, which are the kernel's and perf's. */
enum perf_record_type {
	RECORD_MMAP = 1,
	RECORD_LOST = 2,
	RECORD_COMM = 3,
	RECORD_EXIT = 4,
	RECORD_THROTTLE = 5,
	RECORD_UNTHROTTLE = 6,
	RECORD_FORK = 7,
	RECORD_READ = 8,
	RECORD_SAMPLE = 9,
	RECORD_MMAP2 = 10,
	RECORD_AUX = 11,
	RECORD_ITRACE_START = 12,
	RECORD_LOST_SAMPLES = 13,
	RECORD_SWITCH = 14,
	RECORD_SWITCH_CPU_WIDE = 15,
	RECORD_NAMESPACES = 16,
	RECORD_KSYMBOL = 17,
	RECORD_BPF_EVENT = 18,
	RECORD_CGROUP = 19,
	RECORD_TEXT_POKE = 20,
	RECORD_AUX_OUTPUT_HW_ID = 21,
	RECORD_CALLCHAIN_DEFERRED = 22,

	/* The rest come from the recording tool and not from the kernel. */
	RECORD_HEADER_ATTR = 64,
	RECORD_HEADER_EVENT_TYPE = 65,
	RECORD_HEADER_TRACING_DATA = 66,
	RECORD_HEADER_BUILD_ID = 67,
	RECORD_FINISHED_ROUND = 68,
	RECORD_ID_INDEX = 69,
	RECORD_AUXTRACE_INFO = 70,
	RECORD_AUXTRACE = 71,
	RECORD_AUXTRACE_ERROR = 72,
	RECORD_THREAD_MAP = 73,
	RECORD_CPU_MAP = 74,
	RECORD_STAT_CONFIG = 75,
	RECORD_STAT = 76,
	RECORD_STAT_ROUND = 77,
	RECORD_EVENT_UPDATE = 78,
	RECORD_TIME_CONV = 79,
	RECORD_HEADER_FEATURE = 80,
	RECORD_COMPRESSED = 81,
	RECORD_FINISHED_INIT = 82,
	RECORD_COMPRESSED2 = 83,
	RECORD_BPF_METADATA = 84,
	RECORD_SCHEDSTAT_CPU = 85,
	RECORD_SCHEDSTAT_DOMAIN = 86,

	/* These are the records of Android's simpleperf that perfsym reads. */
	RECORD_SIMPLEPERF_FIRST = 32768,
	RECORD_SIMPLEPERF_SPLIT = 32772,
	RECORD_SIMPLEPERF_SPLIT_END = 32773,
	RECORD_SIMPLEPERF_EVENT_ID = 32774,
	RECORD_SIMPLEPERF_TRACING_DATA = 32777,
};

/* The CPU mode of a record, numbered as in the low bits of its `misc`. */
enum cpu_mode {
	MODE_UNKNOWN = 0,
	MODE_KERNEL = 1,
	MODE_USER = 2,
	MODE_HYPERVISOR = 3,
	MODE_GUEST_KERNEL = 4,
	MODE_GUEST_USER = 5,
};

static inline enum cpu_mode cpu_mode_of(uint16_t misc)
{
	return (misc & 7) <= MODE_GUEST_USER ? (enum cpu_mode)(misc & 7) : MODE_UNKNOWN;
}

static inline bool mode_is_guest(enum cpu_mode mode)
{
	return mode == MODE_GUEST_KERNEL || mode == MODE_GUEST_USER;
}

static inline bool mode_is_kernel(enum cpu_mode mode)
{
	return mode == MODE_KERNEL || mode == MODE_GUEST_KERNEL;
}

struct record {
	const uint8_t *data;	   /* from the header on; NULL when the source has no more */
	const struct event *event; /* never NULL for a sample */
	/* If a sample's user call chain was deferred, this is its CALLCHAIN_DEFERRED record. */
	const uint8_t *deferred;
	uint64_t time;	 /* 0 if it has none */
	uint64_t offset; /* in the file, for messages */
	uint32_t type;
	uint16_t misc;
	uint16_t size;
	bool is_stable; /* `data` and `deferred` outlive the next call to the source */
};

static inline struct cursor record_body(const struct record *record)
{
	return cursor_over(record->data + RECORD_HEADER_SIZE, record->size - RECORD_HEADER_SIZE,
			   false);
}

static inline bool record_is_from_tool(const struct record *record)
{
	return record->type >= RECORD_HEADER_ATTR;
}

/* Whether it is a LOST_SAMPLES record, but not of samples that a BPF filter dropped on purpose. */
static inline bool record_counts_lost_samples(const struct record *record)
{
	return record->type == RECORD_LOST_SAMPLES && !(record->misc & MISC_DROPPED_BY_FILTER);
}

/*
 * perfsym marks where its events were turned off and on, with LOST_SAMPLES records that count
 * nothing and so mean nothing to perf. No span may be measured across such a pause.
 */
static inline bool record_is_pause_mark(const struct record *record)
{
	return record->type == RECORD_LOST_SAMPLES &&
	       record->misc & (MISC_PAUSE_BEGINS | MISC_PAUSE_ENDS);
}

/* Clears the record, and fills in what its header says. */
static inline void record_set(struct record *record, const uint8_t *data)
{
	struct record_header header;

	/* Members are set one by one, since copying a freshly built struct stalls the CPU. */
	memcpy(&header, data, sizeof(header));
	memset(record, 0, sizeof(*record));
	record->data = data;
	record->type = header.type;
	record->misc = header.misc;
	record->size = header.size;
}

/* Copies member by member, since a wide load of freshly stored members stalls the CPU. */
static inline void record_copy(struct record *to, const struct record *from)
{
	to->data = from->data;
	to->event = from->event;
	to->deferred = from->deferred;
	to->time = from->time;
	to->offset = from->offset;
	to->type = from->type;
	to->misc = from->misc;
	to->size = from->size;
	to->is_stable = from->is_stable;
}

static inline struct record record_at(const uint8_t *data)
{
	struct record record;

	record_set(&record, data);
	return record;
}

struct record_source {
	/*
	 * Yields the next record, or one with NULL `data` if there is none. A live source may have
	 * more on a later call.
	 */
	struct error *(*next)(struct record_source *source, struct record *record);
	/*
	 * The info is constant, except that a call that yields a tool record may add events, event
	 * ids or build-ids, and any call may set `is_incomplete`.
	 */
	struct recording_info *info;
	/*
	 * Optional: yields up to `most` further records in one call, as many as `next` could yield
	 * without reading on. They and the last record from `next` are valid until `next` is called
	 * again.
	 */
	size_t (*more)(struct record_source *source, struct record *records, size_t most);
	/*
	 * Opens a second source on the same recording, which starts at the beginning and gives no
	 * warnings. It must be closed before the first. Any thread may call this. The member is
	 * NULL if the records can be read only once.
	 */
	struct error *(*reopen)(const struct record_source *source, struct record_source **second);
	/*
	 * Only a source from `reopen` has `next_side_band` and `close`. Use `next_side_band`
	 * instead of `next` to get every record except the samples, in file order.
	 */
	struct error *(*next_side_band)(struct record_source *second, struct record *record);
	void (*close)(struct record_source *second);

	struct loss_log *losses; /* optional; only the thread that reads the source may use it */
};

static inline void second_source_closep(struct record_source **second)
{
	if (*second)
		(*second)->close(*second);
}

/*
 * Decoded side-band records. Their strings and bytes point into the record, and are untrusted. Each
 * record_decode_*() function returns false if the record is too short or a string lacks its NUL.
 */

struct mmap_record { /* MMAP and MMAP2 */
	int32_t pid, tid;
	struct mapping mapping;
	uint32_t major, minor;
	uint64_t inode, inode_generation; /* 0 unless recorded */
	struct build_id build_id;
	uint32_t protection, flags; /* for MMAP, made up from `misc` */
	const char *path;
};

struct comm_record {
	int32_t pid, tid;
	bool is_exec;
	const char *name;
};

struct cgroup_record {
	uint64_t id;
	const char *path;
};

struct namespaces_record {
	int32_t pid, tid;
	const void *links; /* a device and an inode for each; see load_u64() */
	size_t count;
};

struct task_record { /* FORK and EXIT */
	int32_t pid, parent_pid, tid, parent_tid;
	uint64_t time;
};

struct lost_record { /* LOST and LOST_SAMPLES */
	uint64_t id, count;
};

struct switch_record { /* SWITCH and SWITCH_CPU_WIDE */
	bool is_out, is_preempted;
	int32_t other_pid, other_tid;
};

struct ksymbol_record {
	struct runtime_addr start;
	uint32_t size;
	uint16_t kind; /* PERF_RECORD_KSYMBOL_TYPE_* */
	bool is_unregister;
	const char *name;
};

struct text_poke_record {
	struct runtime_addr address;
	struct bytes old_bytes, new_bytes;
};

struct deferred_record {
	uint64_t cookie;
	const void *chain; /* user addresses; see load_u64() */
	size_t length;
};

bool record_decode_mmap(const struct record *record, struct mmap_record *mmap);
bool record_decode_comm(const struct record *record, struct comm_record *comm);
bool record_decode_cgroup(const struct record *record, struct cgroup_record *cgroup);
bool record_decode_namespaces(const struct record *record, struct namespaces_record *namespaces);
bool record_decode_task(const struct record *record, struct task_record *task);
bool record_decode_lost(const struct record *record, struct lost_record *lost);
bool record_decode_switch(const struct record *record, struct switch_record *change);
bool record_decode_ksymbol(const struct record *record, struct ksymbol_record *ksymbol);
bool record_decode_text_poke(const struct record *record, struct text_poke_record *poke);
bool record_decode_deferred(const struct record *record, struct deferred_record *deferred);

/* Returns a name such as "MMAP2" or "SAMPLE", or else "UNKNOWN". */
const char *record_type_name(uint32_t type);
/* Returns the name in /proc/PID/ns of the namespace at an index of a record, or else "UNKNOWN". */
const char *namespace_kind_name(size_t index);
