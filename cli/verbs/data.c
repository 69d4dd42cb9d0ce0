#include "cli/verb.h"

static const struct flag flags[] = { { 0 } };

static struct error *run_data_convert(struct invocation *invocation UNUSED)
{
	return error_new(ERROR_USAGE, "it is not supported yet");
}

const struct verb data_convert_verb = {
	.name = "data convert",
	.summary = "write a recording as JSON",
	.description = "Not supported yet.\n",
	.examples = (const struct verb_example[]){ { 0 } },
	.flags = flags,
	.run = run_data_convert,
};
