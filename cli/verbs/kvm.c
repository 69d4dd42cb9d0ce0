/* Like `perf kvm`, this verb runs another verb with defaults that select the guests' samples. */
#include "cli/common.h"
#include "cli/run.h"

struct kvm_options {
	const char *file, *guestmount;
	struct kernel_files guest_files;
	enum flag_choice host, guest;
};

/* Expands a verb's name. As in `perf kvm`, its first three letters or more are enough. */
static const char *full_verb_name(const char *word)
{
	static const char *const names[] = { "record", "report", "script",
					     "top",    "diff",	 "buildid-list" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (strlen(word) >= 3 && starts_with(names[i], word))
			return names[i];
	return NULL;
}

static const char *default_file(const struct common_options *common)
{
	if (common->host == CHOICE_NO)
		return "perf.data.guest";
	return common->guest == CHOICE_NO ? "perf.data.host" : "perf.data.kvm";
}

static struct error *add_flag(struct strings *words, const char *flag, const char *value)
{
	if (!value)
		return NULL;
	TRY(vec_push(&words->list, flag));
	return vec_push(&words->list, value);
}

/*
 * `record` does not read the guest settings from the common options, so they are passed as flags.
 */
static struct error *add_record_flags(struct strings *words, const struct kvm_options *options,
				      const struct common_options *common)
{
	TRY(add_flag(words, "--output", common->default_input));
	if (common->guest == CHOICE_NO)
		return NULL;
	TRY(vec_push(&words->list, "--guest"));
	if (common->host == CHOICE_NO)
		TRY(vec_push(&words->list, "--no-host"));
	TRY(add_flag(words, "--guestmount", options->guestmount));
	TRY(add_flag(words, "--guestkallsyms", options->guest_files.kallsyms));
	return add_flag(words, "--guestmodules", options->guest_files.modules);
}

static struct error *run(struct invocation *invocation)
{
	const struct kvm_options *options = invocation->options;
	struct common_options *common = invocation->common;
	const char *name = full_verb_name(invocation->arguments[0] ?: "");
	AUTO(vec_free) struct strings words = { 0 };

	if (!name)
		return error_new(ERROR_USAGE,
				 "expected record, report, script, top, diff or buildid-list");
	if (options->file && (streq(name, "top") || streq(name, "diff")))
		return error_new(ERROR_USAGE, "-i and -o are not for %s", name);

	common->host = options->host == CHOICE_YES ? CHOICE_YES : CHOICE_NO;
	common->guest =
		options->guest == CHOICE_NO && options->host == CHOICE_YES ? CHOICE_NO : CHOICE_YES;
	common->search.guestmount = options->guestmount;
	common->search.guest = options->guest_files;
	common->default_input = options->file ?: default_file(common);

	TRY(vec_push(&words.list, name));
	if (streq(name, "record"))
		TRY(add_record_flags(&words, options, common));
	if (streq(name, "diff")) {
		common->default_baseline = "perf.data.host";
		common->default_input = "perf.data.guest";
	}
	for (size_t i = 1; i <= invocation->argument_count; i++)
		TRY(vec_push(&words.list, invocation->arguments[i]));
	return run_verb((char **)words.list.items, invocation);
}

#define OPTION(member) offsetof(struct kvm_options, member)

static const struct flag flags[] = {
	{ 'i', "input", FLAG_STRING, OPTION(file), "FILE", "the recording to read or write" },
	{ 'o', "output", FLAG_STRING, OPTION(file), "FILE", NULL },
	{ 0, "host", FLAG_CHOICE, OPTION(host), NULL, "take the host's samples too" },
	{ 0, "guest", FLAG_CHOICE, OPTION(guest), NULL, "take the guests' samples (the default)" },
	{ 0, "guestmount", FLAG_STRING, OPTION(guestmount), "DIR",
	  "find each guest's root in DIR/PID, where PID is the process that runs it" },
	{ 0, "guestvmlinux", FLAG_STRING, OPTION(guest_files.vmlinux), "FILE",
	  "the guest's vmlinux" },
	{ 0, "guestkallsyms", FLAG_STRING, OPTION(guest_files.kallsyms), "FILE",
	  "a copy of the guest's /proc/kallsyms" },
	{ 0, "guestmodules", FLAG_STRING, OPTION(guest_files.modules), "FILE",
	  "a copy of the guest's /proc/modules" },
	{ 0 },
};

static const struct verb_example examples[] = {
	{ "sudo perfsym kvm --host --guest --guestmount /mnt/guests record -a sleep 5",
	  "sample the host and every guest" },
	{ "perfsym kvm --host --guest --guestmount /mnt/guests report",
	  "report on the host and the guests together" },
	{ "sudo perfsym kvm --guestkallsyms kallsyms --guestmodules modules top",
	  "watch one guest's kernel" },
	{ 0 },
};

const struct verb kvm_verb = {
	.name = "kvm",
	.summary = "record and read KVM guests from their host",
	.synopsis = "record|report|script|top|diff|buildid-list [ARGUMENT...]",
	.description =
		"Runs another verb on the samples of guests, and with --host on the host's too. "
		"The verb's own flags follow its name.\n"
		"The recording is perf.data.guest, or perf.data.kvm with --host, or "
		"perf.data.host with --host --no-guest. diff compares perf.data.host with "
		"perf.data.guest.\n"
		"A guest's kernel is named from its root under --guestmount, or from the files "
		"that you name, and never from the host's.\n",
	.examples = examples,
	.flags = flags,
	.options_size = sizeof(struct kvm_options),
	.takes_command = true,
	.run = run,
};
