/*
 * Usage: waits switches|locks ROUNDS. Two threads wake each other in turn, or fight for one of the
 * kernel's locks. It prints the nanoseconds that they took, and how often they left a CPU.
 */
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <time.h>

static long rounds;
static bool takes_turns;

static void *play(void *context)
{
	const int *counters = context;
	eventfd_t value;

	for (long i = 0; i < rounds; i++) {
		eventfd_write(counters[0], 1);
		if (takes_turns)
			eventfd_read(counters[1], &value);
	}
	return NULL;
}

static long long now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000LL + time.tv_nsec;
}

int main(int count, char **arguments)
{
	if (count != 3)
		return 2;
	takes_turns = strcmp(arguments[1], "switches") == 0;
	rounds = strtol(arguments[2], NULL, 10);

	int first = eventfd(0, EFD_SEMAPHORE),
	    second = takes_turns ? eventfd(0, EFD_SEMAPHORE) : first;
	long long start = now();
	struct rusage usage;
	pthread_t other;

	pthread_create(&other, NULL, play, (int[]){ second, first });
	play((int[]){ first, second });
	pthread_join(other, NULL);
	getrusage(RUSAGE_SELF, &usage);
	printf("%lld %ld\n", now() - start, usage.ru_nvcsw + usage.ru_nivcsw);
	return 0;
}
