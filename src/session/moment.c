#include "session/moment.h"

#include <ctype.h>

#include "base/clock.h"
#include "base/scan.h"
#include "recording/wall_clock.h"

#define NS_PER_MINUTE (60 * (uint64_t)NS_PER_SECOND)
#define NS_PER_HOUR (60 * NS_PER_MINUTE)
#define NS_PER_DAY (24 * NS_PER_HOUR)
/* How far a recording that does not say when it ends is taken to reach past midnight. */
#define USUAL_LENGTH (6 * NS_PER_HOUR)

static struct error *refuse(const char *cause)
{
	return error_new(ERROR_USAGE, "%s", cause);
}

static struct error *refuse_syntax(void)
{
	return refuse("write START,END as timestamps (8466.5,8470), from the start (+2,+5.5) or as "
		      "times of day (14:30,14:30:05), or write a part such as 10%/2 or 20%-50%");
}

static bool take(const char **text, const char *expected)
{
	bool is_next = starts_with(*text, expected);

	*text += is_next ? strlen(expected) : 0;
	return is_next;
}

/* Parses seconds exactly, which a double could not. */
static struct error *take_seconds(const char **text, uint64_t *time)
{
	char *end;

	if (!isdigit((unsigned char)**text))
		return refuse_syntax();

	uint64_t seconds = strtoull(*text, &end, 10), fraction = 0, unit = NS_PER_SECOND;

	if (*end == '.')
		for (end++; isdigit((unsigned char)*end) && (unit /= 10); end++)
			fraction += (uint64_t)(*end - '0') * unit;
	*time = seconds * NS_PER_SECOND + fraction;
	*text = end;
	return seconds < UINT64_MAX / NS_PER_SECOND ? NULL : refuse("a time is too large");
}

/* A sign or a unit makes a duration of a number, which is otherwise a timestamp. */
static struct error *take_number(const char **text, struct moment *moment)
{
	bool has_sign = take(text, "+");

	TRY(take_seconds(text, &moment->nanoseconds));

	uint64_t per_second = take(text, "ms")	 ? 1000
			      : take(text, "us") ? 1000000
						 : take(text, "s");

	moment->nanoseconds /= per_second ?: 1;
	moment->kind = has_sign || per_second ? MOMENT_FROM_START : MOMENT_TIMESTAMP;
	return NULL;
}

static bool has_date(const struct moment *moment)
{
	return moment->date.tm_mday;
}

static struct error *take_date(const char **text, struct tm *date)
{
	const char *end = strptime(*text, "%Y-%m-%d", date);
	struct tm normal = *date;

	timegm(&normal);
	/* Nanoseconds since 1970 run out in 2262. */
	if (!end || normal.tm_mday != date->tm_mday || date->tm_year < 70 || date->tm_year > 360)
		return refuse("there is no such date; write it as 2027-01-31");
	*text = end;
	return take(text, "T") || take(text, " ") ? NULL : refuse("a date needs a time of day");
}

static struct error *take_time_of_day(const char **text, struct moment *moment)
{
	struct tm clock = { 0 };
	uint64_t seconds = 0;
	const char *end = strptime(*text, "%H:%M", &clock);

	if (end && take(&end, ":"))
		TRY(take_seconds(&end, &seconds));
	if (!end || isdigit((unsigned char)*end) || seconds >= NS_PER_MINUTE)
		return refuse("a time of day is from 00:00 to 23:59:59");
	moment->nanoseconds =
		(uint64_t)(60 * clock.tm_hour + clock.tm_min) * NS_PER_MINUTE + seconds;

	const char *after_zone = is_one_of(*end, "Z+-") ? strptime(end, "%z", &clock) : NULL;

	moment->is_utc = after_zone;
	moment->offset = after_zone ? clock.tm_gmtoff : 0;
	*text = after_zone ?: end;
	return NULL;
}

static struct error *take_moment(const char **text, struct moment *moment)
{
	size_t digits = strspn(*text, DECIMALS);
	bool is_dated = digits == strlen("YYYY") && (*text)[digits] == '-';

	*moment = (struct moment){ MOMENT_OPEN };
	if (is_dated || (digits && (*text)[digits] == ':')) {
		moment->kind = MOMENT_TIME_OF_DAY;
		if (is_dated)
			TRY(take_date(text, &moment->date));
		return take_time_of_day(text, moment);
	}
	return digits || **text == '+' ? take_number(text, moment) : NULL;
}

/* Whether an end without a date belongs to the day after the start's. */
static bool passes_midnight(const struct moment_range *range)
{
	return range->to.kind == MOMENT_TIME_OF_DAY && !has_date(&range->to) &&
	       range->from.nanoseconds >= range->to.nanoseconds + NS_PER_DAY / 2;
}

static bool is_backwards(const struct moment_range *range)
{
	struct tm from = range->from.date, to = has_date(&range->to) ? range->to.date : from;

	return !passes_midnight(range) &&
	       (COMPARE(timegm(&from), timegm(&to))
			?: COMPARE(range->from.nanoseconds, range->to.nanoseconds)) > 0;
}

