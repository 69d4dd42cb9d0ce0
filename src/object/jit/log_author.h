/*
 * Checks that a JIT log on disk is the program's own. Only a pid ties the two together, and /tmp
 * keeps the logs of earlier and later processes with that pid, and whatever other users put there.
 */
#pragma once

#include "base/clock.h"
#include "object/jit/jit_program.h"
#include "object/jit/process_status.h"

/* File times come from a clock that lags the time of day, usually by one jiffy. */
#define FILE_TIME_LAG (50 * (uint64_t)NS_PER_MS)

/* Returns how early a file time may be. Some file systems keep only every other second. */
static inline uint64_t file_time_lag(uint64_t time)
{
	return time % NS_PER_SECOND ? FILE_TIME_LAG : 2 * (uint64_t)NS_PER_SECOND;
}

/* Who can have written the log, and when. */
struct log_author {
	struct process_status process; /* `exists` only if it still runs on this machine */
	uint32_t user;		       /* may own the log, as may root and the current user */
	struct time_window by_day;     /* as times of day */
	struct time_window by_recording;
	uint64_t dump_inode;
};

/* Works out who could have written an object's logs. `kept` is NULL if it was not followed. */
MUST_CHECK struct error *log_author_find(const struct object *object,
					 const struct kept_program *kept,
					 struct log_author *author);

/* The file that a log came from. It is zeroed for a copy, whose owner and times mean nothing. */
struct log_file {
	const struct stat *status;
	uid_t link_owner; /* of the name, which may be a symbolic link */
};

/* Why a log is rejected and what the user can do. Both are NULL if nothing speaks against it. */
struct log_doubt {
	const char *reason, *remedy;
};

struct log_doubt log_author_check(const struct log_author *author, const struct jit_log *log,
				  struct log_file file);
