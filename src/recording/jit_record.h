/*
 * The records in which `perfsym record` keeps the logs of JIT compilers. perf fails on a type that
 * it does not know, so they borrow one that it has skipped since 2013, and begin with a mark of
 * their own. They have no time to be sorted by, and precede the samples that they may concern.
 */
#pragma once

#include "base/text.h"
#include "recording/info.h"

/* Recordings store these values, so none may change. */
enum jit_log_kind {
	LOG_JITDUMP = 0,
	LOG_PERF_MAP = 1,
	LOG_KIND_COUNT
};

/* Recordings store these values, so none may change. */
enum jit_record_kind {
	JIT_FOLLOWED = 0, /* `user` and `began` describe the process */
	JIT_GREW = 1,	  /* `data` was added to `log` between `since` and `by` */
	JIT_LOST = 2,	  /* what was added to `log` after `since` is not kept */
	JIT_ENDED = 3,	  /* the program has ended, and adds nothing more */
};

#define NO_USER UINT32_MAX

enum {
	JIT_RECORD_MAX_DATA = 63 * KIB
};

struct jit_record {
	enum jit_record_kind kind;
	enum jit_log_kind log;
	/* With the time of any of its records, a pid stands for one run of one program. */
	int32_t pid;
	uint64_t moment;

	uint64_t since, by; /* by the recording's clock */
	struct bytes data;  /* whole lines of a perf map, or the next bytes of a jitdump */
	uint32_t user;	    /* or NO_USER */
	uint64_t began;	    /* as a time of day; 0 if not known */
};

void jit_record_put(struct text *out, const struct jit_record *jit);
/* False for any other record. `data` points into the record. */
bool jit_record_decode(const struct recording_info *info, const struct record *record,
		       struct jit_record *jit);
