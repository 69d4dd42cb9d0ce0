/*
 * The frames of one object, in one mode and one role. Any thread may look one up, without a lock.
 *
 * An offset is the whole key, so a frame is found with one access to memory, and is not read. Where
 * a function is one frame, a slot holds a stretch of its offsets, and only the first of those to be
 * sampled is resolved.
 */
#pragma once

#include "base/shared_table.h"
#include "resolve/address_facts.h"
#include "resolve/frame.h"

struct frame_set {
	struct object *object; /* NULL for the addresses in no map */
	enum cpu_mode mode;
	enum address_role role;
	bool has_versions;	       /* JIT code is replaced without a change to the maps */
	struct shared_table stretches; /* of offsets with one frame; no grain if none can be */
	struct shared_table singles;   /* by key_of_place() */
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

/* Among the places of one version, each has its own. */
static inline uint64_t key_of_place(struct place place)
{
	return place.offset.value + (place.version << 32);
}

/* Some time before frame_set_get(). Where an object has stretches, few frames are outside them. */
static ALWAYS_INLINE void frame_set_prefetch(const struct frame_set *set, struct place place)
{
	if (!shared_table_prefetch(&set->stretches, place.offset.value))
		shared_table_prefetch(&set->singles, key_of_place(place));
}

/* NULL if it has not been made yet. */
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
 * The offsets around this one that are sure to have its `symbol` too. Leaves `stretch` alone if the
 * set keeps no stretches, or the object does not vouch for one.
 */
MUST_CHECK struct error *frame_set_find_stretch(const struct frame_set *set,
						struct file_offset around,
						const struct symbol *symbol,
						struct key_range *stretch);

/* For all of `stretch`, or for `place` if that has no reach. One thread at a time. */
MUST_CHECK struct error *frame_set_add(struct frame_set *set, struct place place,
				       struct key_range stretch, const struct frame *frame);
