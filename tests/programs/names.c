/* One of each thing that gets a name. With an argument, it spins for that many milliseconds. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#ifndef WORKER
#define WORKER local_worker
#endif

int initialised[4] = { 1 };
int zeroed[4];

static __attribute__((noinline)) unsigned WORKER(unsigned value)
{
	for (volatile int i = 0; i < 20000; i++)
		value = value * 3 + 1;
	return value;
}

__attribute__((noinline)) unsigned exported(unsigned value)
{
	return WORKER(value) + (unsigned)(initialised[value % 4] + zeroed[value % 4]++);
}

unsigned _weak_alias(unsigned value) __attribute__((weak, alias("exported")));

int main(int count, char **words)
{
	/* A function that is both called and pointed at gets a stub in .plt.got. */
	void (*volatile release)(void *) = free;
	long milliseconds = count > 1 ? strtol(words[1], NULL, 10) : 0;
	unsigned value = (unsigned)strlen(words[0]);

	free(strdup(words[0]));
	release(NULL);
	puts("ready");
	fflush(stdout);
	if (!milliseconds)
		return getchar() != EOF;
	while (clock() < milliseconds * (CLOCKS_PER_SEC / 1000))
		value = exported(value);
	return 0;
}
