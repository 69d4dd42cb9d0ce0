/* The input is the value of -e, on a machine whose /sys is under ./root, and of record's flags. */
#include "capture/event_list.h"
#include "capture/number_set.h"
#include "capture/options.h"
#include "fuzz/harness.h"
#include "probe/location.h"
#include "record/series/series.h"

/* A location is parsed but not sought, since the search reads this machine's programs. */
static struct error *parse_site(const struct probe_finder *finder UNUSED,
				const struct probe_text *text, struct arena *arena,
				struct probe *probe)
{
	struct probe_location location;

	TRY(probe_location_parse(text->location, arena, &location));
	return vec_push(&probe->sites, (struct probe_site){ .offset = location.offset });
}

static struct error *parse_variable(const struct probe_finder *finder UNUSED, struct slice text,
				    struct watched_variable *variable)
{
	AUTO(arena_free) struct arena arena = { 0 };
	struct probe_location location;

	TRY(probe_location_parse(text, &arena, &location));
	*variable = (struct watched_variable){ location.offset, sizeof(long) };
	return NULL;
}

static void parse_events(const char *text, bool is_for_counting)
{
	static const struct probe_finder finder = { parse_site, parse_variable };
	AUTO(event_list_free)
	struct event_list list = { "root", is_for_counting, .probes.finder = &finder };

	accept_error(event_list_parse(&list, text));
}

static void parse_flags(const char *text)
{
	AUTO(vec_free) struct number_set cpus = { 0 };
	struct sample_options sampling = { 0 };
	struct capture_options capture = { 0 };
	struct series_policy series = { 0 };

	accept_error(number_set_parse(text, "CPU", &cpus));
	accept_error(sample_parse_call_graph(text, &sampling));
	accept_error(sample_parse_period(text, &sampling));
	accept_error(sample_parse_branches(slice_of(text), &sampling.branches));
	accept_error(sample_parse_registers(text, true, &sampling.interrupt_registers));
	accept_error(capture_parse_ring_size(text, &capture));
	accept_error(capture_parse_clock(text, &capture));
	accept_error(series_parse_switch(text, &series));
	accept_error(series_parse_size(text, &series));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *text = strndup(size ? (const char *)data : "", size);

	parse_events(text, size % 2);
	parse_flags(text);
	return 0;
}
