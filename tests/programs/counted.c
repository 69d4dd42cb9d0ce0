/*
 * Does a known number of countable things. Each argument, or else each line of standard input, is
 * a letter and a number:
 *
 *   c  calls of getppid()           t  the same in a new thread     p  the same in a child
 *   w  the same in the worker, a thread that exists from the start if there are no arguments
 *   f  page faults                  s  sleeps                       u  calls of tick()
 *   b  threads that start and join others, for ever
 *   x  ends the main thread, and leaves the lines to a new one
 *
 * A line is answered once it is done.
 */
#define _GNU_SOURCE
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static pthread_barrier_t turn;
static long worker_calls;
volatile long ticks;

__attribute__((noinline)) void tick(void)
{
	ticks++;
}

static void *call(void *count)
{
	for (long i = 0; i < (long)count; i++)
		syscall(SYS_getppid);
	return NULL;
}

static void *work(void *unused)
{
	for (pthread_barrier_wait(&turn); worker_calls >= 0; pthread_barrier_wait(&turn)) {
		call((void *)worker_calls);
		pthread_barrier_wait(&turn);
	}
	return unused;
}

static void fault(long pages)
{
	size_t page = (size_t)getpagesize(), size = (size_t)pages * page + 1;
	volatile char *memory =
		mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	madvise((void *)memory, size, MADV_NOHUGEPAGE);
	for (long i = 0; i < pages; i++)
		memory[(size_t)i * page] = 1;
}

static void obey(const char *order);
static void *serve(void *unused);

static void *breed(void *unused)
{
	for (;;)
		obey("t0");
	return unused;
}

static void obey(const char *order)
{
	long count = atol(order + 1);
	pthread_t thread;

	switch (*order) {
	case 'c':
		call((void *)count);
		break;
	case 't':
		pthread_create(&thread, NULL, call, (void *)count);
		pthread_join(thread, NULL);
		break;
	case 'p':
		if (!fork())
			_exit(call((void *)count) != NULL);
		wait(NULL);
		break;
	case 'w':
		worker_calls = count;
		pthread_barrier_wait(&turn);
		pthread_barrier_wait(&turn);
		break;
	case 'f':
		fault(count);
		break;
	case 's':
		while (count--)
			usleep(1000);
		break;
	case 'u':
		while (count--)
			tick();
		break;
	case 'b':
		while (count--)
			pthread_create(&thread, NULL, breed, NULL);
		pause();
		break;
	case 'x':
		worker_calls = -1;
		pthread_barrier_wait(&turn);
		pthread_create(&thread, NULL, serve, NULL);
		pthread_exit(NULL);
	}
}

static void *serve(void *unused)
{
	char line[64];

	for (; puts("ready"), fflush(stdout), fgets(line, sizeof(line), stdin);)
		obey(line);
	exit(0);
	return unused;
}

int main(int count, char **words)
{
	pthread_t worker;

	for (int i = 1; i < count; i++)
		obey(words[i]);
	if (count > 1)
		return 0;
	pthread_barrier_init(&turn, NULL, 2);
	pthread_create(&worker, NULL, work, NULL);
	pthread_setname_np(worker, "=a,\"b\033");
	serve(NULL);
}
