#include "base/suggest.h"

#include <ctype.h>

enum {
	LONGEST_WORD = 100
};

static bool is_same_letter(char a, char b)
{
	return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Counts the insertions, deletions, changes and swaps of neighbours that turn `a` into `b`. */
static size_t edit_distance(struct slice a, struct slice b)
{
	uint8_t cost[LONGEST_WORD + 1][LONGEST_WORD + 1];

	for (size_t i = 0; i <= a.size; i++) {
		for (size_t j = 0; j <= b.size; j++) {
			if (!i || !j) {
				cost[i][j] = (uint8_t)(i + j);
				continue;
			}

			int changed =
				cost[i - 1][j - 1] + !is_same_letter(a.data[i - 1], b.data[j - 1]);
			int added = MIN(cost[i - 1][j], cost[i][j - 1]) + 1;
			int least = MIN(changed, added);

			if (i > 1 && j > 1 && is_same_letter(a.data[i - 1], b.data[j - 2]) &&
			    is_same_letter(a.data[i - 2], b.data[j - 1]))
				least = MIN(least, cost[i - 2][j - 2] + 1);
			cost[i][j] = (uint8_t)least;
		}
	}
	return cost[a.size][b.size];
}

struct suggestion suggestion_for(struct slice typed)
{
	return (struct suggestion){ .typed = typed, .distance = typed.size / 4 + 2 };
}

void suggestion_consider(struct suggestion *suggestion, const char *candidate)
{
	if (suggestion->typed.size > LONGEST_WORD || strlen(candidate) > LONGEST_WORD)
		return;

	size_t distance = edit_distance(suggestion->typed, slice_of(candidate));

	if (distance < suggestion->distance) {
		suggestion->distance = distance;
		suggestion->best = candidate;
	}
}
