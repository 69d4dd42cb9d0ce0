/* Prints a side-band record as perf does, for -D and the --show-*-events flags of `script`. */
#pragma once

#include "base/text.h"
#include "recording/record.h"

/* Appends "PERF_RECORD_COMM exec: ls:7/7", without a newline. Safe from any thread. */
void record_describe(struct text *text, const struct record *record);
