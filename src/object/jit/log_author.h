/*
 * Whether a log on disk is the program's own. Only a pid ties the two together, and /tmp keeps the
 * logs of earlier and later processes with that pid, and whatever other users put there.
 */
#pragma once

#include "base/clock.h"
#include "object/jit/jit_program.h"
#include "object/jit/process_status.h"

/* A file is stamped by a clock that lags behind the time of day, by a jiffy as a rule. */
#define FILE_TIME_LAG (50 * (uint64_t)NS_PER_MS)

/* For a file that was last modified at `time`. Some file systems keep only every other second. */
static inline uint64_t file_time_lag(uint64_t time)
{
	return time % NS_PER_SECOND ? FILE_TIME_LAG : 2 * (uint64_t)NS_PER_SECOND;
}

/* Who can have written the log, and when. */
struct log_author {
	struct process_status process; /* it `exists` only if it still runs here */
	uint32_t user;		       /* besides root and whoever reads */
	struct time_window by_day;     /* as times of day */
	struct time_window by_recording;
	uint64_t dump_inode;
};

/* `kept` is NULL if the recorder did not follow the program. */
MUST_CHECK struct error *log_author_find(const struct object *object,
					 const struct kept_program *kept,
					 struct log_author *author);

/* A log's file, unless it is a copy, whose owner and times say nothing. */
struct log_file {
	const struct stat *status;
	uid_t link_owner; /* of the name, which may be a symbolic link */
};

/* Both are phrases, and NULL if nothing speaks against the log. */
struct log_doubt {
	const char *reason, *remedy;
};

struct log_doubt log_author_check(const struct log_author *author, const struct jit_log *log,
				  struct log_file file);
