/*
 * Finds where missing symbols make rows unfit to be judged. If one recording has a dso's symbols
 * and another lacks them, its functions look new or gone. If all lack them, they hide in one row.
 *
 * A zeroed struct is empty, and it borrows only the recordings' paths.
 */
#pragma once

#include "profile/table/histogram.h"
#include "profile/unnamed_builds.h"

enum symbol_supply {
	SYMBOLS_NONE,
	SYMBOLS_EXPORTED, /* of a stripped file */
	SYMBOLS_ALL,
};

/* A recording in which a dso's named code, or its unnamed code, has a share that matters. */
struct naming_witness {
	const char *path; /* NULL if there is none */
	enum symbol_supply supply;
};

struct dso_naming {
	const char *short_name;
	struct naming_witness named, unnamed; /* with the best supply, and with the worst */
	uint64_t stripped_samples;	      /* in unnamed functions whose extents are known */
};

struct naming_check {
	VEC(struct dso_naming *) dsos;
	struct table by_name;
	uint64_t samples, shapeless_samples; /* all that pass the filters; those in no function */
	struct arena arena;
};

MUST_CHECK struct error *naming_check_add(struct naming_check *check,
					  const struct histogram *histogram, const char *path);
void naming_check_free(struct naming_check *check);

/* Returns NULL for a dso without samples. */
const struct dso_naming *naming_of(const struct naming_check *check, const char *short_name);

static inline bool naming_is_uneven(const struct dso_naming *dso)
{
	/* Within one recording, that is two files of one name. */
	return dso && dso->named.path && dso->unnamed.path &&
	       dso->named.path != dso->unnamed.path && dso->named.supply > dso->unnamed.supply;
}

/* Returns the percentage of the samples whose functions share one row for each dso. */
double naming_merged_percent(const struct naming_check *check, const struct unnamed_builds *builds);
