/* Spends its time in inlined calls and in qsort's callbacks. Usage: inlined [ROUNDS] */
#include <stdlib.h>

#include "inlined.h"

volatile struct state shared_state = { 1, 0, "shared" };
char zeroed_buffer[100000];

static int compare(const void *a, const void *b)
{
	return (int)(churn(&shared_state, 5) & 1) * (*(const char *)a - *(const char *)b);
}

int main(int count, char **arguments)
{
	for (long rounds = count > 1 ? atol(arguments[1]) : 1; rounds; rounds--) {
		zeroed_buffer[advance(&shared_state) % 100]++;
		qsort(zeroed_buffer, 100, 1, compare);
	}
	return 0;
}
