#include "capture/options.h"

#include <unistd.h>

#include "capture/number_set.h"
#include "capture/settings.h"

enum {
	MAX_RING_PAGES = 1 << 20
};

struct error *capture_parse_call_graph(const char *text, struct capture_options *options)
{
	struct slice rest = slice_of(text), method = slice_cut(&rest, ',');
	bool is_dwarf = slice_is(method, "dwarf");
	uint64_t number = 0;

	if (slice_is(method, "lbr"))
		return error_new(ERROR_USAGE, "--call-graph lbr is not supported: use fp or dwarf");
	if (!is_dwarf && !slice_is(method, "fp"))
		return error_new(ERROR_USAGE,
				 "--call-graph takes fp[,DEPTH] or dwarf[,SIZE], not '%s'", text);
	if (text[method.size] &&
	    (!slice_to_number(rest, &number) || !number || number > MAX_STACK_SIZE))
		return error_new(ERROR_USAGE, "--call-graph %s: the number must be from 1 to %d",
				 text, MAX_STACK_SIZE);

	options->call_graph = is_dwarf ? CALL_GRAPH_DWARF : CALL_GRAPH_FRAME_POINTERS;
	if (is_dwarf)
		options->stack_size = (uint32_t)align_up(number, sizeof(uint64_t));
	else
		options->max_stack = (uint16_t)number;
	return NULL;
}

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

struct error *capture_parse_frequency(const char *text, struct capture_options *options)
{
	if (streq(text, "max"))
		options->frequency = (uint64_t)kernel_setting_number(MAX_RATE_SETTING, 0);
	else if (!slice_to_number(slice_of(text), &options->frequency) || !options->frequency)
		return error_new(ERROR_USAGE, "-F takes samples a second or 'max', not '%s'", text);
	return NULL;
}

struct error *capture_parse_period(const char *text, struct capture_options *options)
{
	if (!slice_to_number(slice_of(text), &options->period) || !options->period ||
	    options->period > INT64_MAX)
		return error_new(ERROR_USAGE, "-c takes a number of events, not '%s'", text);
	return NULL;
}
