/* A public frame, with what the library needs when it is passed back. */
#pragma once

#include <perfsym/perfsym.h>

#include "object/object.h"

struct api_frame {
	struct psym_frame shown;
	struct object *object; /* NULL if no map held the address */
	struct place place;
	uint64_t time; /* of the sample, for the kernel's patches */
};

static inline const struct api_frame *api_frame_of(const struct psym_frame *frame)
{
	return container_of(frame, struct api_frame, shown);
}

/* Sets the members of `frame` that follow from the object and the place. `object` may be NULL. */
void api_frame_locate(struct api_frame *frame, struct object *object, struct place place,
		      const struct symbol *symbol);

/* Links an array of frames through `caller`, and returns the first, or NULL if `count` is 0. */
struct psym_frame *api_frames_link(struct api_frame *frames, size_t count);
