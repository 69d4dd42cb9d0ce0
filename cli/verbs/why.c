#include "output/why/why.h"

#include "cli/common.h"
#include "cli/console.h"
#include "output/why/problems.h"

struct why_options {
	bool json;
};

static struct error *run(struct invocation *invocation)
{
	const struct why_options *options = invocation->options;
	AUTO(input_close) struct input input = { 0 };
	AUTO(profile_destroyp) struct profile *profile = NULL;
	AUTO(why_findings_free) struct why_findings findings = { 0 };

	if (invocation->argument_count > 1)
		return error_new(ERROR_USAGE, "it takes one object at most");
	invocation->common->search.name_packages = true;
	TRY(common_open_input(invocation->common, NULL, &input));
	TRY(common_start_input(
		invocation->common,
		(struct resolve_options){ .stacks = true, .broken_chains = BROKEN_CHAINS_TRIMMED },
		&input));
	TRY(profile_collect(input.session, &(struct profile_options){ 0 }, &profile));
	TRY(why_findings_gather(profile, invocation->arguments[0], &findings));
	if (findings.unnamed && catalog_substitute(session_catalog(input.session)) &&
	    why_problems_worth_showing(&findings))
		notify(console_notifier(), NOTICE_NOTE,
		       "an archive uses no other files; before you supply any, take its recording out "
		       "with `perfsym archive --extract`");
	if (options->json)
		return why_print_json(&findings, console_output());
	return why_print_text(
		&findings, (struct why_style){ console_wants_color(), invocation->common->verbose },
		console_paged_output());
}

#define OPTION(member) offsetof(struct why_options, member)

static const struct flag flags[] = {
	{ 0, "json", FLAG_BOOL, OPTION(json), NULL, "print JSON" },
	{ 0 },
};

static const struct verb_example examples[] = {
	{ "perfsym why", "explain every sampled object of perf.data" },
	{ "perfsym why libc", "explain only the objects with libc in their name" },
	{ "perfsym why --root /mnt/server -i server.data",
	  "see whether a copy of the recorded machine has the right files" },
	{ "perfsym why --json", "print the findings for a program to read" },
	{ 0 },
};

const struct verb why_verb = {
	.name = "why",
	.summary = "explain missing names and short stacks, and what would fix them",
	.synopsis = "[OBJECT]",
	.description = "Begins with the heaviest problems, each with its cause and fix. Then, for "
		       "each sampled object, shows the recorded build-id, the sources that were "
		       "used or rejected for its symbols, lines and code, and what would supply a "
		       "missing one. For stacks that were unwound, shows why they ended.\n"
		       "A verified source has the recorded build-id. An unverified one cannot be "
		       "checked, and nothing contradicts it. A rejected one names nothing, unless "
		       "--trust-symbols is given.\n"
		       "OBJECT is a name as report or script shows it, or any part of one.\n",
	.examples = examples,
	.flags = flags,
	.options_size = sizeof(struct why_options),
	.common_flags = FLAGS_INPUT | FLAGS_SOURCES | FLAGS_FILTERS,
	.common_help = FLAG_HELP({ "verbose", "also list the paths that were tried in vain" }),
	.run = run,
};
