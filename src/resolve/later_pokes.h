/*
 * The code at a sample's time may be known only from the old bytes of a poke that comes later. A
 * verb that prints as it reads gets those from a second reading, which starts when first needed.
 */
#pragma once

#include "object/catalog.h"
#include "recording/record.h"

/* Does nothing for a source that can be read only once. */
void later_pokes_offer(struct system *host, const struct record_source *source);
