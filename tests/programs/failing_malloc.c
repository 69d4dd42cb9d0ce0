/*
 * Preloaded, this fails the allocations numbered $FAIL_FROM to $FAIL_TO, counting from 1. glibc's
 * own, as in strdup() and asprintf(), come through here too. It writes to the file $FAIL_LOG:
 *
 *   site HASH    for each allocation, a hash of its callers; only if none is to fail
 *   FILE(+0x..)  the callers of each that failed
 *   live COUNT   how many blocks were never freed
 */
#define _GNU_SOURCE
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <malloc.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
	MAX_CALLERS = 32,
	SITE_CALLERS = 7,
	SPOILED_SIZE = 65536
};

void *__libc_calloc(size_t count, size_t size);
void *__libc_malloc(size_t size);
void *__libc_memalign(size_t alignment, size_t size);
void *__libc_realloc(void *block, size_t size);
void __libc_free(void *block);
void __libc_freeres(void);

static long fail_from, fail_to;
static atomic_long calls, live;
static int log_fd;
static pid_t owner; /* 0 until main() is near; its children are left alone */

static void log_number(const char *name, long number)
{
	char line[64];

	if (write(log_fd, line, (size_t)sprintf(line, "%s %ld\n", name, number)) < 0)
		abort();
}

static bool must_fail(void)
{
	void *callers[MAX_CALLERS];
	unsigned long hash = 0;

	if (owner != getpid())
		return false;

	long number = ++calls;

	if (!fail_from) {
		for (int i = backtrace(callers, SITE_CALLERS); i--;)
			hash = hash * 1000003 + (unsigned long)callers[i];
		log_number("site", (long)hash);
	}
	if (number < fail_from || number > fail_to)
		return false;
	backtrace_symbols_fd(callers, backtrace(callers, MAX_CALLERS), log_fd);
	errno = ENOMEM;
	return true;
}

static void *counted(void *block)
{
	live += block != NULL;
	return block;
}

void *malloc(size_t size)
{
	return must_fail() ? NULL : counted(__libc_malloc(size));
}

void *calloc(size_t count, size_t size)
{
	return must_fail() ? NULL : counted(__libc_calloc(count, size));
}

void *aligned_alloc(size_t alignment, size_t size)
{
	return must_fail() ? NULL : counted(__libc_memalign(alignment, size));
}

int posix_memalign(void **block, size_t alignment, size_t size)
{
	*block = aligned_alloc(alignment, size);
	return *block ? 0 : ENOMEM;
}

void *realloc(void *block, size_t size)
{
	if (!block)
		return malloc(size);
	if (size)
		return must_fail() ? NULL : __libc_realloc(block, size);
	free(block);
	return NULL;
}

void free(void *block)
{
	size_t size = malloc_usable_size(block);

	live -= block != NULL;
	if (block) /* so that using it shows */
		memset(block, 0xa5, size < SPOILED_SIZE ? size : SPOILED_SIZE);
	__libc_free(block);
}

__attribute__((constructor)) static void start(void)
{
	void *caller;

	backtrace(&caller, 1); /* its first call allocates */
	unsetenv("LD_PRELOAD");
	fail_from = atol(getenv("FAIL_FROM"));
	fail_to = atol(getenv("FAIL_TO"));
	log_fd =
		open(getenv("FAIL_LOG"), O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0600);
	owner = getpid();
}

__attribute__((destructor)) static void finish(void)
{
	if (owner != getpid())
		return;
	owner = 0;
	__libc_freeres();
	log_number("live", live);
}
