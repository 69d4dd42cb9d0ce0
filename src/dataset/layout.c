#include "dataset/layout.h"

#include <limits.h>
#include <strings.h>
#include <time.h>

#include "base/scan.h"

#define HIVE_NULL "__HIVE_DEFAULT_PARTITION__"

static void put_date(struct text *path, uint32_t day)
{
	time_t midnight = (time_t)day * SECONDS_PER_DAY;
	struct tm date;

	if (day == UNKNOWN_DAY || !gmtime_r(&midnight, &date))
		text_puts(path, HIVE_NULL);
	else
		text_printf(path, "%d-%02d-%02d", date.tm_year + 1900, date.tm_mon + 1,
			    date.tm_mday);
}

/* Whether an engine that guesses a partition's type might not take the name for a string. */
static bool may_be_mistaken(const char *host)
{
	static const char *const values[] = { "null", "nan", "inf", "infinity", "epoch" };
	bool is_value = !is_one_of(host[0], ASCII_LETTERS);

	for (size_t i = 0; i < ARRAY_SIZE(values); i++)
		is_value |= strcasecmp(host, values[i]) == 0;
	return is_value;
}

/*
 * Engines guess before they unescape, so "007" stays a string as "%3007". UTF-8 is left as it is,
 * since Spark would unescape each of its bytes to a character.
 */
static bool needs_escape(const char *host, const char *at)
{
	if ((uint8_t)*at >= 0x80)
		return false;
	return !is_one_of(*at, ASCII_LETTERS DECIMALS "._-") ||
	       (at == host && may_be_mistaken(host));
}

static void put_host(struct text *path, const char *host)
{
	for (const char *next = host; *next; next++)
		if (needs_escape(host, next))
			text_printf(path, "%%%02X", (uint8_t)*next);
		else
			text_put_char(path, *next);
}

struct error *layout_put_partition(struct text *path, uint32_t day, const char *host)
{
	text_puts(path, "date=");
	put_date(path, day);
	text_put_char(path, '/');

	size_t start = path->size;

	text_puts(path, "host=");
	if (host && *host)
		put_host(path, host);
	else
		text_puts(path, HIVE_NULL);
	if (path->size - start > NAME_MAX)
		return error_new(ERROR_LIMIT, "the host's name is too long for that of a folder");
	return text_error(path);
}
