/* Where libpfm's tables and the vendors' own, whose names perf uses, part ways. */
#pragma once

#include "base/text.h"
#include "capture/libpfm.h"

/* Appends libpfm's name for an event that it calls otherwise, and returns whether it does. */
bool vendor_name_translate(struct slice name, struct text *translation);

/* Corrects an encoding that libpfm has wrong. `event` is in libpfm's spelling. */
void vendor_encoding_correct(const struct libpfm_table *table, const char *event,
			     struct libpfm_encoding *encoding);
