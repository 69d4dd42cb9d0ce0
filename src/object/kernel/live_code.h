/* An object's code from a kcore, if one holds the recorded code at the recorded address. */
#pragma once

#include "object/kernel/listing.h"

/* A zeroed one has not looked yet. */
struct live_code {
	struct once once;
	const struct snapshot *snapshot; /* NULL if no kcore may speak */
};

/* Reads at most `limit` bytes, and leaves `origin` alone if there are none. */
MUST_CHECK struct error *live_code_read(struct object *object, struct live_code *live,
					const struct code_request *request, uint64_t limit,
					struct code_origin *origin);
