/* Keeps a record for longer than its source promises to. */
#pragma once

#include "recording/record.h"

/* Copies the record's bytes, unless they are stable. After a failure `kept` is zeroed. */
MUST_CHECK struct error *record_keep(struct record *kept, const struct record *record);
/* Frees the copies that record_keep() made, and zeroes the record. A zeroed record has none. */
void record_free_kept(struct record *kept);
