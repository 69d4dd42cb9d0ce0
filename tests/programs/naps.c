/* Computes, sleeps long once and briefly often, and prints how many nanoseconds each took. */
#include <stdio.h>
#include <time.h>

#define KEEP __attribute__((noinline))

enum {
	NS_PER_MS = 1000000
};

static long long now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000LL * NS_PER_MS + time.tv_nsec;
}

KEEP static long long compute(void)
{
	long long start = now();

	while (now() - start < 300 * NS_PER_MS)
		for (volatile int i = 0; i < 10000; i++)
			continue;
	return now() - start;
}

KEEP static long long sleep_once(void)
{
	long long start = now();

	nanosleep(&(struct timespec){ .tv_nsec = 600 * NS_PER_MS }, NULL);
	return now() - start;
}

KEEP static long long sleep_often(void)
{
	long long start = now();

	for (int i = 0; i < 100; i++)
		nanosleep(&(struct timespec){ .tv_nsec = NS_PER_MS }, NULL);
	return now() - start;
}

int main(void)
{
	printf("compute %lld\n", compute());
	printf("sleep_once %lld\n", sleep_once());
	printf("sleep_often %lld\n", sleep_often());
	return 0;
}
