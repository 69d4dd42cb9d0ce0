/* The public API's rules about options, errors and threads, with this program as the target. */
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include <perfsym/perfsym.h>

#include "unit.h"

#define SELF "/proc/self/exe"

__attribute__((noinline)) static int landmark(int number)
{
	return number * 7 + 3;
}

static void assert_error(struct psym_error *error, enum psym_error_kind kind)
{
	assert_non_null(error);
	assert_int_equal(psym_error_code(error), kind);
	psym_error_free(error);
}

static struct psym_error *try_options(const void *options)
{
	struct psym_target *target = NULL;
	struct psym_error *error = psym_target_open_file(SELF, options, &target);

	assert_true(!error != !target);
	psym_target_close(target);
	return error;
}

TEST(an_older_caller_is_not_read_past_its_size)
{
	struct psym_options options = psym_default_options();

	options.root = "/no/such/root";
	assert_error(try_options(&options), PSYM_ERROR_SYSTEM);
	options.size = offsetof(struct psym_options, root);
	assert_null(try_options(&options));
	assert_null(try_options(NULL));
}

TEST(a_newer_caller_is_refused_only_for_what_it_sets)
{
	struct {
		struct psym_options known;
		const char *later;
	} newer = { { .size = sizeof(newer) } };

	assert_null(try_options(&newer));
	newer.later = "set";
	assert_error(try_options(&newer), PSYM_ERROR_UNSUPPORTED);
	newer.later = NULL;
	newer.known.flags = 1U << 31;
	assert_error(try_options(&newer), PSYM_ERROR_UNSUPPORTED);
}

TEST(a_size_that_was_never_set_is_refused)
{
	assert_error(try_options(&(struct psym_options){ 0 }), PSYM_ERROR_USAGE);
	assert_error(try_options(&(struct psym_options){ SIZE_MAX }), PSYM_ERROR_USAGE);
}

TEST(errors_name_the_file_and_the_cause)
{
	struct psym_recording *recording = NULL;
	struct psym_target *target = NULL;
	struct psym_error *error = psym_recording_open("no\033file", NULL, &recording);

	assert_int_equal(psym_error_errno(error), ENOENT);
	assert_string_equal(psym_error_message(error), "no\\x1bfile: No such file or directory");
	assert_error(error, PSYM_ERROR_SYSTEM);
	assert_error(psym_recording_open(SELF, NULL, &recording), PSYM_ERROR_BAD_INPUT);
	assert_error(psym_target_open_process(0, NULL, &target), PSYM_ERROR_USAGE);
	assert_error(psym_target_open_process(INT32_MAX, NULL, &target), PSYM_ERROR_SYSTEM);
	assert_true(!recording && !target);
	psym_recording_close(NULL);
	psym_target_close(NULL);
	psym_frames_free(NULL);
	psym_error_free(NULL);
}

static bool is_mapped(const char *name)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	bool found = false;

	assert_non_null(maps);
	for (char line[4096]; fgets(line, sizeof(line), maps);)
		found |= strstr(line, name) != NULL;
	fclose(maps);
	return found;
}

TEST(files_are_mapped_only_on_request)
{
	char name[] = "api-copy-XXXXXX", block[4096];
	FILE *from = fopen(SELF, "r"), *to = fdopen(mkstemp(name), "w");

	for (size_t size; (size = fread(block, 1, sizeof(block), from));)
		assert_int_equal(fwrite(block, 1, size, to), size);
	assert_true(fclose(from) == 0 && fclose(to) == 0);

	for (uint32_t flags = 0; flags <= PSYM_MAP_FILES; flags += PSYM_MAP_FILES) {
		const struct psym_options options = { sizeof(options), flags };
		struct psym_target *target;
		size_t count;

		assert_null(psym_target_open_file(name, &options, &target));
		assert_null(psym_target_find(target, "main", NULL, 0, &count));
		assert_int_equal(count, 1);
		assert_int_equal(is_mapped(name), flags != 0);
		psym_target_close(target);
	}
	unlink(name);
}

static int open_self(void **state)
{
	const struct psym_options options = { sizeof(options), PSYM_LINES };
	struct psym_target *target;

	assert_null(psym_target_open_process(getpid(), &options, &target));
	*state = target;
	return 0;
}

static int close_self(void **state)
{
	psym_target_close(*state);
	return 0;
}

static bool count_one(void *count, const struct psym_instruction *instruction UNUSED)
{
	return ++*(size_t *)count < 2;
}

TEST(names_addresses_and_code_agree_with_memory)
{
	uint64_t address;
	struct psym_frame *frame;
	uint8_t code[4];
	size_t count;

	assert_null(psym_target_find(*state, "landmark", &address, 1, &count));
	assert_int_equal(count, 1);
	assert_int_equal(address, (uintptr_t)landmark);

	assert_null(psym_target_resolve(*state, address + 1, &frame));
	assert_string_equal(frame->function, "landmark");
	assert_int_equal(frame->symbol_offset, 1);
	assert_null(psym_frame_read_code(frame, address, code, sizeof(code), &count));
	assert_int_equal(count, sizeof(code));
	assert_memory_equal(code, (const void *)(uintptr_t)address, sizeof(code));

	assert_error(psym_frame_read_code(frame, address - 1, code, 1, &count), PSYM_ERROR_USAGE);
	assert_error(psym_frame_read_code(frame, address + frame->symbol_size, code, 1, &count),
		     PSYM_ERROR_USAGE);
	psym_frames_free(frame);
}

TEST(an_unmapped_address_has_an_empty_frame)
{
	struct psym_frame *frame;
	uint8_t byte;
	size_t count = 1;

	assert_null(psym_target_resolve(*state, 16, &frame));
	assert_true(frame->address == 16 && !frame->object && !frame->function && !frame->caller);
	assert_null(psym_frame_read_code(frame, 16, &byte, 1, &count));
	assert_int_equal(count, 0);
	assert_error(psym_frame_disassemble(frame, 16, 1, count_one, &count), PSYM_ERROR_NOT_FOUND);
	psym_frames_free(frame);
}

/* cmocka is for one thread, so this one only reports. */
static void *look_up_landmark(void *target)
{
	struct psym_frame *frame = NULL;
	size_t count = 0;
	struct psym_error *error =
		psym_target_resolve(target, (uintptr_t)landmark, &frame)
			?: psym_frame_disassemble(frame, frame->address, 64, count_one, &count);
	bool is_right = !error && streq(frame->function, "landmark") && count == 2;

	psym_frames_free(frame);
	psym_error_free(error);
	return is_right ? target : NULL;
}

TEST(threads_share_a_target)
{
	pthread_t threads[4];
	void *result;

	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		assert_int_equal(pthread_create(&threads[i], NULL, look_up_landmark, *state), 0);
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++) {
		assert_int_equal(pthread_join(threads[i], &result), 0);
		assert_non_null(result);
	}
}

#define ON_SELF(test) cmocka_unit_test_setup_teardown(test, open_self, close_self)

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_older_caller_is_not_read_past_its_size),
		cmocka_unit_test(a_newer_caller_is_refused_only_for_what_it_sets),
		cmocka_unit_test(a_size_that_was_never_set_is_refused),
		cmocka_unit_test(errors_name_the_file_and_the_cause),
		cmocka_unit_test(files_are_mapped_only_on_request),
		ON_SELF(names_addresses_and_code_agree_with_memory),
		ON_SELF(an_unmapped_address_has_an_empty_frame),
		ON_SELF(threads_share_a_target),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
