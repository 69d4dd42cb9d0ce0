/* Prints the events of this machine in the text and the JSON of `perf list`. */
#pragma once

#include "capture/known_events.h"

struct event_listing_options {
	bool descriptions, long_descriptions, encodings;
	unsigned width; /* at which descriptions wrap */
};

void event_listing_put(struct text *text, const struct known_events *known,
		       const struct event_listing_options *options);
/* Only the names and aliases, on one line, for a shell's completion. */
void event_listing_put_names(struct text *text, const struct known_events *known);
void event_listing_put_json(struct text *text, const struct known_events *known);
