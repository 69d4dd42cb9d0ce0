/* Lists a file's SDT markers as events. */
#pragma once

#include "capture/known_events.h"

/* `typed` is FILE[:PATTERN], where the pattern is for MARKER or for PROVIDER:MARKER. */
MUST_CHECK struct error *marker_list_gather(struct known_events *known, struct slice typed);
