#include "object/store.h"

#include <stdatomic.h>
#include <time.h>

#include "unit.h"

#define LIMITS ((struct store_limits){ .bytes = 4 * MIB, .values = 100, .large_values = 2 })

struct blob {
	uint64_t name;
	size_t bytes; /* what it claims to own */
	char *owned;
};

static atomic_int loads, alive, failures_left;

static struct error *load_blob(void *value, const void *context)
{
	struct blob *blob = value;

	assert_null(blob->owned);
	*blob = *(const struct blob *)context;
	blob->owned = strdup("owned");
	alive++;
	loads++;
	return failures_left-- > 0 ? error_no_memory() : NULL;
}

static void free_blob(void *value)
{
	free(((struct blob *)value)->owned);
	alive--;
}

static size_t blob_bytes(const void *value)
{
	return ((const struct blob *)value)->bytes;
}

static const struct store_kind blob_kind = { sizeof(struct blob), load_blob, free_blob,
					     blob_bytes };

static struct error *get_blob(struct store_lease *lease, struct blob wanted,
			      const struct blob *input, struct blob **blob)
{
	struct store_key key = { &blob_kind, { input } };

	store_key_add_number(&key, wanted.name);
	return store_get(lease, &key, &wanted, blob);
}

static struct blob *blob_of(struct store_lease *lease, uint64_t name, size_t bytes,
			    const struct blob *input)
{
	struct blob *blob;

	assert_ok(get_blob(lease, (struct blob){ name, bytes }, input, &blob));
	assert_int_equal(blob->name, name);
	return blob;
}

static struct store_lease lease_on(struct store *store)
{
	struct store_lease lease;

	assert_ok(store_lease_begin(&lease, store, NULL));
	return lease;
}

/* Runs a session that uses one blob, and returns whether it had to be loaded. */
static bool session_loads(struct store *store, uint64_t name, size_t bytes)
{
	AUTO(store_lease_end) struct store_lease lease = lease_on(store);
	int before = loads;

	blob_of(&lease, name, bytes, NULL);
	return loads > before;
}

static int open_store(void **state)
{
	loads = alive = failures_left = 0;
	assert_ok(store_create(&LIMITS, NULL, (struct store **)state));
	return 0;
}

static int close_store(void **state)
{
	store_destroy(*state);
	return alive;
}

TEST(sessions_share_a_value_at_once_and_in_turn)
{
	struct store_lease first = lease_on(*state), second = lease_on(*state);

	assert_ptr_equal(blob_of(&first, 1, 0, NULL), blob_of(&second, 1, 0, NULL));
	store_lease_end(&first);
	store_lease_end(&second);
	assert_false(session_loads(*state, 1, 0));
	assert_true(session_loads(*state, 2, 0));
	assert_int_equal(loads, 2);
}

TEST(every_part_of_a_key_counts)
{
	static const struct store_kind other_kind = { sizeof(struct blob), load_blob, free_blob };
	static const char *const parts[][2] = {
		{ "ab", "c" }, { "a", "bc" }, { "", NULL }, { NULL, "" }
	};
	AUTO(store_lease_end) struct store_lease lease = lease_on(*state);
	struct blob *inputs[] = { NULL, blob_of(&lease, 1, 0, NULL), blob_of(&lease, 2, 0, NULL) };
	struct blob *blob;

	loads = 0;
	for (size_t i = 0; i < 2 * 24; i++) {
		struct store_key key = { i % 2 ? &blob_kind : &other_kind, { inputs[i / 8 % 3] } };

		store_key_add_string(&key, parts[i / 2 % 4][0]);
		store_key_add_string(&key, parts[i / 2 % 4][1]);
		assert_ok(store_get(&lease, &key, &(struct blob){ 0 }, &blob));
	}
	assert_int_equal(loads, 24);
}

