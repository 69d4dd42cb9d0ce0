#include "recording/wall_clock.h"

#include "base/clock.h"
#include "base/cursor.h"

/* The two clocks run apart by less than one part in this many. */
#define DRIFT_DIVISOR 1000

uint64_t span_less_drift(uint64_t span)
{
	return span - span / DRIFT_DIVISOR;
}

uint64_t recording_time_of_day(const struct recording_info *info, uint64_t time)
{
	struct bytes feature = info->features[FEATURE_CLOCK_DATA];
	struct cursor fields = cursor_over(feature.data, feature.size, info->is_swapped);

	cursor_take(&fields, 2 * sizeof(uint32_t)); /* the version and the clock */

	uint64_t later = cursor_u64(&fields) + time;
	uint64_t reading = cursor_u64(&fields);

	return fields.overrun || later < reading ? 0 : later - reading;
}

void put_time_of_day(struct text *text, uint64_t time, enum date_style style)
{
	struct timespec moment = timespec_from_ns(time);
	char whole[sizeof("2027-01-02 14:30:05.")];
	struct tm local = { 0 };

	localtime_r(&moment.tv_sec, &local);
	text_put(text, whole,
		 style == DATE_ISO ? strftime(whole, sizeof(whole), "%FT%T.", &local)
				   : strftime(whole, sizeof(whole), "%F %T.", &local));
	if (style == DATE_MICROSECONDS)
		text_put_unsigned_digits(text, (uint64_t)moment.tv_nsec / NS_PER_US, 6);
	else
		text_put_unsigned_digits(text, (uint64_t)moment.tv_nsec, 9);
	if (style == DATE_ISO)
		text_printf(text, "%c%02ld:%02ld", local.tm_gmtoff < 0 ? '-' : '+',
			    labs(local.tm_gmtoff) / 3600, labs(local.tm_gmtoff) / 60 % 60);
}

static uint64_t time_to_last_sample(const struct recording_info *info, uint64_t time)
{
	return info->last_sample_time - MIN(time, info->last_sample_time);
}

static struct timespec before_written(const struct recording_info *info, uint64_t span)
{
	uint64_t written = timespec_to_ns(info->written);

	return timespec_from_ns(written - MIN(span, written));
}

struct timespec recording_beginning(const struct recording_info *info)
{
	if (timespec_is_later(info->written, info->created))
		return info->created;
	/* A copy that kept its time was created later, but its samples tell how long it took. */
	return before_written(info, time_to_last_sample(info, info->first_sample_time));
}

bool recording_is_original(const struct recording_info *info)
{
	return info->last_sample_time > info->first_sample_time &&
	       timespec_is_later(recording_latest_moment(info, 0), info->created);
}

struct timespec recording_latest_moment(const struct recording_info *info, uint64_t time)
{
	/* Records about what was there from the start have no time. */
	uint64_t span = time_to_last_sample(info, time ?: info->first_sample_time);

	if (!info->last_sample_time)
		return (struct timespec){ 0 };
	return before_written(info, span_less_drift(span));
}
