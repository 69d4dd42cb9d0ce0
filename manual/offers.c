/* Decides what a shell can complete, from the name that the help gives a value or an argument. */
#include "manual/manual.h"
#include "profile/table/key.h"

static bool is_choices(const char *name)
{
	size_t length = strcspn(name, " ");

	return memchr(name, '|', length) && strspn(name, "abcdefghijklmnopqrstuvwxyz-|") == length;
}

enum completion_offer offer_for_value(const struct flag *flag)
{
	const char *value = flag->value ?: "";

	if (streq(value, "FILE"))
		return OFFER_FILES;
	if (streq(value, "DIR"))
		return OFFER_FOLDERS;
	return is_choices(value) || streq(value, "KEYS") ? OFFER_CHOICES : OFFER_NOTHING;
}

enum completion_offer offer_for_arguments(const struct verb *verb)
{
	const char *synopsis = verb->synopsis ?: "";

	if (is_choices(synopsis))
		return OFFER_CHOICES;
	if (verb->takes_command)
		return OFFER_COMMANDS;
	return strstr(synopsis, "FILE") ? OFFER_FILES : OFFER_NOTHING;
}

void put_choices(struct text *text, const char *choices)
{
	if (streq(choices, "KEYS")) {
		for (const struct sort_key *key = sort_keys; key->name; key++)
			text_printf(text, "%s%s", key == sort_keys ? "" : " ", key->name);
		return;
	}
	for (; *choices && *choices != ' '; choices++)
		text_put_char(text, (char)(*choices == '|' ? ' ' : *choices));
}

static void put_spellings(struct text *text, const struct flag *flag, spelling_writer *write)
{
	if (flag->letter)
		write(text, "-", (char[]){ flag->letter, '\0' }, flag);
	if (flag->name)
		write(text, "--", flag->name, flag);
	if (flag->name && flag->type == FLAG_CHOICE)
		write(text, "--no-", flag->name, flag);
}

void flags_put_spellings(struct text *text, const struct verb_flags *flags, spelling_writer *write)
{
	struct flag described = { 0 };

	vec_for_each(each, &flags->list) {
		struct flag flag = each->flag;

		/*
		 * An optional number is seldom given, so the next word completes as after a switch.
		 */
		if (flag.type == FLAG_OPTIONAL_NUMBER)
			flag.type = FLAG_BOOL;
		if (flag.help) {
			described = flag;
		} else if (flag.offset == described.offset) {
			flag.help = described.help;
			flag.value = described.value;
		}
		put_spellings(text, &flag, write);
	}
}
