/* A comparison as text: the table of `perf diff`, with or without the judged changes. */
#pragma once

#include "diff/judgement.h"
#include "diff/rows.h"

/* With `shows_changes`, call judgement_estimate() first. */
MUST_CHECK struct error *diff_table_print(const struct judgement *judgement,
					  const struct diff_style *style, struct sink *sink);
