/* The text of --help. */
#pragma once

#include "base/text.h"
#include "cli/flags/parser.h"

void help_put_overview(struct text *text);
void help_put_verb(struct text *text, const struct verb *verb, const struct verb_flags *flags);

/* "-i, --input FILE", with the other spellings that follow `flag`. */
void help_put_spellings(struct text *text, const struct verb_flags *flags,
			const struct verb_flag *flag);
