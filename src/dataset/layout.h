/*
 * Where the files of a data set lie: ROOT/TABLE/date=DATE/host=HOST/NAME.parquet, as Hive has it.
 */
#pragma once

#include "base/text.h"

/* Days count from 1970-01-01 in UTC. */
#define UNKNOWN_DAY UINT32_MAX
#define SECONDS_PER_DAY 86400

#define ASCII_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

/* Appends "date=DATE/host=HOST". A `host` that is NULL or empty is unknown. */
MUST_CHECK struct error *layout_put_partition(struct text *path, uint32_t day, const char *host);
