/* Turns a sample's addresses into frames. Each worker has its own, so a hit takes no lock. */
#pragma once

#include "resolve/frame_store.h"
#include "resolve/resolved_sample.h"

struct resolver;

/* `arch` is the recording's. */
MUST_CHECK struct error *resolver_create(struct frame_store *store, enum arch arch,
					 struct resolver **resolver);
void resolver_destroy(struct resolver *resolver);

/*
 * Both need the record, the sample, the scene and the mode. The first sets `leaf`, which is enough
 * to filter by. The second sets the rest, which holds until its next call.
 */
MUST_CHECK struct error *resolve_leaf(struct resolver *resolver, struct resolved_sample *resolved);
MUST_CHECK struct error *resolve_rest(struct resolver *resolver, struct resolved_sample *resolved);
