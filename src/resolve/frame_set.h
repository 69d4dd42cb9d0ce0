/*
 * A frame set holds the frames of one dso, in one CPU mode and one address role. Any thread may
 * look a frame up without a lock; frames are added under the frame store's lock.
 *
 * An offset is the whole key, so a frame is found with one access to memory, without reading the
 * frame itself. Where one frame stands for a whole function, a slot holds a stretch of its offsets,
 * and only the first of those to be sampled is resolved.
 */
#pragma once

#include "base/shared_table.h"
#include "resolve/address_facts.h"
#include "resolve/frame.h"

/* What the places of a set say about call chains; see chain_site_find(). */
struct known_sites {
	struct shared_table stretches, singles;
	pthread_mutex_t lock; /* held to add one */
};

struct frame_set {
	struct object *object; /* NULL for the addresses in no map */
	enum cpu_mode mode;
	enum address_role role;
	bool has_versions; /* JIT code is replaced without a change to the maps */
	/* Ranges of offsets that share a frame. Empty if each offset needs a frame of its own. */
	struct shared_table stretches;
	struct shared_table singles; /* by key_of_place() */
	struct known_sites sites;
	struct frame_set *older;
};

void frame_set_init(struct frame_set *set, struct object *object, enum cpu_mode mode,
		    enum address_role role, const struct resolve_options *options);
void frame_set_free(struct frame_set *set);

/* The place of whatever code was at an offset at `time`. */
MUST_CHECK static inline struct error *frame_set_place(const struct frame_set *set,
						       struct file_offset offset, uint64_t time,
						       struct place *place)
{
	*place = (struct place){ offset };
	if (likely(!set->has_versions))
		return NULL;
	return object_version(set->object,
			      FILE_OFFSET(offset.value - (set->role == ADDRESS_RETURN)), time,
			      &place->version);
}

/* A hash key that differs for any two places of one version. */
static inline uint64_t key_of_place(struct place place)
{
	return place.offset.value + (place.version << 32);
}

/*
 * Call it some time before frame_set_get(). Only one table is prefetched, since a set that has
 * stretches keeps few frames outside them.
 */
static ALWAYS_INLINE void frame_set_prefetch(const struct frame_set *set, struct place place)
{
	if (!shared_table_prefetch(&set->stretches, place.offset.value))
		shared_table_prefetch(&set->singles, key_of_place(place));
}

/* Returns NULL if the frame has not been made yet. */
static inline const struct frame *frame_set_get(const struct frame_set *set, struct place place)
{
	const struct frame *frame = shared_table_get(&set->stretches, place.offset.value);

	if (frame)
		return frame;
	shared_table_for_each_match(frame, &set->singles, key_of_place(place))
		if (likely(!set->has_versions) || frame->place.version == place.version)
			break;
	return frame;
}

/*
 * Finds the offsets near `around` that are sure to have its `symbol` too. Leaves `stretch` alone if
 * the set keeps no stretches, or if the object does not vouch for one.
 */
MUST_CHECK struct error *frame_set_find_stretch(const struct frame_set *set,
						struct file_offset around,
						const struct symbol *symbol,
						struct key_range *stretch);

/*
 * Publishes a frame for all of `stretch`, or for `place` alone if the stretch is zeroed or has
 * only one offset. The caller holds the frame store's lock.
 */
MUST_CHECK struct error *frame_set_add(struct frame_set *set, struct place place,
				       struct key_range stretch, const struct frame *frame);
