/*
 * Copies the frames of one session after another, with their functions and objects, so that they
 * outlive the sessions. Copies are interned by content: the frames of one build are kept once,
 * however many recordings sampled it and wherever they had loaded it.
 *
 * A copied object has its names, its kind and its build. It belongs to no system, and answers no
 * query. One thread at a time may use a copier, and a zeroed one is empty.
 */
#pragma once

#include "base/table.h"
#include "profile/profile.h"

struct frame_copier {
	VEC(const struct function *) functions; /* the copies, by id */
	struct frame_list frames;		/* likewise */
	struct table known_strings, known_objects, known_functions, known_frames;
	struct arena arena;

	/* These map the current profile's functions, frames and objects to their copies. */
	VEC(const struct function *) function_copies;
	VEC(const struct frame *) frame_copies;
	struct table object_copies;
};

/* Starts on the next profile. */
MUST_CHECK struct error *frame_copier_begin(struct frame_copier *copier,
					    const struct profile *profile);
/* The copy of a NULL frame or string is NULL. */
MUST_CHECK struct error *frame_copier_frame(struct frame_copier *copier, const struct frame *frame,
					    const struct frame **copy);
MUST_CHECK struct error *frame_copier_string(struct frame_copier *copier, const char *string,
					     const char **copy);
void frame_copier_free(struct frame_copier *copier);
