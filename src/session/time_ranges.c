#include "session/time_ranges.h"

#include <ctype.h>

#include "base/sort.h"

static bool take_char(const char **text, char expected)
{
	if (**text != expected)
		return false;
	++*text;
	return true;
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

static bool take_part(const char **text, const struct recording_info *info,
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
	if (from < 0 || from >= to || to > 1.000001 ||
	    (**text && !take_char(text, ',') && **text != ' '))
		return false;

	/* Neighbouring parts share no sample. */
	range->first = info->first_sample_time + (uint64_t)(span * from + 0.5);
	range->last = to > 0.999999 ? info->last_sample_time
				    : info->first_sample_time + (uint64_t)(span * to + 0.5) - 1;
	range->end = range->last + (range->last < info->last_sample_time);
	return true;
}

static struct error *parse_parts(const char *text, const struct recording_info *info,
				 struct time_ranges *ranges)
{
	struct time_range range;

	if (info->last_sample_time <= info->first_sample_time)
		return error_new(ERROR_USAGE,
				 "%s does not say when its samples begin and end, so give seconds "
				 "and not percentages",
				 info->path);
	while (*(text += strspn(text, " "))) {
		if (!take_part(&text, info, &range))
			return error_new(ERROR_USAGE,
					 "write a part of the recording as 10%%/2 or 20%%-50%%");
		TRY(vec_push(&ranges->list, range));
	}
	return NULL;
}

static struct error *parse_moments(const char *text, const struct recording_info *info,
				   struct time_ranges *ranges)
{
	struct moment_range range;

	while (*(text += strspn(text, " "))) {
		TRY(moment_range_parse(&text, info, &range));
		TRY(vec_push(&ranges->typed, range));
	}
	return NULL;
}

struct error *time_ranges_parse(const char *text, const struct recording_info *info,
				struct time_ranges *ranges)
{
	struct error *error = (strchr(text, '%') ? parse_parts : parse_moments)(text, info, ranges);
	bool needs_start = false;

	if (error)
		return error_wrap(error, "--time '%s'", text);
	vec_for_each(typed, &ranges->typed)
		needs_start |= MAX(typed->from.kind, typed->to.kind) > MOMENT_TIMESTAMP;
	if (needs_start && !info->first_sample_time)
		return NULL;
	return time_ranges_place(ranges, info, info->first_sample_time);
}

struct error *time_ranges_place(struct time_ranges *ranges, const struct recording_info *info,
				uint64_t start)
{
	vec_for_each(typed, &ranges->typed) {
		struct time_range range;
		struct error *error =
			moment_range_place(typed, info, start, &range.first, &range.last);

		if (error)
			return error_wrap(error, "--time");
		range.end = range.last;
		TRY(vec_push(&ranges->list, range));
	}
	vec_free(&ranges->typed);
	return sort_by_key(ranges->list.items, ranges->list.count, sizeof(*ranges->list.items));
}

void time_ranges_free(struct time_ranges *ranges)
{
	vec_free(&ranges->list);
	vec_free(&ranges->typed);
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
