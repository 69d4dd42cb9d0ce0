/*
 * The records in which `perfsym record` stores the perf maps and jitdumps of JIT compilers.
 *
 * perf fails on a record type that it does not know, so these records reuse HEADER_EVENT_TYPE,
 * which perf has skipped since 2013, and begin with a magic string. They have no timestamp to sort
 * by, and precede the samples that they may concern.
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
	JIT_DIVERGED = 4, /* at `by`, the ranges in `data` differed from the parent's memory */
};

/* A program's ranges come in the order of their addresses. */
struct diverged_range {
	uint64_t start, end;
};

#define NO_USER UINT32_MAX

enum {
	JIT_RECORD_MAX_DATA = 63 * KIB
};

struct jit_record {
	enum jit_record_kind kind;
	enum jit_log_kind log;
	/*
	 * A pid can be reused. Together, `pid` and `moment` identify one run of one program;
	 * `moment` is the time of one of that run's records.
	 */
	int32_t pid;
	uint64_t moment;

	uint64_t since, by; /* by the recording's clock */
	struct bytes data;  /* whole lines of a perf map, or the next bytes of a jitdump */
	uint32_t user;	    /* or NO_USER */
	uint64_t began;	    /* the process's start, as a time of day; 0 if not known */
};

void jit_record_put(struct text *out, const struct jit_record *jit);
/* Returns false unless `record` is a valid JIT record. `jit->data` points into the record. */
bool jit_record_decode(const struct recording_info *info, const struct record *record,
		       struct jit_record *jit);
