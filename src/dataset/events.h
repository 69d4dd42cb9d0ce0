/* The names that a data set gives to a recording's events. They are those of the other exports. */
#pragma once

#include "dataset/parquet/parquet.h"
#include "profile/event_set.h"

struct dataset_event {
	struct parquet_value name; /* the same on every kind of core */
	struct parquet_value pmu;  /* the kind of core, if the recorded name has one */
};

/* A zeroed struct is empty. */
struct dataset_events {
	struct event_set set;
	VEC(struct dataset_event) by_index;
};

/* The result is valid until the next call. */
MUST_CHECK struct error *dataset_event_of(struct dataset_events *events,
					  const struct recording_info *info,
					  const struct event *event,
					  const struct dataset_event **found);
void dataset_events_free(struct dataset_events *events);
