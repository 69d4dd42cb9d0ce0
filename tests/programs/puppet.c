/*
 * Obeys lines of a word and a number, and answers each with its pid. `first N` and `second N` make
 * exactly N page faults in a function of that name.
 */
#define _GNU_SOURCE
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define PAGE ((size_t)getpagesize())
#define TOUCHER(name)                                                                         \
	__attribute__((noipa)) static void name(volatile char *page, size_t step, long count) \
	{                                                                                     \
		for (long i = 0; i < count; i++)                                              \
			page[(size_t)i * step] = 1;                                           \
	}

TOUCHER(first)
TOUCHER(second)

static void fault(void (*touch)(volatile char *, size_t, long), long count)
{
	size_t size = (size_t)count * PAGE;
	char *pages = mmap(NULL, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	/* This brings its code in, which would else be a fault in it. */
	(void)*(volatile const char *)touch;
	madvise(pages, size, MADV_NOHUGEPAGE);
	touch(pages, PAGE, count);
	munmap(pages, size);
}

static void run_children(long count)
{
	while (count--) {
		if (!fork())
			_exit(execl("/bin/true", "true", NULL));
		wait(NULL);
	}
}

static void remap(long count)
{
	char *code = mmap(NULL, PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	while (count--) {
		mprotect(code, PAGE, PROT_READ | PROT_EXEC);
		mprotect(code, PAGE, PROT_NONE);
	}
}

/* Maps code at addresses that it has never used, and gives each back. */
static void *roam(void *count)
{
	size_t size = 2 * (size_t)count * PAGE;
	char *room = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	for (char *code = room; code < room + size; code += 2 * PAGE) {
		mprotect(code, PAGE, PROT_READ | PROT_EXEC);
		mprotect(code, PAGE, PROT_NONE);
	}
	return NULL;
}

static void roam_in_thread(long count)
{
	pthread_t thread;

	if (!pthread_create(&thread, NULL, roam, (void *)count))
		pthread_join(thread, NULL);
}

static void obey(const char *word, long count)
{
	if (!strcmp(word, "first"))
		fault(first, count);
	else if (!strcmp(word, "second"))
		fault(second, count);
	else if (!strcmp(word, "children"))
		run_children(count);
	else if (!strcmp(word, "remap"))
		remap(count);
	else if (!strcmp(word, "roam"))
		roam_in_thread(count);
	else if (!strcmp(word, "rename"))
		prctl(PR_SET_NAME, "renamed");
	else if (!strcmp(word, "nap"))
		usleep((useconds_t)count * 1000);
	/* After these two the child obeys. The parent of the first waits, and the other exits. */
	else if ((!strcmp(word, "fork") && fork() && wait(NULL)) ||
		 (!strcmp(word, "daemon") && fork()))
		_exit(0);
}

int main(void)
{
	char line[64];

	while (fgets(line, sizeof(line), stdin)) {
		char *number = line + strcspn(line, " \n");

		*number++ = '\0';
		obey(line, strtol(number, NULL, 10));
		printf("%d\n", getpid());
		fflush(stdout);
	}
	return 0;
}