struct error *moment_range_parse(const char **text, const struct recording_info *info,
				 struct moment_range *range)
{
	const struct moment *from = &range->from, *to = &range->to;

	*range = (struct moment_range){ 0 };
	TRY(take_moment(text, &range->from));
	if (take(text, ","))
		TRY(take_moment(text, &range->to));
	if (**text && **text != ' ')
		return refuse_syntax();
	if (from->kind && to->kind &&
	    (from->kind != to->kind || from->is_utc != to->is_utc || from->offset != to->offset ||
	     has_date(to) > has_date(from)))
		return refuse("write both ends in the same way");
	if (from->kind && to->kind && is_backwards(range))
		return refuse("it ends before it begins");
	if ((from->kind ?: to->kind) > MOMENT_TIMESTAMP && info->is_live)
		return refuse("a live view takes only timestamps");
	if ((from->kind ?: to->kind) == MOMENT_TIME_OF_DAY && !recording_has_clock(info))
		return error_new(ERROR_USAGE, "%s " NO_CLOCK_REFERENCE, info->path);
	return NULL;
}

/* When a recording ran, in nanoseconds since 1970. */
struct wall_extent {
	int64_t first, last;
};

/* A time of day without a date of its own is on the day of `date`, plus `days`. */
static int64_t wall_time_of(const struct moment *moment, struct tm date, int days)
{
	if (has_date(moment))
		date = moment->date;
	else
		date.tm_mday += days;

	uint64_t seconds = moment->nanoseconds / NS_PER_SECOND;
	struct tm fields = { .tm_year = date.tm_year,
			     .tm_mon = date.tm_mon,
			     .tm_mday = date.tm_mday,
			     .tm_hour = (int)(seconds / 3600),
			     .tm_min = (int)(seconds / 60 % 60),
			     .tm_sec = (int)(seconds % 60),
			     .tm_isdst = -1 };

	return (moment->is_utc ? timegm(&fields) - moment->offset : mktime(&fields)) *
		       NS_PER_SECOND +
	       (int64_t)(moment->nanoseconds % NS_PER_SECOND);
}

/* An end that was left out is given as the other one. */
static struct wall_extent extent_on(const struct moment_range *range, struct tm date, int days)
{
	const struct moment *from = range->from.kind ? &range->from : &range->to;
	const struct moment *to = range->to.kind ? &range->to : from;

	return (struct wall_extent){ wall_time_of(from, date, days),
				     wall_time_of(to, date, days + passes_midnight(range)) };
}

/* Without a date, the range is on the day that lets it meet the recording, or else on its first. */
static struct error *find_extent(const struct moment_range *range, struct wall_extent recording,
				 struct wall_extent *found)
{
	const struct moment *given = range->from.kind ? &range->from : &range->to;
	time_t start = recording.first / NS_PER_SECOND + given->offset;
	struct tm date = given->date;
	unsigned meetings = 0;

	if (!has_date(given))
		(given->is_utc ? gmtime_r : localtime_r)(&start, &date);
	*found = extent_on(range, date, 0);
	for (int days = -1; !has_date(given) && days <= 2; days++) {
		struct wall_extent extent = extent_on(range, date, days);

		if (extent.first <= recording.last && extent.last >= recording.first) {
			*found = extent;
			meetings++;
		}
	}
	return meetings > 1 ? refuse("the recording meets that time on several days; add the date")
			    : NULL;
}

static uint64_t add_saturating(uint64_t a, uint64_t b)
{
	return a + MIN(b, UINT64_MAX - a);
}

static struct error *place_by_wall_clock(const struct moment_range *range,
					 const struct recording_info *info, uint64_t start,
					 uint64_t *first, uint64_t *last)
{
	uint64_t began = recording_time_of_day(info, start);
	uint64_t length = info->last_sample_time ? info->last_sample_time - start : USUAL_LENGTH;
	struct wall_extent found;

	if (!began || add_saturating(began, length) > INT64_MAX - 4 * NS_PER_DAY)
		return error_new(ERROR_BAD_INPUT, "%s: its clock reference is damaged", info->path);
	TRY(find_extent(range, (struct wall_extent){ (int64_t)began, (int64_t)(began + length) },
			&found));

	uint64_t from = add_saturating((uint64_t)MAX(found.first, 0), start);
	uint64_t to = add_saturating((uint64_t)MAX(found.last, 0), start);

	*first = range->from.kind ? from - MIN(began, from) : 0;
	*last = range->to.kind ? to - MIN(began, to) : UINT64_MAX;
	return NULL;
}

struct error *moment_range_place(const struct moment_range *range,
				 const struct recording_info *info, uint64_t start, uint64_t *first,
				 uint64_t *last)
{
	enum moment_kind kind = range->from.kind ?: range->to.kind;
	uint64_t origin = kind == MOMENT_FROM_START ? start : 0;

	if (kind == MOMENT_TIME_OF_DAY)
		return place_by_wall_clock(range, info, start, first, last);
	*first = range->from.kind ? add_saturating(origin, range->from.nanoseconds) : 0;
	*last = range->to.kind ? add_saturating(origin, range->to.nanoseconds) : UINT64_MAX;
	return NULL;
}
