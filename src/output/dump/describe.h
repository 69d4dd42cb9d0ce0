/* A side-band record in perf's words, for `script --show-mmap-events` and its like, and for -D. */
#pragma once

#include "base/text.h"
#include "recording/record.h"

/* Appends "PERF_RECORD_COMM exec: ls:7/7", without a newline. Safe from any thread. */
void record_describe(struct text *text, const struct record *record);
