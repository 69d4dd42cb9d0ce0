#include "object/store.h"

#include <assert.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/confine.h"
#include "base/limits.h"
#include "base/lock.h"
#include "base/table.h"

/* The kernel stamps files by its tick, and some file systems only to one or two seconds. */
#define FINE_STAMP_NS (20 * UINT64_C(1000000))
#define COARSE_STAMP_NS (2 * (uint64_t)NS_PER_SECOND)

struct store_entry {
	struct store_key key;
	uint64_t hash;

	/* Guarded by the store's lock. */
	size_t holders; /* leases, and the held entries that have this one as an input */
	struct store_entry *newer, *older; /* among the idle */
	size_t bytes;			   /* as of when it fell idle */
	uint64_t ended_with;		   /* the number of the lease that left it idle, or 0 */
	bool is_dropped;

	struct once loaded;
	max_align_t value[];
};

struct store {
	struct store_limits limits;
	struct pool *pool;

	pthread_mutex_t lock; /* guards the rest, and is never held during a load */
	struct table entries;
	/* An entry falls idle before its inputs do, so it is always older than they are. */
	struct store_entry *newest_idle;
	size_t open_leases;
	uint64_t ended_leases;
};

void store_key_add_number(struct store_key *key, uint64_t number)
{
	text_put(&key->details, &number, sizeof(number));
}

void store_key_add(struct store_key *key, const void *data, size_t size)
{
	store_key_add_number(key, size);
	text_put(&key->details, data, size);
}

void store_key_add_string(struct store_key *key, const char *string)
{
	store_key_add(key, string, string ? strlen(string) + 1 : 0);
}

/* A file that changed a moment ago can change again and keep its times. */
static bool has_just_changed(const struct stat *status)
{
	uint64_t grain = status->st_ctim.tv_nsec ? FINE_STAMP_NS : COARSE_STAMP_NS;

	return clock_now(CLOCK_REALTIME) - timespec_to_ns(status->st_ctim) < grain;
}

void store_key_add_status(struct store_key *key, const struct stat *status)
{
	store_key_add_number(key, status->st_dev);
	store_key_add_number(key, status->st_ino);
	store_key_add_number(key, (uint64_t)status->st_size);
	store_key_add_number(key, timespec_to_ns(status->st_mtim));
	store_key_add_number(key, timespec_to_ns(status->st_ctim));
	key->is_unique |= has_just_changed(status);
}

void store_key_add_file(struct store_key *key, const struct file *file)
{
	store_key_add_status(key, &file->status);
	store_key_add_string(key, file->path);
}

void store_key_add_path(struct store_key *key, const char *root, const char *path)
{
	int fd = open_confined(root, path, O_PATH);
	struct stat status;

	if (fd < 0 || fstat(fd, &status) != 0)
		status = (struct stat){ 0 };
	if (fd >= 0)
		close(fd);
	store_key_add_string(key, root);
	store_key_add_string(key, path);
	store_key_add_status(key, &status);
}

static uint64_t hash_key(const struct store_key *key)
{
	return hash_pointer(hash_add(hash_bytes(key->details.data, key->details.size),
				     hash_bytes(key->inputs, sizeof(key->inputs))),
			    key->kind);
}

static bool keys_are_equal(const struct store_key *a, const struct store_key *b)
{
	return !a->is_unique && !b->is_unique && a->kind == b->kind &&
	       memcmp(a->inputs, b->inputs, sizeof(a->inputs)) == 0 &&
	       a->details.size == b->details.size &&
	       (!a->details.size || memcmp(a->details.data, b->details.data, a->details.size) == 0);
}

static struct store_entry *entry_of(const void *value)
{
	return container_of(value, struct store_entry, value);
}

static void entry_destroy(struct store_entry *entry)
{
	if (entry->key.kind->free && once_is_done(&entry->loaded))
		entry->key.kind->free(entry->value);
	text_free(&entry->key.details);
	free(entry);
}

static void link_idle(struct store *store, struct store_entry *entry)
{
	entry->older = store->newest_idle;
	if (entry->older)
		entry->older->newer = entry;
	store->newest_idle = entry;
}

