/*
 * Takes page faults under a stack of DEPTH frames of 1 KiB: deep DEPTH FAULTS [all | lines]
 * With `all` it does so in a thread, a forked child and a signal handler too. With `lines` it does
 * so for each line of its input, and then takes that line as its name and prints it.
 */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define KEEP __attribute__((noipa))

static int depth, faults;

static inline __attribute__((always_inline)) void poke(volatile char *page)
{
	*page = 1;
}

KEEP void touch(void)
{
	char *page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	for (int i = 0; i < faults; i++) {
		poke(page);
		madvise(page, 1, MADV_DONTNEED);
	}
	munmap(page, 1);
}

/* Takes the fault of a new stack page, which would otherwise now and then fall to touch(). */
KEEP static void make_room(void)
{
	volatile char room[256];

	room[0] = room[sizeof(room) - 1] = 0;
}

KEEP int descend(int left) /* NOLINT(misc-no-recursion) */
{
	volatile char frame[1000];

	frame[0] = 0;
	make_room();
	if (left > 1)
		descend(left - 1);
	else
		touch();
	return frame[0];
}

KEEP static void *in_thread(void *unused)
{
	return descend(depth) ? unused : NULL;
}

KEEP static void in_handler(int number)
{
	if (descend(depth))
		_exit(number);
}

int main(int count, char **words)
{
	const char *mode = count > 3 ? words[3] : "";
	pthread_t thread;
	char line[16];

	depth = atoi(words[1]);
	faults = atoi(words[2]);
	if (!strcmp(mode, "lines")) {
		while (fgets(line, sizeof(line), stdin) && !descend(depth)) {
			/* A newline in a comm would break the lines of `perf script`. */
			line[strcspn(line, "\n")] = '\0';
			prctl(PR_SET_NAME, line);
			puts(line);
			fflush(stdout);
		}
		return 0;
	}
	if (!strcmp(mode, "all")) {
		pthread_create(&thread, NULL, in_thread, NULL);
		pthread_join(thread, NULL);
		sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = in_handler }, NULL);
		raise(SIGUSR1);
		if (fork())
			wait(NULL);
	}
	return descend(depth) != 0;
}
