/*
 * The store holds what is costly to make and depends only on files: ELF images, symbol tables,
 * DWARF, unwind rules, kallsyms. All sessions of a run share one, from any thread. The store
 * searches for nothing and judges nothing; each session does that for its own recording.
 *
 * A value is loaded once under a key, and lives at least as long as a lease holds it.
 *
 *  - The key covers everything that the value depends on, so no answer depends on what the store
 *    happens to hold or on which session asked first.
 *  - A value points only into itself and into the inputs of its key, and never into a session.
 *  - A loaded value is immutable, except for parts that it fills lazily under locks of its own.
 *  - A failed load is not kept: whoever asks next loads again.
 *
 * A value that no lease holds is idle. Idle values are dropped past the store's limits, least
 * recently used first. Those of the lease that ended last are spared and not counted, so what every
 * recording uses is loaded once, however large it is.
 */
#pragma once

#include "base/file.h"
#include "base/pool.h"

struct store;

struct store_limits {
	size_t bytes, values;
	/* A value of more than a quarter of `bytes` counts against this limit alone. */
	size_t large_values;
};

/* NULL `limits` are those of base/limits.h. `pool` may be NULL, and must outlive the store. */
MUST_CHECK struct error *store_create(const struct store_limits *limits, struct pool *pool,
				      struct store **store);
/* Every lease must have ended. */
void store_destroy(struct store *store);
DEFINE_AUTO(store_destroy, struct store)

/* The only pool that a value may keep a pointer to. */
struct pool *store_pool(const struct store *store);

/* One session's counted references into a store. A zeroed lease has ended. */
struct store_lease {
	struct store *store;
	bool owns_store;
	VEC(struct store_entry *) held; /* guarded by the store's lock */
};

/* With a NULL `store`, the lease makes a private one on `pool`, which keeps nothing idle. */
MUST_CHECK struct error *store_lease_begin(struct store_lease *lease, struct store *store,
					   struct pool *pool);
/* Releases all that the lease holds. No other thread may be using the lease. */
void store_lease_end(struct store_lease *lease);

/* Whether a file has been written to since a value of the lease mapped it. */
bool store_lease_is_stale(const struct store_lease *lease);

/* How to make one type of value. The store tells kinds apart by their address. */
struct store_kind {
	size_t size;
	/* Optional: fills `size` zeroed bytes, which never move. `context` lasts for the call. */
	struct error *(*load)(void *value, const void *context);
	/* Optional. Also called after a failed load. It must not read the value's inputs. */
	void (*free)(void *value);
	/* Optional: the memory that an idle value owns by now, with its mapped files in full. */
	size_t (*bytes)(const void *value);
	bool is_never_dropped;
	/* Optional: whether a file that the value maps has been written to since. */
	bool (*is_stale)(const void *value);
};

#define STORE_INPUTS 3

struct store_key {
	const struct store_kind *kind;
	/* The values of the same store that this one is made from and keeps alive; or NULL. */
	const void *inputs[STORE_INPUTS];
	struct text details;
	bool is_unique; /* it equals no other key, so the value is loaded anew */
};

void store_key_add(struct store_key *key, const void *data, size_t size);
void store_key_add_number(struct store_key *key, uint64_t number);
/* NULL differs from every string. */
void store_key_add_string(struct store_key *key, const char *string);
/* Adds the device, inode, size and times, which tell a file from its successors. */
void store_key_add_status(struct store_key *key, const struct stat *status);
/* Adds the status, and the path too, since values and their errors name their file. */
void store_key_add_file(struct store_key *key, const struct file *file);
/* Adds a root and a path, as for file_open(), and the status of whatever is there. */
void store_key_add_path(struct store_key *key, const char *root, const char *path);

/*
 * Sets the pointer at `value` to the key's value, or to NULL on failure. The first thread to ask
 * loads it, and the others wait. The lease holds it until store_release() or its own end. The key
 * is consumed either way.
 */
MUST_CHECK struct error *store_get(struct store_lease *lease, struct store_key *key,
				   const void *context, void *value);
/* As store_get(), for a plain value that is copied to `copy` and not held. */
MUST_CHECK struct error *store_get_copy(struct store_lease *lease, struct store_key *key,
					const void *context, void *copy);
/* Undoes one store_get() before the lease ends. NULL is ignored. */
void store_release(struct store_lease *lease, const void *value);