static void unlink_idle(struct store *store, struct store_entry *entry)
{
	*(entry->newer ? &entry->newer->older : &store->newest_idle) = entry->older;
	if (entry->older)
		entry->older->newer = entry->newer;
	entry->newer = entry->older = NULL;
}

static void hold(struct store *store, struct store_entry *entry)
{
	if (entry->holders++)
		return;
	unlink_idle(store, entry);
	for (size_t i = 0; i < STORE_INPUTS; i++)
		if (entry->key.inputs[i])
			hold(store, entry_of(entry->key.inputs[i]));
}

static void let_go(struct store *store, struct store_entry *entry, uint64_t ended_lease)
{
	const struct store_kind *kind = entry->key.kind;

	assert(entry->holders);
	if (--entry->holders)
		return;
	entry->bytes = sizeof(*entry) + kind->size + entry->key.details.capacity;
	if (kind->bytes && once_is_done(&entry->loaded))
		entry->bytes += kind->bytes(entry->value);
	entry->ended_with = ended_lease;
	link_idle(store, entry);
	for (size_t i = 0; i < STORE_INPUTS; i++)
		if (entry->key.inputs[i])
			let_go(store, entry_of(entry->key.inputs[i]), ended_lease);
}

/* `newer` adds up the idle entries that came before this one in the walk from the newest. */
static bool should_drop(const struct store *store, const struct store_entry *entry,
			struct store_limits *newer)
{
	const struct store_limits *limits = &store->limits;

	for (size_t i = 0; i < STORE_INPUTS; i++)
		if (entry->key.inputs[i] && entry_of(entry->key.inputs[i])->is_dropped)
			return true;
	if (!once_is_done(&entry->loaded) || entry->key.is_unique)
		return true;
	if (entry->key.kind->is_never_dropped ||
	    (entry->ended_with && entry->ended_with == store->ended_leases))
		return false;
	if (entry->bytes > limits->bytes / 4)
		return ++newer->large_values > limits->large_values;
	newer->bytes += entry->bytes;
	return ++newer->values > limits->values || newer->bytes > limits->bytes;
}

/* Takes out what exceeds the limits, and returns it as a list to destroy without the lock. */
static struct store_entry *trim(struct store *store)
{
	struct store_entry *dropped = NULL;
	struct store_limits newer = { 0 };

	for (struct store_entry *entry = store->newest_idle, *next; entry; entry = next) {
		next = entry->older;
		assert(!entry->holders);
		entry->is_dropped = should_drop(store, entry, &newer);
		if (!entry->is_dropped)
			continue;
		unlink_idle(store, entry);
		table_remove(&store->entries, entry->hash, entry);
		entry->older = dropped;
		dropped = entry;
	}
	return dropped;
}

static void destroy_list(struct store_entry *entry)
{
	for (struct store_entry *next; entry; entry = next) {
		next = entry->older;
		entry_destroy(entry);
	}
}

struct error *store_create(const struct store_limits *limits, struct pool *pool,
			   struct store **store)
{
	static const struct store_limits usual = { LIMIT_STORE_BYTES, LIMIT_STORE_VALUES,
						   LIMIT_STORE_LARGE_VALUES };

	*store = TRY_ALLOC(calloc(1, sizeof(**store)));
	(*store)->limits = limits ? *limits : usual;
	(*store)->pool = pool;
	return NULL;
}

void store_destroy(struct store *store)
{
	if (!store)
		return;
	assert(!store->open_leases);
	destroy_list(store->newest_idle);
	table_free(&store->entries);
	free(store);
}

struct pool *store_pool(const struct store *store)
{
	return store->pool;
}

struct error *store_lease_begin(struct store_lease *lease, struct store *store, struct pool *pool)
{
	*lease = (struct store_lease){ store, .owns_store = !store };
	if (!store)
		TRY(store_create(&(struct store_limits){ 0 }, pool, &lease->store));

	LOCK(&lease->store->lock);
	lease->store->open_leases++;
	return NULL;
}

static struct store_entry *let_go_of_all(struct store_lease *lease)
{
	struct store *store = lease->store;

