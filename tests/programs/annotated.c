/* A function with a loop, an inlined call, and each kind of target. */
#include <stdio.h>

long counter;
long table[8];

__attribute__((noinline)) void helper(void)
{
	counter++;
}

void helper_alias(void) __attribute__((alias("helper")));

static inline __attribute__((always_inline)) void store(long value)
{
	*(volatile long *)&table[3] = value; /* inlined line */
}

__attribute__((noinline)) void work(long rounds)
{
	for (long i = 0; i < rounds; i++) {
		helper(); /* loop body */
		store(i);
	}
	puts("done");
	counter = 0;
}

int main(int argc, char **argv)
{
	work(argc + (argv != NULL));
	return 0;
}
