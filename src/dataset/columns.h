/*
 * The schema of a data set, which docs/fleet.md describes. It is a stored format: a column may be
 * appended if it is nullable, and any other change needs a new DATASET_VERSION.
 *
 * The date and the host are not here, since they are in the names of the folders.
 */
#pragma once

#include "dataset/events.h"
#include "dataset/frames.h"
#include "dataset/labels.h"
#include "recording/sched_events.h"

#define DATASET_VERSION "1"

/* What a sample is, apart from its code. Its pointers are into the session. */
struct dataset_sample {
	const struct event *event;
	const char *comm, *cgroup;
	uint64_t period;
	uint64_t time;	/* by the recording's clock; 0 if it is not known */
	uint64_t dated; /* the same, but before --time cut a span */
	int32_t pid, tid;
	uint32_t cpu;
	enum cpu_mode mode;
	enum thread_state state;
};

/* A sample's row, with all that has to be looked up for it. */
struct sample_row {
	const struct dataset_sample *sample;
	const struct dataset_event *event;
	uint64_t time_of_day; /* in nanoseconds; 0 if it is not known */
	const struct dataset_frame *leaf;
	const struct content_id *stack_id; /* NULL for a span that has no stack */
};

struct parquet_schema samples_schema(const struct dataset_labels *labels);
struct parquet_schema stacks_schema(void);

MUST_CHECK struct error *samples_add_row(struct parquet_writer *samples,
					 const struct sample_row *row);
MUST_CHECK struct error *stacks_add_row(struct parquet_writer *stacks,
					const struct content_id *stack_id, size_t depth,
					const struct dataset_frame *frame);
