#include <inttypes.h>

#include "base/limits.h"
#include "stat/stored.h"

static struct error *damaged(const struct readings_reader *reader, const struct record *record)
{
	return error_new(ERROR_BAD_INPUT, "%s: the %s record at offset %#" PRIx64 " is damaged",
			 reader->source->info->path, record_type_name(record->type),
			 record->offset);
}

static struct error *add_cpu(struct cursor *body, uint64_t number, struct number_set *cpus)
{
	int32_t cpu = number == UINT16_MAX ? ANY_CPU : (int32_t)number;

	if (number > UINT16_MAX || (cpus->list.count && cpu <= *vec_last(&cpus->list)))
		cursor_fail(body);
	return body->overrun ? NULL : vec_push(&cpus->list, cpu);
}

static struct error *read_cpu_mask(struct cursor *body, struct number_set *cpus)
{
	uint32_t words = cursor_u16(body), bits = 8U * cursor_u16(body);

	if (bits == 64)
		cursor_u32(body);
	else if (bits != 32)
		cursor_fail(body);
	for (uint32_t i = 0; i < words && !body->overrun; i++)
		for (uint64_t word = bits == 64 ? cursor_u64(body) : cursor_u32(body); word;
		     word &= word - 1)
			TRY(add_cpu(body, i * bits + (unsigned)__builtin_ctzll(word), cpus));
	return NULL;
}

static struct error *read_cpu_range(struct cursor *body, struct number_set *cpus)
{
	bool has_any = cursor_u8(body);

	cursor_u8(body);

	uint32_t first = cursor_u16(body), last = cursor_u16(body);

	if (has_any)
		return add_cpu(body, UINT16_MAX, cpus);
	for (uint32_t cpu = first; cpu <= last; cpu++)
		TRY(add_cpu(body, cpu, cpus));
	return NULL;
}

static struct error *read_cpus(struct cursor *body, struct number_set *cpus)
{
	cpus->list.count = 0;
	switch (cursor_u16(body)) {
	case STORED_CPU_LIST:
		for (uint32_t count = cursor_u16(body); count && !body->overrun; count--)
			TRY(add_cpu(body, cursor_u16(body), cpus));
		return NULL;
	case STORED_CPU_MASK:
		return read_cpu_mask(body, cpus);
	case STORED_CPU_RANGE:
		return read_cpu_range(body, cpus);
	default:
		cursor_fail(body);
		return NULL;
	}
}

static struct error *read_threads(struct cursor *body, struct stat_readings *readings)
{
	readings->threads.count = 0;
	for (uint64_t count = cursor_u64(body); count && !body->overrun; count--) {
		struct counted_thread thread = { (int32_t)cursor_u64(body) };
		const char *name = cursor_take(body, sizeof(thread.name));

		if (name)
			memcpy(thread.name, name, sizeof(thread.name) - 1);
		TRY(vec_push(&readings->threads, thread));
	}
	return NULL;
}

static void read_settings(struct cursor *body, struct stored_settings *settings)
{
	static const enum place_kind kinds[] = STORED_PLACE_KINDS;

	for (uint64_t count = cursor_u64(body); count && !body->overrun; count--) {
		uint64_t setting = cursor_u64(body), value = cursor_u64(body);

		if (setting == STORED_PLACES && value < ARRAY_SIZE(kinds))
			settings->places = kinds[value];
		else if (setting == STORED_INTERVAL)
			settings->interval_ms = value;
		else if (setting == STORED_SCALING)
			settings->is_raw = !value;
	}
}

static struct counted_event *event_of(struct readings_reader *reader, uint64_t id)
{
	const struct event *event = recording_event_by_id(reader->source->info, id);

	return event && event->index < reader->readings.events.count
		       ? &reader->readings.events.items[event->index]
		       : NULL;
}

static void read_update(struct readings_reader *reader, struct cursor *body)
{
	uint64_t kind = cursor_u64(body);
	struct counted_event *event = event_of(reader, cursor_u64(body));

	if (event && kind == STORED_UNIT) {
		const char *unit = cursor_string(body);

		if (string_is_safe(unit) && strlen(unit) < sizeof(event->measure.unit))
			memcpy(event->measure.unit, unit, strlen(unit) + 1);
	} else if (event && kind == STORED_SCALE) {
		uint64_t bits = cursor_u64(body);

		memcpy(&event->measure.scale, &bits, sizeof(bits));
		if (!(event->measure.scale >= 0 && event->measure.scale < 0x1p64))
			cursor_fail(body);
	} else if (event && kind == STORED_CPUS) {
		event->is_uncore = true; /* or of a kind of core, which settle_events() sees */
	}
}

