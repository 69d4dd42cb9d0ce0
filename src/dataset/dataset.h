/*
 * A data set is a folder of Parquet files that SQL engines read as two tables, samples and stacks.
 * Any number of hosts may add recordings to one at the same time. docs/fleet.md is its manual.
 *
 * A recording is a shipment, which has a part for each day, which has a file for each table.
 */
#pragma once

#include "base/output_file.h"
#include "dataset/labels.h"
#include "input/input_set.h"

struct dataset_request {
	const char *root; /* it is created if need be */
	struct input_set *inputs;
	const struct input_paths *paths;    /* those of `inputs` */
	const struct output_options *files; /* for each path, the mode and owner of its files */
	const struct dataset_labels *labels;
	struct session_options session;
};

/*
 * Adds the recordings that the data set lacks, in order, and notes how many. Those that were
 * exported differently before are left as they are, and make it an error once the rest are added.
 */
MUST_CHECK struct error *dataset_add(const struct dataset_request *request);
