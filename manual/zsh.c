/* Writes each verb's flags and arguments into the template completion.zsh. */
#include "manual/manual.h"

/*
 * Escapes `string` for use inside single quotes. The `special` characters, which mean something to
 * _arguments, also get a backslash.
 */
static void put_escaped(struct text *text, const char *string, const char *special)
{
	for (; *string; string++) {
		if (*string == '\'')
			text_puts(text, "'\\'");
		else if (strchr(special, *string))
			text_put_char(text, '\\');
		text_put_char(text, *string);
	}
}

static void put_action(struct text *text, enum completion_offer offer, const char *name)
{
	static const char *const actions[] = {
		[OFFER_NOTHING] = "()",
		[OFFER_FILES] = "_files",
		[OFFER_FOLDERS] = "_files -/",
		[OFFER_COMMANDS] = "_normal",
	};

	if (offer == OFFER_CHOICES) {
		text_put_char(text, '(');
		put_choices(text, name);
		text_put_char(text, ')');
	} else {
		text_puts(text, actions[offer]);
	}
}

static void put_spelling(struct text *text, const char *prefix, const char *name,
			 const struct flag *flag)
{
	bool is_repeatable = flag->type == FLAG_COUNT || flag_makes_list(flag);

	text_printf(text, "\t\t\t'%s%s%s", is_repeatable ? "*" : "", prefix, name);
	if (flag_takes_value(flag))
		text_put_char(text, streq(prefix, "-") ? '+' : '=');
	text_puts(text, streq(prefix, "--no-") ? "[do not: " : "[");
	put_escaped(text, flag->help ?: "", "\\]");
	text_put_char(text, ']');
	if (flag_takes_value(flag)) {
		text_puts(text, flag_value_is_optional(flag) ? "::" : ":");
		put_escaped(text, flag->value ?: "VALUE", "\\:");
		text_put_char(text, ':');
		put_action(text, offer_for_value(flag), flag->value);
	}
	text_puts(text, "'\n");
}

static void put_arguments(struct text *text, const struct verb *verb)
{
	enum completion_offer offer = offer_for_arguments(verb);

	if (offer == OFFER_CHOICES) {
		text_puts(text, "\t\t\t'(-)*:::verb:{_perfsym_verb ");
		put_choices(text, verb->synopsis);
		text_put_char(text, '}');
	} else {
		text_puts(text, verb->takes_command ? "\t\t\t'(-)*:::" : "\t\t\t'*:");
		put_escaped(text, verb->synopsis, "\\:");
		text_put_char(text, ':');
		put_action(text, offer, verb->synopsis);
	}
	text_puts(text, "'\n");
}

void zsh_put_case(struct text *text, const struct verb *verb, const struct verb_flags *flags)
{
	text_printf(text, "\tif _perfsym_is_verb '%s' '", verb->name);
	put_escaped(text, verb->summary, "");
	text_puts(text, "'; then\n\t\tspecifications=(\n");
	flags_put_spellings(text, flags, put_spelling);
	if (verb->synopsis)
		put_arguments(text, verb);
	text_puts(text, "\t\t)\n\t\treturn\n\tfi\n");
}
