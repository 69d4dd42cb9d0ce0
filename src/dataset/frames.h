/* What a data set says about each of a session's frames. It is worked out once for each. */
#pragma once

#include "dataset/content_id.h"
#include "dataset/parquet/parquet.h"
#include "resolve/frame.h"

struct dataset_frame {
	struct content_id id; /* of all the members below, and of nothing else */
	struct parquet_value object, build_id, symbol, symbol_offset, file, line, inlined;
};

/* A zeroed struct is empty. It borrows from the session. */
struct dataset_frames {
	VEC(const struct dataset_frame *) by_id;
	struct table build_ids; /* in hex, by object */
	struct arena arena;
};

MUST_CHECK struct error *dataset_frames_add(struct dataset_frames *frames,
					    const struct frame *frame);
void dataset_frames_free(struct dataset_frames *frames);

MUST_CHECK static inline struct error *dataset_frame_of(struct dataset_frames *frames,
							const struct frame *frame,
							const struct dataset_frame **found)
{
	if (unlikely(frame->id >= frames->by_id.count || !frames->by_id.items[frame->id]))
		TRY(dataset_frames_add(frames, frame));
	*found = frames->by_id.items[frame->id];
	return NULL;
}
