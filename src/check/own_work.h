/* A workload to sample, for a check that was given no recording. */
#pragma once

#include "record/live/live.h"

/*
 * Sorts, writes and reads a file and makes system calls for a few tenths of a second, so that this
 * program, its C library and the kernel all run. Then it stops `live`, which samples this process.
 */
MUST_CHECK struct error *sample_own_work(struct live *live);