static bool status_loads(struct store *store, struct stat status)
{
	AUTO(store_lease_end) struct store_lease lease = lease_on(store);
	struct store_key key = { &blob_kind };
	struct blob *blob;
	int before = loads;

	store_key_add_status(&key, &status);
	assert_ok(store_get(&lease, &key, &(struct blob){ 0 }, &blob));
	return loads > before;
}

TEST(a_changed_file_is_loaded_again)
{
	struct stat status = { .st_ino = 1, .st_ctim = { 1000, 1 } };

	assert_true(status_loads(*state, status));
	assert_false(status_loads(*state, status));
	status.st_dev++;
	assert_true(status_loads(*state, status));
	status.st_ino++;
	assert_true(status_loads(*state, status));
	status.st_size++;
	assert_true(status_loads(*state, status));
	status.st_mtim.tv_nsec++;
	assert_true(status_loads(*state, status));
	status.st_ctim.tv_nsec++;
	assert_true(status_loads(*state, status));
	assert_false(status_loads(*state, status));
}

TEST(a_file_whose_times_may_hide_a_change_is_not_shared)
{
	struct stat status = { .st_ctim = { time(NULL) } };
	struct store_key key = { &blob_kind };

	store_key_add_status(&key, &status);
	text_free(&key.details);
	assert_true(key.is_unique || time(NULL) > status.st_ctim.tv_sec);

	AUTO(store_lease_end) struct store_lease lease = lease_on(*state);
	struct blob *first, *second;

	key.is_unique = true;
	assert_ok(store_get(&lease, &key, &(struct blob){ 0 }, &first));
	assert_ok(store_get(&lease, &key, &(struct blob){ 0 }, &second));
	assert_ptr_not_equal(first, second);
}

TEST(idle_values_are_bounded_in_bytes_and_the_least_recently_used_goes_first)
{
	for (uint64_t name = 1; name <= 50; name++) {
		assert_true(session_loads(*state, name, 900 * KIB));
		assert_int_equal(session_loads(*state, 0, 900 * KIB), name == 1);
	}
	/* Four fit, and the last session's is not counted. */
	assert_int_equal(alive, 5);
	assert_false(session_loads(*state, 47, 900 * KIB));
	assert_true(session_loads(*state, 46, 900 * KIB));
}

TEST(idle_values_are_bounded_in_number)
{
	for (uint64_t name = 0; name < 1000; name++)
		assert_true(session_loads(*state, name, 0));
	assert_int_equal(alive, LIMITS.values + 1);
	for (uint64_t name = 1000; name < 1010; name++)
		assert_true(session_loads(*state, name, GIB));
	assert_int_equal(alive, LIMITS.values + LIMITS.large_values + 1);
}

TEST(a_held_value_is_never_dropped)
{
	AUTO(store_lease_end) struct store_lease lease = lease_on(*state);
	struct blob *held = blob_of(&lease, 0, GIB, NULL);

	for (uint64_t name = 1; name < 10; name++)
		assert_true(session_loads(*state, name, GIB));
	assert_ptr_equal(blob_of(&lease, 0, GIB, NULL), held);
	assert_int_equal(loads, 10);
}

TEST(what_every_session_uses_is_loaded_once_whatever_its_size)
{
	for (uint64_t round = 1; round <= 10; round++) {
		AUTO(store_lease_end) struct store_lease lease = lease_on(*state);
		struct store_lease unused = lease_on(*state);

		store_lease_end(&unused);
		store_release(&lease, blob_of(&lease, 100 + round, GIB, NULL));
		blob_of(&lease, 0, GIB, NULL);
		for (uint64_t i = 0; i < 5; i++)
			blob_of(&lease, 1000 * round + i, GIB, NULL);
	}
	assert_int_equal(loads, 1 + 10 * 6);
}

TEST(a_large_value_outlasts_sessions_that_do_not_use_it)
{
	assert_true(session_loads(*state, 0, GIB));
	for (uint64_t name = 1; name < 1000; name++)
		assert_true(session_loads(*state, name, 100 * KIB));
	assert_false(session_loads(*state, 0, GIB));
}

