#include "diff/sides.h"

/* Returns the length of the H:MM:SS or HH:MM:SS that a text begins with, or 0. */
static size_t time_of_day_length(const char *text)
{
	static const char digits[] = "0123456789";
	size_t length = strspn(text, digits);

	if (length != 1 && length != 2)
		return 0;
	for (int part = 0; part < 2; part++, length += strlen(":MM"))
		if (text[length] != ':' || strspn(text + length + 1, digits) != 2)
			return 0;
	return text[length] == '%' ? 0 : length;
}

/* A range ends at a colon that is in no time of day. */
static size_t range_length(const char *text)
{
	size_t length = 0;

	while (text[length] && text[length] != ':') {
		bool begins_time = !length || strchr(", ", text[length - 1]);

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
