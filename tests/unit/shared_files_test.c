/* Catalogs that share a store, on a copy of this very program. */
#include "object/shared_files.h"

#include <fcntl.h>
#include <unistd.h>

#include "object/catalog.h"
#include "unit.h"

#define MARKER "marker_in_the_old_build"
#define NEW_MARKER "marker_in_the_new_build"

void marker_in_the_old_build(void);

__attribute__((used, retain)) void marker_in_the_old_build(void)
{
	abort();
}

struct program_copy {
	char path[32];
	struct contents image;
	struct store *store;
};

/* The store shares no file whose times are so recent that they could hide a further change. */
static void wait_until_settled(const char *path)
{
	for (bool is_recent = true; is_recent; usleep(5000)) {
		struct store_key key = { 0 };

		store_key_add_path(&key, NULL, path);
		text_free(&key.details);
		is_recent = key.is_unique;
	}
}

static void write_in_place(const struct program_copy *copy)
{
	int fd = open(copy->path, O_WRONLY | O_CLOEXEC);

	assert_int_equal(write(fd, copy->image.data, copy->image.size), copy->image.size);
	close(fd);
}

static int copy_program(void **state)
{
	static struct program_copy copy;

	copy = (struct program_copy){ "/tmp/perfsym-store-XXXXXX" };
	close(mkstemp(copy.path));
	assert_ok(path_read_all(NULL, "/proc/self/exe", GIB, &copy.image));
	write_in_place(&copy);
	wait_until_settled(copy.path);
	assert_ok(store_create(NULL, NULL, &copy.store));
	*state = &copy;
	return 0;
}

static int remove_program(void **state)
{
	struct program_copy *copy = *state;

	store_destroy(copy->store);
	contents_free(&copy->image);
	return unlink(copy->path);
}

static struct error *note_marker(void *name, const struct symbol *symbol)
{
	if (starts_with(symbol->name, "marker_in_the_"))
		*(const char **)name = symbol->name;
	return NULL;
}

/* The marker's name as a new catalog finds it, or NULL. `id` is what the recording says. */
static const char *marker_of(const struct program_copy *copy, struct build_id id,
			     struct catalog **catalog)
{
	struct search_options options = { .store = copy->store, .buildid_dir = "/nonexistent" };
	struct identity identity = { .kind = OBJECT_FILE, .path = copy->path, .build_id = id };
	const char *name = NULL;
	struct object *object;

	assert_ok(catalog_create(&options, NULL, NULL, catalog));
	assert_ok(catalog_object((*catalog)->systems.items[0], &identity, &object));
	assert_ok(object_each_symbol(object, note_marker, &name));
	return name;
}

TEST(catalogs_share_a_file_and_outlive_each_other)
{
	AUTO(catalog_destroyp) struct catalog *first = NULL;
	AUTO(catalog_destroyp) struct catalog *second = NULL;
	const char *name = marker_of(*state, (struct build_id){ 0 }, &first);

	assert_ptr_equal(marker_of(*state, (struct build_id){ 0 }, &second), name);
	catalog_destroy(TAKE(first));
	assert_string_equal(name, MARKER);
}

TEST(each_catalog_judges_a_shared_file_for_itself)
{
	AUTO(catalog_destroyp) struct catalog *accepting = NULL;
	AUTO(catalog_destroyp) struct catalog *rejecting = NULL;
	const char *name = marker_of(*state, (struct build_id){ 0 }, &accepting);

	assert_null(marker_of(*state, build_id_from_bytes("another build's id..", 20), &rejecting));
	assert_string_equal(name, MARKER);
}

TEST(a_file_that_is_rewritten_in_place_is_read_again)
{
	struct program_copy *copy = *state;
	AUTO(catalog_destroyp) struct catalog *before = NULL;
	AUTO(catalog_destroyp) struct catalog *after = NULL;
	const char *old_name = marker_of(copy, (struct build_id){ 0 }, &before);
	struct stat status;

	for (uint8_t *at;
	     (at = memmem(copy->image.data, copy->image.size, MARKER, sizeof(MARKER)));)
		memcpy(at, NEW_MARKER, sizeof(NEW_MARKER));
	assert_int_equal(stat(copy->path, &status), 0);
	write_in_place(copy);
	/* As `cp -p` does, so that only the time of the status change differs. */
	utimensat(AT_FDCWD, copy->path, (struct timespec[]){ status.st_atim, status.st_mtim }, 0);
	wait_until_settled(copy->path);
	assert_string_equal(marker_of(copy, (struct build_id){ 0 }, &after), NEW_MARKER);
	assert_string_equal(old_name, MARKER);
}

#define COPY_TEST(name) cmocka_unit_test_setup_teardown(name, copy_program, remove_program)

int main(void)
{
	const struct CMUnitTest tests[] = {
		COPY_TEST(catalogs_share_a_file_and_outlive_each_other),
		COPY_TEST(each_catalog_judges_a_shared_file_for_itself),
		COPY_TEST(a_file_that_is_rewritten_in_place_is_read_again),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
