/* Where frames and functions are resolved and interned. Safe from any thread. */
#pragma once

#include "base/arena.h"
#include "base/shared_table.h"
#include "base/table.h"
#include "resolve/frame.h"
#include "resolve/options.h"

/* Set `options`, and zero the rest. */
struct frame_store {
	const struct resolve_options *options;
	struct shared_table frames; /* of struct stored_frame */

	pthread_mutex_t lock; /* for adding */
	struct table functions;
	uint32_t frame_count, function_count;
	struct arena arena;
};

enum address_role {
	ADDRESS_EXACT,	/* an instruction that was running */
	ADDRESS_RETURN, /* the one after a call */
	ADDRESS_DATA,
};

struct frame_key {
	struct object *object;
	struct place place;
	enum cpu_mode mode;
	enum address_role role;
};

struct stored_frame {
	struct object *object;
	enum cpu_mode mode;
	enum address_role role;
	struct frame frame;
};

/* For whatever code was at a location at `time`. */
MUST_CHECK static inline struct error *frame_key_at(const struct location *location, uint64_t time,
						    enum address_role role, struct frame_key *key)
{
	struct object *object = location->object;

	*key = (struct frame_key){
		.object = object,
		.place = { location->offset },
		.mode = location->mode,
		.role = object ? role : ADDRESS_EXACT,
	};
	/* Only JIT code is replaced without a change to the maps. */
	if (likely(!object || object->identity.kind != OBJECT_JIT))
		return NULL;
	return object_version(object,
			      FILE_OFFSET(location->offset.value - (role == ADDRESS_RETURN)), time,
			      &key->place.version);
}

static inline uint64_t frame_key_hash(const struct frame_key *key)
{
	uint64_t owner = (uintptr_t)key->object + key->role + (key->place.version << 32);

	return hash_add(hash_add(0, owner), key->place.offset.value);
}

static inline bool stored_frame_is(const struct stored_frame *stored, const struct frame_key *key)
{
	return stored->object == key->object && stored->mode == key->mode &&
	       stored->role == key->role &&
	       stored->frame.place.offset.value == key->place.offset.value &&
	       stored->frame.place.version == key->place.version;
}

/* Begins a search, for a caller that has other work to do while memory answers. */
static inline struct shared_probe frame_store_probe(const struct frame_store *store,
						    const struct frame_key *key)
{
	return shared_table_probe(&store->frames, frame_key_hash(key));
}

/* Finds the frame, or makes it. */
MUST_CHECK struct error *frame_store_get(struct frame_store *store, const struct frame_key *key,
					 const struct frame **frame);

void frame_store_free(struct frame_store *store);
