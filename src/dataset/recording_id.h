/*
 * Finds the id of a recording while a session reads it.
 *
 * The id stands for what was sampled, and not for the file. So it is the same for a copy, a pipe,
 * an archive and the output of `inject`, and under any filter. It covers the host's name, and of
 * each sample the fields of fixed size: address, thread, time, CPU and period.
 */
#pragma once

#include "dataset/content_id.h"
#include "recording/info.h"

struct recording_identifier {
	struct record_source source; /* for the session; it yields the records of `inner` */
	struct record_source *inner;
	struct content_digest digest;
};

/* The identifier must not move afterwards. */
void recording_identifier_init(struct recording_identifier *identifier,
			       struct record_source *inner);
/* Call it once, after the last record. */
struct content_id recording_identifier_end(struct recording_identifier *identifier);
