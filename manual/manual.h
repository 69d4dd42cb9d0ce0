/*
 * The build runs this program to write the manual pages and shell completion from the verbs'
 * tables.
 */
#pragma once

#include "cli/flags/parser.h"

/* Writes what one kind of document says about one verb. */
typedef void verb_writer(struct text *text, const struct verb *verb,
			 const struct verb_flags *flags);

verb_writer roff_put_page, roff_put_list_entry, bash_put_case, zsh_put_case;

/* Writes the heading that stands above the verbs of one group. */
typedef void verb_group_writer(struct text *text, const struct verb_group *group);

verb_group_writer roff_put_list_heading;

/* Appends the name of a verb's page, such as "perfsym-check-kallsyms". */
void put_page_name(struct text *text, const struct verb *verb);

/* What a shell can offer as a flag's value or a verb's argument. */
enum completion_offer {
	OFFER_NOTHING,
	OFFER_FILES,
	OFFER_FOLDERS,
	OFFER_COMMANDS,
	OFFER_CHOICES, /* the help names the value "a|b|c", or KEYS */
};

enum completion_offer offer_for_value(const struct flag *flag);
enum completion_offer offer_for_arguments(const struct verb *verb);

/*
 * Appends "a b c" for the `choices` "a|b|c", and the names of the sort keys for "KEYS". Whatever
 * follows a space in `choices` is ignored.
 */
void put_choices(struct text *text, const char *choices);

/* Writes one way to type a flag: its `prefix` is "-", "--" or "--no-". */
typedef void spelling_writer(struct text *text, const char *prefix, const char *name,
			     const struct flag *flag);

/*
 * Calls `write` for every spelling of every flag. A row that only spells the flag above it
 * differently is passed with that flag's help and value.
 */
void flags_put_spellings(struct text *text, const struct verb_flags *flags, spelling_writer *write);
