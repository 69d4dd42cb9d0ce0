/*
 * A survey gathers each object's distinct sampled addresses, by which its sources are tested
 * (object/sample_test.h). It follows the records on a machine of its own, ahead of the session's,
 * and opens no file. One thread at a time.
 */
#pragma once

#include "machine/machine.h"

struct survey;

/* How far the records have got, or how far they may go. */
struct survey_position {
	uint64_t samples, bytes, time;
};

/*
 * With a `window`, an object is surveyed only for that long after it is first mapped, and only if
 * that map has no build-id. `info`, and what `options` points at, must outlive the survey.
 */
MUST_CHECK struct error *survey_create(const struct search_options *options,
				       const struct recording_info *info,
				       const struct survey_position *window,
				       struct survey **survey);
void survey_destroy(struct survey *survey);

/* In time order. */
MUST_CHECK struct error *survey_add(struct survey *survey, const struct record *record);

/* Whether further records could add nothing to what survey_list() gives. */
bool survey_is_complete(const struct survey *survey, const struct object *object,
			enum sample_scope scope);
/* `object` is of another catalog. */
MUST_CHECK struct error *survey_list(const struct survey *survey, const struct object *object,
				     enum sample_scope scope, struct sampled_addresses *addresses);

/* Windows close in the order in which they opened. These count each from the start. */
size_t survey_windows_opened(const struct survey *survey);
size_t survey_windows_closed(const struct survey *survey);
