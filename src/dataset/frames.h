/* What a data set says about each of a session's frames. It is worked out once for each. */
#pragma once

#include "base/shared_table.h"
#include "dataset/content_id.h"
#include "dataset/parquet/parquet.h"
#include "resolve/frame.h"

struct dataset_frame {
	struct content_id id; /* of all the members below, and of nothing else */
	struct parquet_value object, build_id, symbol, symbol_offset, file, line, inlined;
};

/* A zeroed struct is empty. It borrows from the session, and is safe from any thread. */
struct dataset_frames {
	struct shared_table by_frame;
	pthread_mutex_t lock;	/* held to add one, and guards what follows */
	struct table build_ids; /* in hex, by object */
	struct arena arena;
};

MUST_CHECK struct error *dataset_frames_add(struct dataset_frames *frames,
					    const struct frame *frame,
					    const struct dataset_frame **added);
void dataset_frames_free(struct dataset_frames *frames);

MUST_CHECK static inline struct error *dataset_frame_of(struct dataset_frames *frames,
							const struct frame *frame,
							const struct dataset_frame **found)
{
	*found = shared_table_get(&frames->by_frame, (uintptr_t)frame);
	return likely(*found) ? NULL : dataset_frames_add(frames, frame, found);
}
