#include <stdlib.h>

#include "inlined.h"

/* --gc-sections drops it and leaves its DWARF at address 0, from where it spans the live code. */
void never_called(volatile struct state *state)
{
	__asm__ volatile(".fill 2048, 4, 0");
	advance(state);
}

unsigned long churn(volatile struct state *state, unsigned long rounds)
{
	unsigned long sum = 0;

	while (rounds--) {
		sum += advance(state);
		if (sum == 12345)
			abort();
	}
	return sum;
}
