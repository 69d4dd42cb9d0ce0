#include "output/latency/lengths.h"

#include <inttypes.h>

enum {
	BOUND_WIDTH = 10,
	BAR_WIDTH = 40,
};

void put_length(struct text *out, uint64_t nanoseconds, int width)
{
	static const struct {
		uint64_t size;
		const char *name;
	} units[] = {
		{ 3600ULL * NS_PER_SECOND, "h " },
		{ 60ULL * NS_PER_SECOND, "m " },
		{ NS_PER_SECOND, "s " },
		{ NS_PER_MS, "ms" },
		{ NS_PER_US, "us" },
	};
	int digits = MAX(width - (int)strlen(" ns"), 0);

	for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
		if (nanoseconds >= units[i].size) {
			text_printf(out, "%*.2f %s", digits,
				    (double)nanoseconds / (double)units[i].size, units[i].name);
			return;
		}
	}
	text_printf(out, "%*" PRIu64 " ns", digits, nanoseconds);
}

/* The least value that has so many bits. */
static void put_bound(struct text *out, size_t bits, bool is_time)
{
	uint64_t bound = !bits ? 0 : bits < OCTAVE_COUNT ? 1ULL << (bits - 1) : UINT64_MAX;

	if (is_time)
		put_length(out, bound, BOUND_WIDTH);
	else
		text_put_unsigned(out, bound, BOUND_WIDTH);
}

void put_length_histogram(struct text *out, const struct distribution *lengths, bool are_times)
{
	uint64_t counts[OCTAVE_COUNT], most = 0;
	size_t first = OCTAVE_COUNT, last = 0;

	distribution_count_octaves(lengths, counts);
	for (size_t bits = 0; bits < OCTAVE_COUNT; bits++) {
		if (counts[bits]) {
			first = MIN(first, bits);
			last = bits;
			most = MAX(most, counts[bits]);
		}
	}
	for (size_t bits = first; most && bits <= last; bits++) {
		text_repeat(out, ' ', BOUND_WIDTH);
		put_bound(out, bits, are_times);
		text_puts(out, " .. ");
		put_bound(out, bits + 1, are_times);
		text_put_unsigned(out, counts[bits], BOUND_WIDTH);
		text_puts(out, counts[bits] ? " " : "");
		text_repeat(out, '#', (size_t)((counts[bits] * BAR_WIDTH + most - 1) / most));
		text_put_char(out, '\n');
	}
	text_puts(out, most ? "\n" : "");
}
