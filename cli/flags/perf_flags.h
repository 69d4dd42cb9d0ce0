/*
 * What becomes of the flags of perf that a verb does not implement. Some have nothing to do here,
 * and are accepted. The rest are refused, with our way to do their job. The parser looks here only
 * after the verb's own flags, and --help and the manual pages list the same rows.
 */
#pragma once

#include "base/scan.h"
#include "cli/verb.h"

/* How perfsym stands to what a flag asks for. Its --no- form asks for the opposite. */
enum perf_flag_stance {
	PERF_FLAG_MOOT,	  /* it tunes perf's insides: both forms are accepted */
	PERF_FLAG_ALWAYS, /* it is accepted, and its opposite is refused */
	PERF_FLAG_NEVER,  /* it is refused, and its opposite is accepted */
};

/* The verbs that share their flags. */
#define RECORD_VERBS "record,sched record,lock record,trace record,block record"
#define STAT_VERBS "stat,stat record"

struct perf_flag_row {
	const char *verbs; /* separated by commas */
	/*
	 * As --help would print them: "-r, --realtime N", or "--aio[=N]" for a value that can only
	 * be attached. A row that is refused may hold several flags, and gives no values.
	 */
	const char *spellings;
	const char *remark;  /* why there is nothing to do, or else our way */
	const char *acts_as; /* optional: the verb's own switch that does the same */
};

/* Each ends with a zeroed row. */
extern const struct perf_flag_row moot_perf_flags[], granted_perf_flags[], refused_perf_flags[];

/* One spelling in a row. Zeroed, it stands before the first. */
struct perf_flag {
	const struct perf_flag_row *row;
	enum perf_flag_stance stance;
	struct slice spelling; /* "-r" or "--realtime" */
	enum flag_type type;   /* FLAG_BOOL, FLAG_STRING or FLAG_ATTACHED_STRING */
	bool takes_number;
};

/* These move `flag` to the verb's next row or spelling, and return false after the last. */
bool perf_flag_next_row(const struct verb *verb, struct perf_flag *flag);
bool perf_flag_next(const struct verb *verb, struct perf_flag *flag);
