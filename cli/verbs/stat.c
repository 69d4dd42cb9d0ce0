#include "cli/verb.h"

static const struct flag flags[] = { { 0 } };

static struct error *run_stat(struct invocation *invocation UNUSED)
{
	return error_new(ERROR_USAGE, "it is not supported yet");
}

const struct verb stat_verb = {
	.name = "stat",
	.summary = "count events",
	.description = "Not supported yet.\n",
	.examples = (const struct verb_example[]){ { 0 } },
	.flags = flags,
	.run = run_stat,
};
