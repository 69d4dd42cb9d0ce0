#include "session/time_ranges.h"

#include <ctype.h>

#include "base/clock.h"
#include "base/sort.h"

/* Parses seconds exactly, which a double could not. Leaves `time` alone if no number is there. */
static bool take_seconds(const char **text, uint64_t *time)
{
	char *end;

	if (!isdigit((unsigned char)**text))
		return true;

	uint64_t seconds = strtoull(*text, &end, 10), fraction = 0, unit = NS_PER_SECOND;

	if (*end == '.')
		for (end++; isdigit((unsigned char)*end) && (unit /= 10); end++)
			fraction += (uint64_t)(*end - '0') * unit;
	*time = seconds * NS_PER_SECOND + fraction;
	*text = end;
	return seconds < UINT64_MAX / NS_PER_SECOND;
}

static bool take_char(const char **text, char expected)
{
	if (**text != expected)
		return false;
	++*text;
	return true;
}

static bool take_absolute(const char **text, struct time_range *range)
{
	*range = (struct time_range){ .first = 0, .last = UINT64_MAX };
	if (!take_seconds(text, &range->first))
		return false;
	if (take_char(text, ',') && !take_seconds(text, &range->last))
		return false;
	range->end = range->last;
	return (!**text || **text == ' ') && range->first <= range->last;
}

static bool take_percentage(const char **text, double *share)
{
	char *end;

	if (!isdigit((unsigned char)**text))
		return false;
	*share = strtod(*text, &end) / 100;
	*text = end;
	return take_char(text, '%');
}

static bool take_relative(const char **text, const struct recording_info *info,
			  struct time_range *range)
{
	double span = (double)(info->last_sample_time - info->first_sample_time), from = 0, to;
	char *end;

	if (!take_percentage(text, &to))
		return false;
	if (take_char(text, '-')) {
		from = to;
		if (!take_percentage(text, &to))
			return false;
	} else if (take_char(text, '/')) {
		double slice = (double)strtoul(*text, &end, 10);

		from = to * (slice - 1);
		to *= slice;
		*text = end;
	}
	if (from < 0 || from >= to || to > 1.000001 || (**text && !take_char(text, ',')))
		return false;

	/* Neighbouring parts share no sample. */
	range->first = info->first_sample_time + (uint64_t)(span * from + 0.5);
	range->last = to > 0.999999 ? info->last_sample_time
				    : info->first_sample_time + (uint64_t)(span * to + 0.5) - 1;
	range->end = range->last + (range->last < info->last_sample_time);
	return true;
}

struct error *time_ranges_parse(const char *text, const struct recording_info *info,
				struct time_ranges *ranges)
{
	bool is_relative = strchr(text, '%');
	struct time_range range;

	if (is_relative && info->last_sample_time <= info->first_sample_time)
		return error_new(ERROR_USAGE,
				 "--time: %s does not say when its samples begin and end, so give "
				 "seconds and not percentages",
				 info->path);

	for (const char *rest = text; *(rest += strspn(rest, " "));) {
		if (!(is_relative ? take_relative(&rest, info, &range)
				  : take_absolute(&rest, &range)))
			return error_new(ERROR_USAGE,
					 "--time: '%s' is neither START,END in seconds nor a part "
					 "such as 10%%/2 or 20%%-50%%",
					 text);
		TRY(vec_push(&ranges->list, range));
	}
	return sort_by_key(ranges->list.items, ranges->list.count, sizeof(range));
}

bool time_ranges_hold(const struct time_ranges *ranges, uint64_t time)
{
	vec_for_each(range, &ranges->list)
		if (time >= range->first && time <= range->last)
			return true;
	return false;
}

bool time_ranges_clip(const struct time_ranges *ranges, uint64_t *begin, uint64_t *length)
{
	uint64_t from = *begin, end = *begin + *length;

	*length = 0;
	vec_for_each(range, &ranges->list) {
		uint64_t first = MAX(range->first, from), last = MIN(range->end, end);

		if (first >= last)
			continue;
		*begin = *length ? *begin : first;
		*length += last - first;
		from = last;
	}
	return *length;
}
