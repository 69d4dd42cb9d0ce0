#include "cli/run.h"

#include "base/suggest.h"
#include "cli/console.h"
#include "cli/flags/help.h"
#include "cli/inputs.h"
#include "cli/perf_verbs.h"
#include "output/dump/dump.h"

/* As in perf, three letters are enough for the second word of a verb. */
static bool spells_part(const char *word, const char *part)
{
	return streq(word, part) || (strlen(word) >= 3 && starts_with(part, word));
}

/* Returns how many words a flag takes up that perf allows between the two words of a verb. */
static size_t length_of_parent_flag(const char *word)
{
	struct slice value = slice_of(word), name = slice_cut(&value, '=');

	if (slice_is_among(name, "-i --input --output --vmlinux --kallsyms"))
		return word[name.size] ? 1 : 2;
	return slice_is_among(name, "-f --force -v --verbose -q --quiet -D --dump-raw-trace");
}

/*
 * Returns how many of the leading words spell the verb, or 0 if they do not spell it. perf takes
 * `sched -i FILE latency` too, so such a second word is moved forward.
 */
static size_t match_name(const struct verb *verb, char **words)
{
	struct slice rest = slice_of(verb->name), first = slice_cut(&rest, ' ');
	size_t place = 1;

	if (!words[0] || !slice_is(first, words[0]))
		return 0;
	if (!rest.size)
		return 1;
	while (words[place] && words[place + 1] && length_of_parent_flag(words[place]))
		place += length_of_parent_flag(words[place]);
	if (!words[place] || !spells_part(words[place], rest.data))
		return 0;

	char *second = words[place];

	memmove(words + 2, words + 1, (place - 1) * sizeof(*words));
	words[1] = second;
	return 2;
}

static struct error *refuse_verb(char **words)
{
	struct suggestion nearest = suggestion_for(slice_of(words[0]));
	AUTO(text_free) struct text choices = { 0 };
	size_t length = strlen(words[0]);

	for_each_verb(verb) {
		const char *name = (*verb)->name;

		suggestion_consider(&nearest, name);
		if (starts_with(name, words[0]) && name[length] == ' ')
			text_printf(&choices, "%s`%s`", choices.size ? " or " : "", name);
	}
	if (choices.size)
		return error_new(ERROR_USAGE, "did you mean %s?", text_string(&choices));
	if (nearest.best)
		return error_new(ERROR_USAGE, "unknown verb '%s'; did you mean `%s`?", words[0],
				 nearest.best);
	return error_new(ERROR_USAGE, "unknown verb '%s'; `perfsym --help` lists them", words[0]);
}

static struct error *show_help(const struct verb *verb, const struct verb_flags *flags)
{
	AUTO(text_free) struct text text = { 0 };

	help_put_verb(&text, verb, flags);
	return text_flush(&text, console_paged_output());
}

static struct error *dump_input(const struct invocation *invocation)
{
	AUTO(input_paths_free) struct input_paths paths = { 0 };
	AUTO(input_close) struct input input = { 0 };

	if (invocation->verb->common_flags & FLAGS_MERGE)
		TRY(merged_paths(invocation, &paths));
	if (paths.list.count > 1)
		return error_new(ERROR_USAGE, "-D reads one recording, and %zu were named",
				 paths.list.count);
	TRY(common_open_input(invocation->common, paths.list.count ? paths.list.items[0] : NULL,
			      &input));
	return dump_records(input.stored.reader, console_paged_output());
}

static struct error *parse_and_run(struct invocation *invocation, const struct verb_flags *flags,
				   void *options, char **words)
{
	const struct verb *verb = invocation->verb;

	TRY(flags_parse(flags, words, options, invocation));
	TRY(common_options_check(invocation->common));
	TRY(console_configure(invocation->common));
	if (invocation->common->help)
		return show_help(verb, flags);
	if (invocation->argument_count && !verb->synopsis)
		return error_new(
			ERROR_USAGE, "unexpected argument '%s'%s", invocation->arguments[0],
			verb->common_flags & FLAGS_INPUT ? "; name a recording with -i" : "");
	console_show_progress(verb->common_flags & FLAGS_INPUT);
	return invocation->common->dump ? dump_input(invocation) : verb->run(invocation);
}

static struct error *run(const struct verb *verb, char **words, struct invocation *parent)
{
	AUTO(verb_flags_free) struct verb_flags flags = { 0 };
	AUTO_FREE void *options = TRY_ALLOC(calloc(1, verb->options_size + 1));
	struct invocation invocation = { verb, parent->common, options };

	if (verb->default_options)
		memcpy(options, verb->default_options, verb->options_size);
	TRY(verb_flags_gather(verb, &flags));

	struct error *error = parse_and_run(&invocation, &flags, options, words);

	flags_release(&flags, options, parent->common);
	parent->exit_status = invocation.exit_status;
	/* A usage error is prefixed with the verb's name. Under `kvm`, the outer call does that. */
	if (error && error->code == ERROR_USAGE && !parent->verb)
		return error_wrap(error, "%s", verb->name);
	return error;
}

struct error *run_verb(char **words, struct invocation *parent)
{
	TRY(perf_verb_translate(&words));
	for_each_verb(verb) {
		size_t count = match_name(*verb, words);

		if (count)
			return run(*verb, words + count, parent);
	}
	return refuse_verb(words);
}
