/*
 * A shipment is one recording on its way into a data set: its parts, which have no names yet.
 *
 * Memory does not grow with the samples or their stacks. Rows are written once they reach
 * LIMIT_DATASET_ROWS. Past LIMIT_DATASET_STACKS it forgets which stacks it has written, and writes
 * them again as they come.
 */
#pragma once

#include "dataset/part.h"
#include "input/input.h"

struct shipment;

/* `root` and the labels must outlive the shipment. */
MUST_CHECK struct error *shipment_create(const char *root, const struct output_options *options,
					 const struct dataset_labels *labels,
					 struct shipment **shipment);
void shipment_destroy(struct shipment *shipment);
DEFINE_AUTO(shipment_destroy, struct shipment)

/* Runs a session on an open input, writes all its samples, and gives its warnings. */
MUST_CHECK struct error *shipment_fill(struct shipment *shipment, const struct input *input,
				       struct session_options options);
uint64_t shipment_samples(const struct shipment *shipment);
/* Whether its recording was cut short or damaged. */
bool shipment_is_incomplete(const struct shipment *shipment);

/*
 * Adds the parts that the data set lacks, unless any part conflicts. `*conflict` is then the file
 * that is in the way, and lives as long as the shipment.
 */
MUST_CHECK struct error *shipment_publish(struct shipment *shipment, enum part_standing *standing,
					  const char **conflict);
