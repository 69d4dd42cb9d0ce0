/* All the flags of a verb, its own and the shared ones, and the parser that reads them. */
#pragma once

#include "cli/common.h"

/* A flag as this verb has it: a letter or a name that an earlier flag has taken is left out. */
struct verb_flag {
	struct flag flag;
	const struct flag_group *group; /* NULL for the verb's own */
};

struct verb_flags {
	VEC(struct verb_flag) list;
};

MUST_CHECK struct error *verb_flags_gather(const struct verb *verb, struct verb_flags *flags);
void verb_flags_free(struct verb_flags *flags);

static inline bool flag_takes_value(const struct flag *flag)
{
	return flag->type >= FLAG_NUMBER;
}

static inline bool flag_value_is_optional(const struct flag *flag)
{
	return flag->type >= FLAG_OPTIONAL_STRING;
}

/*
 * Sets `options` and the invocation's common options, as perf reads its flags: letters may be
 * bunched, names abbreviated and switches negated. What is no flag is moved to the front of
 * `words`, and becomes the invocation's arguments.
 */
MUST_CHECK struct error *flags_parse(const struct verb_flags *flags, char **words, void *options,
				     struct invocation *invocation);

/* Frees the lists that flags_parse() made. */
void flags_release(const struct verb_flags *flags, void *options, struct common_options *common);
