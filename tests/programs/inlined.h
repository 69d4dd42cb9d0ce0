/* Shared by two units, so that dwz has something to move. */
#pragma once

struct state {
	unsigned long seed, count;
	const char *label;
};

static inline __attribute__((always_inline)) unsigned long scramble(unsigned long value)
{
	for (int i = 0; i < 3; i++)
		value = value * 2654435761U ^ value >> 7;
	return value;
}

static inline __attribute__((always_inline)) unsigned long advance(volatile struct state *state)
{
	state->count++;
	return state->seed = scramble(state->seed) + scramble(state->count);
}

unsigned long churn(volatile struct state *state, unsigned long rounds);