TEST(a_value_keeps_its_inputs_and_is_dropped_with_them)
{
	struct store_lease lease = lease_on(*state);
	struct blob *file = blob_of(&lease, 0, GIB, NULL);

	blob_of(&lease, 1, 0, file);
	store_release(&lease, file);
	for (uint64_t name = 10; name < 20; name++)
		assert_true(session_loads(*state, name, GIB));
	assert_string_equal(file->owned, "owned");
	store_lease_end(&lease);
	for (uint64_t name = 20; name < 30; name++)
		assert_true(session_loads(*state, name, GIB));
	assert_int_equal(alive, LIMITS.large_values + 1);
}

TEST(a_private_store_keeps_nothing_idle)
{
	struct store_lease lease = lease_on(NULL);

	blob_of(&lease, 1, 0, NULL);
	store_release(&lease, blob_of(&lease, 2, 0, NULL));
	assert_int_equal(alive, 1);
	store_lease_end(&lease);
	assert_int_equal(alive, 0);
}

TEST(a_failed_load_is_not_kept)
{
	AUTO(store_lease_end) struct store_lease lease = lease_on(*state);
	struct blob *blob;

	failures_left = 1;
	assert_fails(get_blob(&lease, (struct blob){ 1 }, NULL, &blob), "out of memory");
	assert_null(blob);
	assert_int_equal(alive, 0);
	blob_of(&lease, 1, 0, NULL);
	assert_int_equal(loads, 2);
}

/* Uses a blob that all sessions share, one made from it, and one that the bound keeps dropping. */
static struct error *run_session(void *store, size_t index)
{
	AUTO(store_lease_end) struct store_lease lease = { 0 };
	struct blob *shared, *derived, *passing;
	struct error *error;

	TRY(store_lease_begin(&lease, store, NULL));
	while ((error = get_blob(&lease, (struct blob){ 0, GIB }, NULL, &shared)))
		error_free(error);
	TRY(get_blob(&lease, (struct blob){ 1 }, shared, &derived));
	TRY(get_blob(&lease, (struct blob){ 2 + index, 900 * KIB }, derived, &passing));
	if (shared->name != 0 || derived->name != 1 || passing->name != 2 + index)
		return error_new(ERROR_BAD_INPUT, "session %zu got another's value", index);
	return NULL;
}

TEST(sessions_on_many_threads_load_each_value_once)
{
	AUTO(pool_destroyp) struct pool *pool = NULL;

	failures_left = 3;
	assert_ok(pool_create(8, &pool));
	assert_ok(pool_for(pool, 5000, run_session, *state));
	assert_int_equal(loads, 3 + 2 + 5000);
	assert_in_range(alive, 3, 7);
}

#define STORE_TEST(name) cmocka_unit_test_setup_teardown(name, open_store, close_store)

int main(void)
{
	const struct CMUnitTest tests[] = {
		STORE_TEST(sessions_share_a_value_at_once_and_in_turn),
		STORE_TEST(every_part_of_a_key_counts),
		STORE_TEST(a_changed_file_is_loaded_again),
		STORE_TEST(a_file_whose_times_may_hide_a_change_is_not_shared),
		STORE_TEST(idle_values_are_bounded_in_bytes_and_the_least_recently_used_goes_first),
		STORE_TEST(idle_values_are_bounded_in_number),
		STORE_TEST(a_held_value_is_never_dropped),
		STORE_TEST(what_every_session_uses_is_loaded_once_whatever_its_size),
		STORE_TEST(a_large_value_outlasts_sessions_that_do_not_use_it),
		STORE_TEST(a_value_keeps_its_inputs_and_is_dropped_with_them),
		STORE_TEST(a_private_store_keeps_nothing_idle),
		STORE_TEST(a_failed_load_is_not_kept),
		STORE_TEST(sessions_on_many_threads_load_each_value_once),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
