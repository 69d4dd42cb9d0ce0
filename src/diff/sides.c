#include "diff/sides.h"

#include "base/scan.h"

/* Returns the length of the H or HH that a text begins with and of `parts` times :MM, or 0. */
static size_t clock_length(const char *text, int parts)
{
	size_t length = strspn(text, DECIMALS);

	if (length != 1 && length != 2)
		return 0;
	for (; parts; parts--, length += strlen(":MM"))
		if (text[length] != ':' || strspn(text + length + 1, DECIMALS) != 2)
			return 0;
	return text[length] == '%' ? 0 : length;
}

/* Returns the length of the HH:MM:SS that a text begins with, with its fraction and zone, or 0. */
static size_t time_of_day_length(const char *text)
{
	size_t length = clock_length(text, 2);

	if (!length)
		return 0;
	length += strspn(text + length, "." DECIMALS);
	if (is_one_of(text[length], "+-"))
		length += 1 + clock_length(text + length + 1, 1);
	return length;
}

/* A range ends at a colon that is in no time of day. */
static size_t range_length(const char *text)
{
	size_t length = 0;

	while (text[length] && text[length] != ':') {
		bool begins_time = !length || strchr(", T", text[length - 1]);

		length += (begins_time ? time_of_day_length(text + length) : 0) ?: 1;
	}
	return length;
}

struct error *sides_split_times(const struct compared_side *sides, size_t side_count,
				const char *flag, struct arena *arena, const char **times)
{
	bool is_for_all = !flag[range_length(flag)];
	const char *rest = flag;

	for (const struct compared_side *side = sides; side < sides + side_count; side++) {
		size_t length = range_length(rest);
		const char *range = length ? TRY_ALLOC(arena_string(arena, rest, length)) : NULL;

		for (size_t i = 0; i < side->count; i++)
			*times++ = range;
		if (!is_for_all)
			rest += length + (rest[length] == ':');
	}
	if (is_for_all || !rest[strspn(rest, ":")])
		return NULL;
	return error_new(ERROR_USAGE,
			 "--time: '%s' has more than %zu ranges between its colons; write times of "
			 "day as HH:MM:SS",
			 flag, side_count);
}
