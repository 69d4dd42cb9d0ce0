/* Writes each verb's flags and arguments into the template completion.bash. */
#include "manual/manual.h"

static void put_offer(struct text *text, enum completion_offer offer, const char *name)
{
	static const char *const words[] = {
		[OFFER_NOTHING] = "@nothing",
		[OFFER_FILES] = "@files",
		[OFFER_FOLDERS] = "@folders",
		[OFFER_COMMANDS] = "@commands",
	};

	if (offer == OFFER_CHOICES)
		put_choices(text, name);
	else
		text_puts(text, words[offer]);
}

static void put_spelling(struct text *text, const char *prefix, const char *name,
			 const struct flag *flag)
{
	text_printf(text, "\t\t\t[%s%s]='", prefix, name);
	if (flag_takes_value(flag))
		put_offer(text, offer_for_value(flag), flag->value);
	text_puts(text, flag_value_is_optional(flag) ? "?'\n" : "'\n");
}

void bash_put_case(struct text *text, const struct verb *verb, const struct verb_flags *flags)
{
	text_printf(text, "\tif _perfsym_is_verb '%s'; then\n\t\targuments='", verb->name);
	put_offer(text, offer_for_arguments(verb), verb->synopsis);
	text_puts(text, "'\n\t\tflags=(\n");
	flags_put_spellings(text, flags, put_spelling);
	text_puts(text, "\t\t)\n\t\treturn\n\tfi\n");
}
