#include "cli/flags/help.h"

#include "base/scan.h"
#include "cli/flags/perf_flags.h"

enum {
	PAGE_WIDTH = 80,
	SUMMARY_COLUMN = 22,
	HELP_COLUMN = 28,
};

/* Wraps `words` to the page. The first line continues at `column`, later ones start at `indent`. */
static void put_wrapped(struct text *text, struct slice words, size_t column, size_t indent)
{
	struct slice word;

	for (bool is_first = true; scan_word(&words, &word); is_first = false) {
		if (!is_first && column + 1 + word.size > PAGE_WIDTH) {
			text_put_char(text, '\n');
			text_repeat(text, ' ', indent);
			column = indent;
		} else if (!is_first) {
			text_put_char(text, ' ');
			column++;
		}
		text_put(text, word.data, word.size);
		column += word.size;
	}
	text_put_char(text, '\n');
}

/* Ends the line that began at `line_start` with an explanation in a column of its own. */
static void put_explanation(struct text *text, size_t line_start, size_t column, const char *help)
{
	size_t used = text->size - line_start;

	if (used + 2 > column) {
		text_put_char(text, '\n');
		used = 0;
	}
	text_repeat(text, ' ', column - used);
	put_wrapped(text, slice_of(help), column, column);
}

static void put_verb_group(struct text *text, const struct verb_group *group)
{
	text_printf(text, "\n%s:\n", group->title);
	for (const struct verb *const *verb = group->verbs; *verb; verb++) {
		size_t line_start = text->size;

		text_printf(text, "  %s", (*verb)->name);
		put_explanation(text, line_start, SUMMARY_COLUMN, (*verb)->summary);
	}
}

void help_put_overview(struct text *text)
{
	text_puts(text,
		  "usage: perfsym VERB [FLAGS]\n\n"
		  "Reads Linux perf recordings: names, source lines and code, for user programs,\n"
		  "the kernel and guests.\n");
	for (const struct verb_group *group = verb_groups; group->title; group++)
		put_verb_group(text, group);
	text_puts(
		text,
		"\n`perfsym VERB --help` gives a verb's flags and examples, and `man perfsym` the\n"
		"exit statuses and the environment.\n");
}

void help_put_spellings(struct text *text, const struct verb_flags *flags,
			const struct verb_flag *first)
{
	const struct verb_flag *end = flags->list.items + flags->list.count;
	const char *separator = "", *value = first->flag.value ?: "VALUE";

	for (const struct verb_flag *each = first;
	     each < end && (each == first || (!each->flag.help && each->group == first->group &&
					      each->flag.offset == first->flag.offset));
	     each++) {
		const struct flag *flag = &each->flag;

		if (flag->letter)
			text_printf(text, "%s-%c", separator, flag->letter);
		if (flag->name)
			text_printf(text, "%s--%s%s", flag->letter ? ", " : separator,
				    flag->type == FLAG_CHOICE ? "[no-]" : "", flag->name);
		separator = ", ";
	}
	if (first->flag.type == FLAG_ATTACHED_STRING)
		text_printf(text, "[=%s]", value);
	else if (flag_takes_value(&first->flag))
		text_printf(text, flag_value_is_optional(&first->flag) ? " [%s]" : " %s", value);
}

static void put_flags(struct text *text, const struct verb_flags *flags)
{
	const char *title = NULL;

	vec_for_each(each, &flags->list) {
		const char *its_title = each->group ? each->group->title : "Flags";

		if (!each->flag.help)
			continue;
		if (its_title != title)
			text_printf(text, "\n%s:\n", title = its_title);

		size_t line_start = text->size;

		text_puts(text, each->flag.letter ? "  " : "      ");
		help_put_spellings(text, flags, each);
		put_explanation(text, line_start, HELP_COLUMN, each->flag.help);
	}
}

static void put_idle_flags(struct text *text, const struct verb *verb)
{
	const char *heading = "\n" IDLE_FLAGS_TITLE ":\n";

	for (struct perf_flag idle = { 0 };
	     perf_flag_next_row(verb, &idle) && idle.stance != PERF_FLAG_NEVER; heading = "") {
		text_puts(text, heading);

		size_t line_start = text->size;

		text_puts(text, starts_with(idle.row->spellings, "--") ? "      " : "  ");
		text_puts(text, idle.row->spellings);
		put_explanation(text, line_start, HELP_COLUMN, idle.row->remark);
	}
}

void help_put_description(struct text *text, const struct verb *verb)
{
	text_puts(text, verb->description);
	if (verb->describe_more)
		verb->describe_more(text);
}

void help_put_verb(struct text *text, const struct verb *verb, const struct verb_flags *flags)
{
	AUTO(text_free) struct text description = { 0 };

	help_put_description(&description, verb);
	text->failed |= description.failed;

	struct line_scanner paragraphs = line_scanner_over(description.data, description.size);
	struct slice paragraph;

	text_printf(text, "usage: perfsym %s [FLAGS]%s%s\n", verb->name, verb->synopsis ? " " : "",
		    verb->synopsis ?: "");
	while (scan_line(&paragraphs, &paragraph)) {
		text_put_char(text, '\n');
		put_wrapped(text, paragraph, 0, 0);
	}
	text_puts(text, "\nExamples:\n");
	for (const struct verb_example *example = verb->examples; example->command; example++) {
		text_printf(text, "  %s\n      ", example->command);
		put_wrapped(text, slice_of(example->purpose), 6, 6);
	}
	put_flags(text, flags);
	put_idle_flags(text, verb);
}
