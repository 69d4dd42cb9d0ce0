/*
 * The kernel's code at a sample's time may be known only from the old bytes of a text poke that
 * comes later. A verb that prints as it reads gets those from a second reading of the recording,
 * which starts when first needed.
 */
#pragma once

#include "object/catalog.h"
#include "recording/record.h"

MUST_CHECK struct error *later_pokes_read(const struct record_source *recording,
					  struct text_pokes *all);
