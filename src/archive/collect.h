/* Finds out what a recording needs, by asking its objects everything that the verbs would ask. */
#pragma once

#include "archive/archive.h"

/* Appends the answers to `member`, encoded as an archive's member `objects`. */
MUST_CHECK struct error *archive_collect_answers(const struct archive_options *options,
						 struct text *member);