	LOCK(&store->lock);
	assert(store->open_leases);
	store->open_leases--;
	/* A lease that used nothing must not end the protection of the last one's values. */
	if (!lease->held.count)
		return NULL;
	store->ended_leases++;
	vec_for_each(entry, &lease->held)
		let_go(store, *entry, store->ended_leases);
	return trim(store);
}

void store_lease_end(struct store_lease *lease)
{
	if (!lease->store)
		return;
	destroy_list(let_go_of_all(lease));
	vec_free(&lease->held);
	if (lease->owns_store)
		store_destroy(lease->store);
	*lease = (struct store_lease){ 0 };
}

bool store_lease_is_stale(const struct store_lease *lease)
{
	LOCK(&lease->store->lock);
	vec_for_each(held, &lease->held) {
		const struct store_entry *entry = *held;

		if (entry->key.kind->is_stale && once_is_done(&entry->loaded) &&
		    entry->key.kind->is_stale(entry->value))
			return true;
	}
	return false;
}

/* The new entry is idle, and takes the key's details. */
static struct error *add_entry(struct store *store, struct store_key *key, uint64_t hash,
			       struct store_entry **result)
{
	AUTO_FREE struct store_entry *entry =
		TRY_ALLOC(calloc(1, sizeof(*entry) + key->kind->size));

	TRY(table_add(&store->entries, hash, entry));
	entry->key = *key;
	entry->hash = hash;
	key->details = (struct text){ 0 };
	link_idle(store, entry);
	*result = TAKE(entry);
	return NULL;
}

static struct error *hold_entry(struct store_lease *lease, struct store_key *key,
				struct store_entry **entry)
{
	struct store *store = lease->store;
	uint64_t hash = hash_key(key);

	TRY(text_error(&key->details));

	LOCK(&store->lock);
	for (size_t i = 0; i < STORE_INPUTS; i++)
		assert(!key->inputs[i] || entry_of(key->inputs[i])->holders);
	TRY(vec_reserve(&lease->held, 1));
	table_for_each_match(*entry, &store->entries, hash)
		if (keys_are_equal(&(*entry)->key, key))
			break;
	if (!*entry)
		TRY(add_entry(store, key, hash, entry));
	hold(store, *entry);
	lease->held.items[lease->held.count++] = *entry;
	return NULL;
}

struct store_load {
	struct store_entry *entry;
	const void *context;
};

static struct error *load_entry(void *context)
{
	const struct store_load *load = context;
	const struct store_kind *kind = load->entry->key.kind;
	struct error *error = kind->load ? kind->load(load->entry->value, load->context) : NULL;

	if (error && kind->free)
		kind->free(load->entry->value);
	if (error)
		memset(load->entry->value, 0, kind->size);
	return error;
}

struct error *store_get(struct store_lease *lease, struct store_key *key, const void *context,
			void *value)
{
	struct store_entry *entry = NULL;
	struct error *error = hold_entry(lease, key, &entry);

	text_free(&key->details);
	if (!error) {
		error = once_retry(&entry->loaded, load_entry,
				   &(struct store_load){ entry, context });
		if (error)
			store_release(lease, entry->value);
	}

	void *loaded = error ? NULL : entry->value;

	memcpy(value, &loaded, sizeof(loaded));
	return error;
}

static struct store_entry *let_go_of_one(struct store_lease *lease, struct store_entry *entry)
{
	LOCK(&lease->store->lock);
	size_t after = lease->held.count;

	while (after && lease->held.items[after - 1] != entry)
		after--;
	assert(after);
	lease->held.items[after - 1] = lease->held.items[--lease->held.count];
	let_go(lease->store, entry, 0);
	return entry->holders ? NULL : trim(lease->store);
}

void store_release(struct store_lease *lease, const void *value)
{
	if (value)
		destroy_list(let_go_of_one(lease, entry_of(value)));
}

struct error *store_get_copy(struct store_lease *lease, struct store_key *key, const void *context,
			     void *copy)
{
	const void *value;

	assert(!key->kind->free);
	TRY(store_get(lease, key, context, &value));
	memcpy(copy, value, key->kind->size);
	store_release(lease, value);
	return NULL;
}
