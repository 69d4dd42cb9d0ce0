/* The labels that a user gives to every sample of an export: --label KEY=VALUE. */
#pragma once

#include "dataset/parquet/parquet.h"

/* A zeroed struct is empty. */
struct dataset_labels {
	VEC(struct parquet_pair) list; /* by key, so that the order of the flags does not matter */
};

/* Checks and adds one KEY=VALUE, which must outlive the labels. */
MUST_CHECK struct error *dataset_labels_add(struct dataset_labels *labels, const char *text);
void dataset_labels_free(struct dataset_labels *labels);
