/* Gathers a verb's own flags and the shared ones into one list, and parses a command line by it. */
#pragma once

#include "cli/common.h"

/*
 * A flag as one verb offers it. A shared flag loses its letter if an earlier flag has that letter,
 * and is left out if an earlier flag has its name.
 */
struct verb_flag {
	struct flag flag;
	const struct flag_group *group; /* NULL for one of the verb's own flags */
};

struct verb_flags {
	VEC(struct verb_flag) list;
};

/* `flags` starts zeroed, and the caller frees it even after a failure. */
MUST_CHECK struct error *verb_flags_gather(const struct verb *verb, struct verb_flags *flags);
void verb_flags_free(struct verb_flags *flags);

static inline bool flag_type_takes_value(enum flag_type type)
{
	return type >= FLAG_NUMBER;
}

static inline bool flag_takes_value(const struct flag *flag)
{
	return flag_type_takes_value(flag->type);
}

static inline bool flag_makes_list(const struct flag *flag)
{
	return flag->type == FLAG_LIST || flag->type == FLAG_STEP ||
	       flag->type == FLAG_STEP_WITH_VALUE;
}

static inline bool flag_value_is_optional(const struct flag *flag)
{
	return flag->type >= FLAG_OPTIONAL_STRING;
}

/*
 * Sets `options` and the invocation's common options. As in perf, letters may be bunched, names
 * abbreviated and switches negated. The words that are not flags are moved to the front of `words`,
 * and become the invocation's arguments. Call flags_release() even after a failure.
 */
MUST_CHECK struct error *flags_parse(const struct verb_flags *flags, char **words, void *options,
				     struct invocation *invocation);

/* Frees the lists that flags_parse() made. */
void flags_release(const struct verb_flags *flags, void *options, struct common_options *common);
