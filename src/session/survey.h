/*
 * A survey gathers each dso's distinct sampled addresses, against which its candidate files are
 * tested (object/sample_test.h). It follows the records on a machine of its own, ahead of the
 * session's, and opens no file. One thread at a time may use it.
 */
#pragma once

#include "machine/machine.h"

struct survey;

/* An amount of recording: how much has been read, or the length of a window. */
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

/* Records must be added in time order. */
MUST_CHECK struct error *survey_add(struct survey *survey, const struct record *record);

/* Whether further records could add nothing to what survey_list() gives. */
bool survey_is_complete(const struct survey *survey, const struct object *object,
			enum sample_scope scope);
/*
 * Appends the addresses sampled in `object`, which belongs to the session's catalog and is matched
 * by its identity.
 */
MUST_CHECK struct error *survey_list(const struct survey *survey, const struct object *object,
				     enum sample_scope scope, struct sampled_addresses *addresses);

/*
 * Count the windows that have opened or closed so far. They close in the order in which they
 * opened.
 */
size_t survey_windows_opened(const struct survey *survey);
size_t survey_windows_closed(const struct survey *survey);
