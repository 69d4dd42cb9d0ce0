/*
 * Unwinds a recorder's samples on another thread, so that draining the ring buffers never waits for
 * it. It stands between the recorder and its output, and only the recorder's thread calls it.
 *
 * Samples that need unwinding wait in a backlog, and are written when their batch comes back. All
 * other records are written at once. A sample is written with its stack copy when the backlog is
 * full or its batch has failed.
 */
#pragma once

#include "record/mapped_files.h"
#include "record/series/series.h"

struct background_converter;

/* What these point at must outlive the converter. */
struct background_converter_options {
	struct recording_info *info;
	struct series *output;
	const struct mapped_files *files; /* it reads the files that these hold open */
	const char *cache;		  /* the build-id cache, or NULL for the default one */
	bool may_map;			  /* see struct recorder_options */
	const struct notifier *notifier;
};

MUST_CHECK struct error *
background_converter_create(const struct background_converter_options *options,
			    struct background_converter **converter);
/* Drops the samples that have not been written. `converter` may be NULL. */
void background_converter_destroy(struct background_converter *converter);
DEFINE_AUTO(background_converter_destroy, struct background_converter)

/* Takes each record of a pass over the ring buffers, in any order. */
MUST_CHECK struct error *background_converter_put(struct background_converter *converter,
						  const struct record *record);

/*
 * Call this after each pass, with a time before which all records have been put. It writes the
 * batch that has come back, if any, and sets `has_written` if so. Then it begins the next if that
 * is due.
 */
MUST_CHECK struct error *background_converter_step(struct background_converter *converter,
						   uint64_t horizon, bool *has_written);

/* Whether a batch is out, and so the next step should come soon. */
bool background_converter_is_busy(const struct background_converter *converter);
/* Returns a time up to which every sample has been written. */
uint64_t background_converter_written_until(const struct background_converter *converter);

/* Waits until every sample is written, and reports those that kept their copies in `name`. */
MUST_CHECK struct error *background_converter_finish(struct background_converter *converter,
						     const char *name);
