/*
 * The layout of perf.data, shared by the reader and the writer.
 *
 *   file:  header, event ids, attributes, records, a table of features, the features
 *   pipe:  magic, 16, records; attributes and features travel as records of their own
 */
#pragma once

#include "base/macros.h"

#define PERF_MAGIC 0x32454c4946524550ULL /* "PERFILE2" on a little-endian machine */
#define PERF_OLD_MAGIC "PERFFILE"	 /* the same in either byte order */
#define ANONYMOUS_GROUP "{anon_group}"
/* perfsym stores this mark in the obsolete `event_types.offset` until a file is complete. */
#define UNFINISHED_MARK UINT64_MAX

/* With one more byte, this stands in for the stack copy of a sample that was unwound. */
#define UNWOUND_MARK "unwound"

/* Some systems' <linux/perf_event.h> is too old to define these constants. */
#define CONTEXT_USER_DEFERRED ((uint64_t)-640)
#define BRANCH_TYPE_COUNTERS (1ULL << 19)
#define READ_FORMAT_LOST (1ULL << 4)
#define ATTR_FLAG_DEFER_CALLCHAIN 38

#define RECORD_HEADER_SIZE sizeof(struct record_header)

enum {
	PIPE_HEADER_SIZE = 16,
	RECORD_MAX_SIZE = UINT16_MAX,
	ATTR_FLAGS_OFFSET = 40, /* of the bit fields of perf_event_attr */
	BRANCH_WORDS = 3,	/* from, to, flags */
	EVENT_UPDATE_NAME = 2,
	RECORDING_COMPRESSION_ZSTD = 1,
	MISC_BUILD_ID_SIZE = 1 << 15, /* a build-id entry states the size of its id */
	MISC_DROPPED_BY_FILTER = 1 << 15,
	MISC_PAUSE_BEGINS = 1 << 13, /* see record_is_pause_mark() */
	MISC_PAUSE_ENDS = 1 << 14,
	STRING_ALIGNMENT = 64, /* of the strings in feature sections */
};

/* The optional sections of the header. Recordings store these values, perf's HEADER_* bits. */
enum feature {
	FEATURE_TRACING_DATA = 1,
	FEATURE_BUILD_ID = 2,
	FEATURE_HOSTNAME = 3,
	FEATURE_OSRELEASE = 4,
	FEATURE_VERSION = 5,
	FEATURE_ARCH = 6,
	FEATURE_NRCPUS = 7,
	FEATURE_CPUDESC = 8,
	FEATURE_CPUID = 9,
	FEATURE_TOTAL_MEM = 10,
	FEATURE_CMDLINE = 11,
	FEATURE_EVENT_DESC = 12,
	FEATURE_CPU_TOPOLOGY = 13,
	FEATURE_NUMA_TOPOLOGY = 14,
	FEATURE_BRANCH_STACK = 15,
	FEATURE_PMU_MAPPINGS = 16,
	FEATURE_GROUP_DESC = 17,
	FEATURE_AUXTRACE = 18,
	FEATURE_STAT = 19,
	FEATURE_CACHE = 20,
	FEATURE_SAMPLE_TIME = 21,
	FEATURE_MEM_TOPOLOGY = 22,
	FEATURE_CLOCKID = 23,
	FEATURE_DIR_FORMAT = 24,
	FEATURE_BPF_PROG_INFO = 25,
	FEATURE_BPF_BTF = 26,
	FEATURE_COMPRESSED = 27,
	FEATURE_CPU_PMU_CAPS = 28,
	FEATURE_CLOCK_DATA = 29,
	FEATURE_HYBRID_TOPOLOGY = 30,
	FEATURE_PMU_CAPS = 31,
	FEATURE_KNOWN_END,

	FEATURE_COUNT = 256,
};

struct record_header {
	uint32_t type;
	uint16_t misc, size;
};

/* A range of bytes in a perf.data file. */
struct file_section {
	uint64_t offset, size;
};

struct file_header {
	uint64_t magic;
	uint64_t size;	    /* of this header; the oldest files lack `features` */
	uint64_t attr_size; /* of one entry of `attrs`: an attribute, then the section of its ids */
	struct file_section attrs, data, event_types;
	uint64_t features[FEATURE_COUNT / 64];
};
