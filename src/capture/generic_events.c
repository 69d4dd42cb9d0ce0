#include "capture/generic_events.h"

#include "recording/event_name.h"

static struct slice usual_spelling(struct slice name)
{
	static const char *const aliases[][2] = {
		{ "cpu-cycles", "cycles" },
		{ "branch-instructions", "branches" },
		{ "idle-cycles-frontend", "stalled-cycles-frontend" },
		{ "idle-cycles-backend", "stalled-cycles-backend" },
		{ "faults", "page-faults" },
		{ "cs", "context-switches" },
		{ "migrations", "cpu-migrations" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(aliases); i++)
		if (slice_is(name, aliases[i][0]))
			return slice_of(aliases[i][1]);
	return name;
}

/* Compares `name` with what event_put_generic_name() prints, so one table serves both ways. */
static bool take_if_named(struct text *scratch, struct slice name, uint32_t type, uint64_t config,
			  struct perf_event_attr *attr)
{
	struct perf_event_attr candidate = { .type = type,
					     .config = config,
					     .exclude_guest = true };

	scratch->size = 0;
	event_put_generic_name(scratch, &candidate);
	if (scratch->failed || scratch->size != name.size ||
	    strncasecmp(scratch->data, name.data, name.size) != 0)
		return false;
	attr->type = type;
	attr->config = config;
	return true;
}

static bool find_cache_event(struct text *scratch, struct slice name, struct perf_event_attr *attr)
{
	for (uint64_t cache = 0; cache < PERF_COUNT_HW_CACHE_MAX; cache++)
		for (uint64_t access = 0; access < PERF_COUNT_HW_CACHE_OP_MAX; access++)
			for (uint64_t result = 0; result < PERF_COUNT_HW_CACHE_RESULT_MAX; result++)
				if (take_if_named(scratch, name, PERF_TYPE_HW_CACHE,
						  cache | access << 8 | result << 16, attr))
					return true;
	return false;
}

static bool find_raw_event(struct slice name, struct perf_event_attr *attr)
{
	uint64_t config;

	if (!name.size || *name.data != 'r')
		return false;

	struct slice digits = { name.data + 1, name.size - 1 };

	if (!scan_hex(&digits, &config) || digits.size)
		return false;
	attr->type = PERF_TYPE_RAW;
	attr->config = config;
	return true;
}

static bool find_event(struct text *scratch, struct slice name, struct perf_event_attr *attr)
{
	for (uint64_t config = 0; config < PERF_COUNT_HW_MAX; config++)
		if (take_if_named(scratch, name, PERF_TYPE_HARDWARE, config, attr))
			return true;
	for (uint64_t config = 0; config < PERF_COUNT_SW_MAX; config++)
		if (take_if_named(scratch, name, PERF_TYPE_SOFTWARE, config, attr))
			return true;
	return find_cache_event(scratch, name, attr) || find_raw_event(name, attr);
}

struct error *generic_event_find(struct slice name, struct perf_event_attr *attr, bool *found)
{
	AUTO(text_free) struct text scratch = { 0 };

	*found = find_event(&scratch, usual_spelling(name), attr);
	return text_error(&scratch);
}
