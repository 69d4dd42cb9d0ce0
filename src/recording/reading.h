/* The two usual ways to read a record source: in runs of records, and for its side band alone. */
#pragma once

#include "recording/info.h"

/* Consecutive records that a source had ready. They are valid until it is read again. */
struct record_run {
	size_t count; /* 0 if the source has no more */
	struct record records[64];
};

MUST_CHECK static inline struct error *record_run_read(struct record_source *source,
						       struct record_run *run)
{
	run->count = 0;
	TRY(source->next(source, run->records));
	if (!run->records->data)
		return NULL;
	run->count = 1;
	if (source->more)
		run->count += source->more(source, run->records + 1, ARRAY_SIZE(run->records) - 1);
	return NULL;
}

enum side_band_order {
	SIDE_BAND_BY_TIME,
	SIDE_BAND_AS_STORED, /* quicker, and includes the records of the recording tool */
};

/*
 * Reads a recording again from its start, and passes every record but the samples to `take`. Safe
 * from any thread. `*second` is opened before the first call of `take`, and the caller closes it,
 * even after a failure. Only a lack of memory is an error: any other ends the reading early, and
 * the first source reports the damage when it gets there.
 */
MUST_CHECK struct error *
reread_side_band(const struct record_source *first, struct record_source **second,
		 enum side_band_order order,
		 struct error *(*take)(void *context, const struct record *record), void *context);

/* Whether its path leads to the same records again, as that of a pipe or standard input does not.
 */
static inline bool source_can_be_opened_again(const struct record_source *source)
{
	return source->reopen && !streq(source->info->path, "-");
}
