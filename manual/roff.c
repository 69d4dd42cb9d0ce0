/* Writes the manual pages, in the man macros of roff. */
#include "base/scan.h"
#include "cli/flags/help.h"
#include "cli/flags/perf_flags.h"
#include "manual/manual.h"

void put_page_name(struct text *text, const struct verb *verb)
{
	text_puts(text, "perfsym-");
	for (const char *next = verb->name; *next; next++)
		text_put_char(text, (char)(*next == ' ' ? '-' : *next));
}

/*
 * Returns the escape for a character that roff would interpret, or would typeset as a glyph that a
 * shell does not accept. Returns NULL for any other character.
 */
static const char *escape_of(char character)
{
	switch (character) {
	case '\\':
		return "\\e";
	case '-':
		return "\\-";
	case '\'':
		return "\\(aq";
	case '~':
		return "\\(ti";
	case '^':
		return "\\(ha";
	case '|':
		return "|\\:"; /* a long list of choices may break here */
	default:
		return NULL;
	}
}

/* Appends one line of escaped text. Text between backquotes becomes bold. */
static void put_line(struct text *text, struct slice line)
{
	bool is_quoted = false;

	text_puts(text, "\\&");
	for (size_t i = 0; i < line.size; i++) {
		const char *escape = escape_of(line.data[i]);

		if (line.data[i] == '`')
			text_puts(text, (is_quoted ^= true) ? "\\fB" : "\\fP");
		else if (escape)
			text_puts(text, escape);
		else
			text_put_char(text, line.data[i]);
	}
	text_put_char(text, '\n');
}

/* Appends `tag` as a bold line, with its explanation indented below. */
static void put_item(struct text *text, const char *tag, const char *explanation)
{
	text_puts(text, ".TP\n.B\n");
	put_line(text, slice_of(tag));
	put_line(text, slice_of(explanation));
}

static void put_description(struct text *text, const struct verb *verb)
{
	AUTO(text_free) struct text description = { 0 };

	help_put_description(&description, verb);
	text->failed |= description.failed;

	struct line_scanner paragraphs = line_scanner_over(description.data, description.size);
	const char *opening = ".SH DESCRIPTION\n";

	for (struct slice paragraph; scan_line(&paragraphs, &paragraph); opening = ".PP\n") {
		text_puts(text, opening);
		put_line(text, paragraph);
	}
}

static void put_flags(struct text *text, const struct verb_flags *flags)
{
	AUTO(text_free) struct text spellings = { 0 };
	const char *title = NULL;

	text_puts(text, ".SH OPTIONS\n");
	vec_for_each(each, &flags->list) {
		if (!each->flag.help)
			continue;
		if (each->group && each->group->title != title)
			text_printf(text, ".SS %s\n", title = each->group->title);
		spellings.size = 0;
		help_put_spellings(&spellings, flags, each);
		put_item(text, text_string(&spellings), each->flag.help);
	}
	text->failed |= spellings.failed;
}

static void put_perf_flags(struct text *text, const struct verb *verb)
{
	static const char idle[] = IDLE_FLAGS_TITLE, refused[] = "Flags of perf that are refused";
	const char *title = NULL;

	for (struct perf_flag flag = { 0 }; perf_flag_next_row(verb, &flag);) {
		const char *its_title = flag.stance == PERF_FLAG_NEVER ? refused : idle;

		if (its_title != title)
			text_printf(text, ".SS %s\n", title = its_title);
		put_item(text, flag.row->spellings, flag.row->remark);
	}
}

void roff_put_page(struct text *text, const struct verb *verb, const struct verb_flags *flags)
{
	text_puts(text, ".TH ");
	put_page_name(text, verb);
	text_puts(text, " 1 \"\" \"perfsym " PERFSYM_VERSION "\" \"perfsym manual\"\n.nh\n.ad l\n");

	text_puts(text, ".SH NAME\n");
	put_page_name(text, verb);
	text_puts(text, " \\- ");
	put_line(text, slice_of(verb->summary));

	text_printf(text, ".SH SYNOPSIS\n.B perfsym %s\n[FLAGS]\n", verb->name);
	if (verb->synopsis)
		put_line(text, slice_of(verb->synopsis));
	put_description(text, verb);
	put_flags(text, flags);
	put_perf_flags(text, verb);

	text_puts(text, ".SH EXAMPLES\n");
	for (const struct verb_example *example = verb->examples; example->command; example++)
		put_item(text, example->command, example->purpose);
	text_puts(text, ".SH SEE ALSO\n.BR perfsym (1),\n"
			"for exit statuses, the environment and the other verbs.\n");
}

void roff_put_list_heading(struct text *text, const struct verb_group *group)
{
	text_puts(text, ".SS\n");
	put_line(text, slice_of(group->title));
}

void roff_put_list_entry(struct text *text, const struct verb *verb,
			 const struct verb_flags *flags UNUSED)
{
	text_puts(text, ".TP\n.BR ");
	put_page_name(text, verb);
	text_puts(text, " (1)\n");
	put_line(text, slice_of(verb->summary));
}
