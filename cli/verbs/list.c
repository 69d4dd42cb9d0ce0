#include "cli/verb.h"

static const struct flag flags[] = { { 0 } };

static struct error *run_list(struct invocation *invocation UNUSED)
{
	return error_new(ERROR_USAGE, "it is not supported yet");
}

const struct verb list_verb = {
	.name = "list",
	.summary = "list the events of this machine",
	.description = "Not supported yet.\n",
	.examples = (const struct verb_example[]){ { 0 } },
	.flags = flags,
	.run = run_list,
};
