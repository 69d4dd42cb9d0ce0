#include "capture/options.h"

#include <unistd.h>

#include "capture/number_set.h"

enum {
	MAX_RING_PAGES = 1 << 20
};

struct error *capture_parse_ring_size(const char *text, struct capture_options *options)
{
	static const char units[] = "BKMG";
	struct slice digits = { text, strspn(text, "0123456789") };
	const char *suffix = text + digits.size, *unit = *suffix ? strchr(units, *suffix) : NULL;
	uint64_t size, page_size = (uint64_t)getpagesize();

	if (!slice_to_number(digits, &size) || !size || size > UINT32_MAX ||
	    (*suffix && (!unit || suffix[1])))
		return error_new(ERROR_USAGE, "-m takes pages or a size such as 4M, not '%s'",
				 text);
	if (unit)
		size = align_up(size << (10 * (unit - units)), page_size) / page_size;
	if (size > MAX_RING_PAGES)
		return error_new(ERROR_USAGE, "-m %s: the most is %d pages", text, MAX_RING_PAGES);
	options->ring_pages = (uint32_t)size;
	return NULL;
}

struct error *capture_parse_clock(const char *text, struct capture_options *options)
{
	static const struct {
		const char *name;
		clockid_t id;
	} clocks[] = {
		{ "monotonic", CLOCK_MONOTONIC },
		{ "mono", CLOCK_MONOTONIC },
		{ "monotonic_raw", CLOCK_MONOTONIC_RAW },
		{ "raw", CLOCK_MONOTONIC_RAW },
		{ "realtime", CLOCK_REALTIME },
		{ "real", CLOCK_REALTIME },
		{ "boottime", CLOCK_BOOTTIME },
		{ "boot", CLOCK_BOOTTIME },
		{ "tai", CLOCK_TAI },
	};
	const char *name = text + (strncasecmp(text, "CLOCK_", 6) == 0 ? 6 : 0);
	uint64_t number;
	bool is_number = slice_to_number(slice_of(text), &number);

	for (size_t i = 0; i < ARRAY_SIZE(clocks); i++) {
		if (is_number ? number == (uint64_t)clocks[i].id
			      : strcasecmp(name, clocks[i].name) == 0) {
			options->has_clock = true;
			options->clock = clocks[i].id;
			return NULL;
		}
	}
	return error_new(ERROR_USAGE, "-k takes mono, raw, real, boot or tai, not '%s'", text);
}
