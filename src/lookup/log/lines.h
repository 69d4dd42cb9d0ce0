/* Splits a log into entries, and mends the lines that a terminal or a mailer wrapped. */
#pragma once

#include "lookup/log/log.h"

/* Adds the entries of some whole lines. `line_count` counts those of the log so far. */
MUST_CHECK struct error *log_split(struct slice lines, uint64_t *line_count,
				   struct log_batch *batch);

/* Takes a line off `rest`, and returns it without its end. `end` is as from line_end_in(). */
struct slice take_log_line(struct slice *rest, char end);

/* Returns the length of the sequence that sets a colour at the start of `text`, or 0. */
size_t colour_length(struct slice text);
