/*
 * A part is one recording's samples of one day, and their stacks: a file in each table.
 *
 * Files are only ever added, and appear whole. That of the samples is named after the recording, so
 * a second export of it finds the name taken, wherever and whenever it runs. That of the stacks is
 * added first, and is named after its contents too, so it serves whichever export wins.
 */
#pragma once

#include "base/output_file.h"
#include "dataset/columns.h"

struct part_file {
	struct output_file output;
	struct parquet_writer writer;
	const char *path; /* once the part is finished */
};

/* A zeroed part is closed, and an open one must not move. */
struct dataset_part {
	uint32_t day;
	const char *root;
	struct part_file samples, stacks;
	struct content_id stack_list; /* the id of the sequence of its stacks */
	struct arena arena;
};

/* What a data set has under the name of a part's samples. Later values outrank earlier ones. */
enum part_standing {
	PART_IS_THERE,
	PART_IS_NEW,
	PART_CONFLICTS, /* another export of the recording is there */
};

/* `root` must exist. It and the labels must outlive the part. */
MUST_CHECK struct error *part_begin(struct dataset_part *part, const char *root,
				    const struct output_options *options,
				    const struct dataset_labels *labels);
/* `frames` begins with the innermost. */
MUST_CHECK struct error *part_add_stack(struct dataset_part *part, struct content_id id,
					const struct dataset_frame *const *frames, size_t depth);
/* Completes both files, and chooses their paths. */
MUST_CHECK struct error *part_finish(struct dataset_part *part, struct pool *pool,
				     struct content_id recording, const char *host);

MUST_CHECK struct error *part_compare(struct dataset_part *part, enum part_standing *standing);
/* Adds the files that the data set lacks. `standing` is how things stood at that very moment. */
MUST_CHECK struct error *part_publish(struct dataset_part *part, enum part_standing *standing);
void part_close(struct dataset_part *part);
