/* The scenes of the threads that were sampled lately, so that most samples need no call. */
#pragma once

#include "machine/scene.h"
#include "recording/origin.h"

enum {
	RECENT_SCENES = 256
};

struct recent_scene {
	uint64_t ids, epoch_and_mode;
	struct scene *scene;
};

struct recent_scenes {
	uint64_t epoch; /* rises with whatever may give a thread another scene; never 0 */
	struct recent_scene slots[RECENT_SCENES];
};

/* What the sample's slot holds, but for the scene, if it is the sample's. */
static ALWAYS_INLINE struct recent_scene recent_scene_key(const struct recent_scenes *recent,
							  const struct record *sample)
{
	uint8_t place = origin_layout_of(sample, sample->event)->thread;

	return (struct recent_scene){ likely(place) ? load_u64(sample->data + place, 0)
						    : UINT64_MAX,
				      recent->epoch << 3 | (sample->misc & 7) };
}

static ALWAYS_INLINE size_t recent_scene_slot(struct recent_scene key)
{
	return (hash_spread(key.ids) + key.epoch_and_mode % 8) % RECENT_SCENES;
}

/* NULL unless it is a recent one. */
static ALWAYS_INLINE struct scene *recent_scene_of(const struct recent_scenes *recent,
						   const struct record *sample)
{
	struct recent_scene key = recent_scene_key(recent, sample);
	const struct recent_scene *slot = &recent->slots[recent_scene_slot(key)];

	return slot->ids == key.ids && slot->epoch_and_mode == key.epoch_and_mode ? slot->scene
										  : NULL;
}
