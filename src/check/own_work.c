#include "check/own_work.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/hash.h"

enum {
	WORK_MS = 300,
	NUMBERS = 16384,
	FILE_ROUNDS = 200,
	WORK_BLOCK_SIZE = 4096,
	SYSTEM_CALLS = 2000,
};

static int compare_numbers(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static void sort_numbers(uint64_t *numbers)
{
	for (size_t i = 0; i < NUMBERS; i++)
		numbers[i] = hash_add(numbers[i], i);
	qsort(numbers, NUMBERS, sizeof(*numbers), compare_numbers);
}

static struct error *use_file(uint64_t *block)
{
	int fd = memfd_create("work", MFD_CLOEXEC);
	bool works = fd >= 0;

	for (off_t i = 0; works && i < FILE_ROUNDS; i++)
		works = pwrite(fd, block, WORK_BLOCK_SIZE, i * WORK_BLOCK_SIZE) >= 0 &&
			pread(fd, block, WORK_BLOCK_SIZE, i * WORK_BLOCK_SIZE) >= 0;

	struct error *error = works ? NULL : error_system(errno, "cannot use a scratch file");

	if (fd >= 0)
		close(fd);
	return error;
}

static void make_system_calls(void)
{
	struct rusage usage;

	for (int i = 0; i < SYSTEM_CALLS; i++)
		getrusage(RUSAGE_SELF, &usage);
}

struct error *sample_own_work(struct live *live)
{
	AUTO_FREE uint64_t *numbers = TRY_ALLOC(calloc(NUMBERS, sizeof(*numbers)));
	/* The work lasts for a fixed CPU time, so that a busy machine yields as many samples. */
	uint64_t end = clock_now_ms(CLOCK_THREAD_CPUTIME_ID) + WORK_MS;
	struct capture_wakeup wakeup;

	do {
		sort_numbers(numbers);
		TRY(use_file(numbers));
		make_system_calls();
		TRY(live_wait(live, -1, 0, &wakeup));
	} while (clock_now_ms(CLOCK_THREAD_CPUTIME_ID) < end);
	return live_stop(live);
}