static struct error *settle_events(struct readings_reader *reader)
{
	struct stat_readings *readings = &reader->readings;

	for (size_t i = 0; i < readings->events.count; i++) {
		const struct event *stored = reader->source->info->events.items[i];
		struct counted_event *event = &readings->events.items[i];
		struct slice name = slice_of(stored->name);
		struct slice pmu = slice_take_until(&name, "/");

		event->name = stored->name;
		event->attr = stored->attr;
		/* perf 6.1 gives duration_time and its like the attributes of cpu-clock. */
		if (counted_event_is_clock(event) && streq(event->measure.unit, "ns"))
			event->attr.config = PERF_COUNT_SW_DUMMY;
		event->leader = stored->leader->index;
		event->is_of_kind_of_core = attr_pmu_in_config(&event->attr) && name.size;
		event->is_uncore &= event->attr.type >= PERF_TYPE_MAX;
		if (name.size)
			event->pmu = TRY_ALLOC(arena_string(&readings->arena, pmu.data, pmu.size));
	}
	reader->is_settled = true;
	return cpu_topology_load(reader->source->info, &readings->topology);
}

static struct error *read_counter(struct readings_reader *reader, struct cursor *body)
{
	struct stat_readings *readings = &reader->readings;
	struct counted_event *event = event_of(reader, cursor_u64(body));
	int32_t cpu = (int32_t)cursor_u32(body);
	uint32_t thread = cursor_u32(body);
	bool is_of_threads = is_any_cpu(&readings->cpus);

	if (!event || thread >= readings->threads.count ||
	    (!is_of_threads && !number_set_contains(&readings->cpus, cpu))) {
		cursor_fail(body);
		return NULL;
	}

	uint32_t index = (uint32_t)(event - readings->events.items);
	uint64_t key = (uint64_t)index << 32 | (uint64_t)(uint16_t)cpu << 16 | thread;
	const size_t *found = table_get(&reader->counters, key);

	if (!found) {
		struct stat_counter counter = { index, thread, is_of_threads ? ANY_CPU : cpu };

		if (readings->counters.count == LIMIT_COUNTS)
			return error_new(ERROR_LIMIT, "%s: more than %d counters",
					 reader->source->info->path, LIMIT_COUNTS);
		found = TRY_ALLOC(
			arena_copy(&readings->arena, &readings->counters.count, sizeof(*found)));
		TRY(vec_push(&readings->counters, counter));
		TRY(table_add(&reader->counters, key, found));
		event->is_supported = true;
	}

	struct stat_reading *reading = &readings->counters.items[*found].reading;

	reading->value = cursor_u64(body);
	reading->enabled = cursor_u64(body);
	reading->running = cursor_u64(body);
	return NULL;
}

/* What describes the counters counts only before the first of them. */
static struct error *read_description(struct readings_reader *reader, uint32_t type,
				      struct cursor *body)
{
	TRY(vec_resize(&reader->readings.events, reader->source->info->events.count));
	switch (type) {
	case RECORD_THREAD_MAP:
		return read_threads(body, &reader->readings);
	case RECORD_CPU_MAP:
		return read_cpus(body, &reader->readings.cpus);
	case RECORD_STAT_CONFIG:
		read_settings(body, &reader->settings);
		return NULL;
	case RECORD_EVENT_UPDATE:
		read_update(reader, body);
		return NULL;
	case RECORD_STAT:
	case RECORD_STAT_ROUND:
		if (!reader->readings.threads.count || !reader->readings.cpus.list.count)
			cursor_fail(body);
		return settle_events(reader);
	default:
		return NULL;
	}
}

struct error *readings_reader_next(struct readings_reader *reader, bool *has_round)
{
	for (*has_round = false; !*has_round;) {
		struct record record;

		TRY(reader->source->next(reader->source, &record));
		if (!record.data)
			break;

		struct cursor body = record_body(&record);

		body.swap = reader->source->info->is_swapped;
		if (!reader->is_settled)
			TRY(read_description(reader, record.type, &body));
		if (record.type == RECORD_STAT)
			TRY(read_counter(reader, &body));
		if (record.type == RECORD_STAT_ROUND) {
			cursor_u64(&body);
			reader->readings.times.elapsed = cursor_u64(&body);
			*has_round = true;
		}
		if (body.overrun)
			return damaged(reader, &record);
	}
	return NULL;
}

void readings_reader_close(struct readings_reader *reader)
{
	stat_readings_free(&reader->readings);
	table_free(&reader->counters);
}
