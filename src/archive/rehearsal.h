/* Finds out what a recording needs, by asking all that the verbs would ask. */
#pragma once

#include "archive/archive.h"

/* Appends the answers as a memo. */
MUST_CHECK struct error *rehearse(const struct archive_options *options, struct text *memo);
