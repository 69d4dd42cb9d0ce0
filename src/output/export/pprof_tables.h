/*
 * The tables of a pprof profile that samples refer to by number: strings, locations, functions
 * and mappings. Fields of a protocol buffer may come in any order, so entries are appended to the
 * profile as they are first needed; that must not be in the middle of another message.
 */
#pragma once

#include "base/table.h"
#include "base/text.h"
#include "profile/profile.h"

/* Field numbers of the message Profile in pprof's profile.proto. */
enum profile_field {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE = 2,
	PROFILE_MAPPING = 3,
	PROFILE_LOCATION = 4,
	PROFILE_FUNCTION = 5,
	PROFILE_STRING = 6,
	PROFILE_TIME = 9,
	PROFILE_DURATION = 10,
	PROFILE_PERIOD_TYPE = 11,
	PROFILE_PERIOD = 12,
	PROFILE_DEFAULT_SAMPLE_TYPE = 14,
};

/* The location of an inlined frame, which is part of that of its physical frame. */
#define INLINED_LOCATION UINT64_MAX

/* Zeroed tables are empty. */
struct pprof_tables {
	struct text profile;
	struct table strings, functions;
	VEC(struct pprof_mapping *) mapping_list;
	uint64_t location_count;
	struct arena arena;

	/* Addresses differ between recordings, so each has its own mappings and locations. */
	const struct builds *builds; /* gives functions their build tags; or NULL */
	struct table mappings;	     /* by object */
	VEC(uint64_t) locations;     /* by frame id; 0 until the frame has one */
};

/* Starts the next recording, and forgets the mappings and locations of the one before. */
MUST_CHECK struct error *pprof_begin_recording(struct pprof_tables *tables,
					       const struct profile *profile, bool tags_builds);

/* Finds or adds a string. The first must be "", and NULL counts as that. */
MUST_CHECK struct error *pprof_string(struct pprof_tables *tables, const char *string,
				      uint64_t *index);
/* Sets the `locations` entry of a frame that has none. A physical one holds its inlined calls. */
MUST_CHECK struct error *pprof_add_location(struct pprof_tables *tables, const struct frame *frame);
/* Writes the mappings, whose extents are known only after the last location. */
MUST_CHECK struct error *pprof_put_mappings(struct pprof_tables *tables);

void pprof_tables_free(struct pprof_tables *tables);
