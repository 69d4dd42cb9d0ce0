/* Formats `perfsym --help` and each verb's --help from the verbs' tables. */
#pragma once

#include "base/text.h"
#include "cli/flags/parser.h"

#define IDLE_FLAGS_TITLE "Flags of perf that have nothing to do"

/* Appends all the paragraphs that describe a verb, each as one line. */
void help_put_description(struct text *text, const struct verb *verb);

void help_put_overview(struct text *text);
void help_put_verb(struct text *text, const struct verb *verb, const struct verb_flags *flags);

/*
 * Appends a flag's spellings, such as "-i, --input FILE". `flag` is an item of `flags`, and the
 * rows after it that have no help are its other spellings.
 */
void help_put_spellings(struct text *text, const struct verb_flags *flags,
			const struct verb_flag *flag);
