#include "output/dump/stats.h"

#include <inttypes.h>

struct event_counts {
	uint64_t samples, lost_samples;
};

struct record_counts {
	uint64_t total;
	uint64_t by_type[RECORD_SCHEDSTAT_DOMAIN + 1];
	VEC(struct event_counts) by_event;
};

static struct error *record_counts_add(struct record_counts *counts, const struct record *record)
{
	struct lost_record lost;

	counts->total++;
	if (record->type < ARRAY_SIZE(counts->by_type))
		counts->by_type[record->type]++;
	if (!record->event)
		return NULL;
	if (record->event->index >= counts->by_event.count)
		TRY(vec_resize(&counts->by_event, record->event->index + 1));

	struct event_counts *event = &counts->by_event.items[record->event->index];

	event->samples += record->type == RECORD_SAMPLE;
	if (record->type == RECORD_LOST_SAMPLES && record_decode_lost(record, &lost))
		event->lost_samples += lost.count;
	return NULL;
}

/* Prints a count unless it is 0, and its percentage of `total` unless that is 0. */
static void print_count(struct text *text, const char *name, uint64_t count, uint64_t total)
{
	if (!count)
		return;
	text_printf(text, "%20s events: %10" PRIu64, name, count);
	if (total)
		text_printf(text, "  (%4.1f%%)", percent_of(count, total));
	text_put_char(text, '\n');
}

static void record_counts_print(struct text *text, const struct record_counts *counts,
				const struct recording_info *info)
{
	uint64_t unknown = counts->total;

	text_printf(text, "\nAggregated stats:\n%20s events: %10" PRIu64 "\n", "TOTAL",
		    counts->total);
	for (uint32_t type = 0; type < ARRAY_SIZE(counts->by_type); type++) {
		if (!streq(record_type_name(type), "UNKNOWN")) {
			print_count(text, record_type_name(type), counts->by_type[type],
				    counts->total);
			unknown -= counts->by_type[type];
		}
	}
	print_count(text, "UNKNOWN", unknown, counts->total);

	for (size_t i = 0; i < counts->by_event.count; i++) {
		const struct event_counts *event = &counts->by_event.items[i];

		if (event->samples || event->lost_samples)
			text_printf(text, "%s stats:\n", info->events.items[i]->name);
		print_count(text, "SAMPLE", event->samples, 0);
		print_count(text, "LOST_SAMPLES", event->lost_samples, 0);
	}
}

static void record_counts_free(struct record_counts *counts)
{
	vec_free(&counts->by_event);
}

struct error *stats_print(struct reader *reader,
			  void (*put_record)(struct text *, const struct record *),
			  struct sink *sink)
{
	AUTO(record_counts_free) struct record_counts counts = { 0 };
	AUTO(text_free) struct text text = { 0 };
	struct record_source *source = reader_source(reader);
	struct record record;

	reader_keep_file_order(reader);
	for (;;) {
		TRY(source->next(source, &record));
		if (!record.data)
			break;
		if (put_record)
			put_record(&text, &record);
		TRY(record_counts_add(&counts, &record));
		TRY(text_flush_if_full(&text, sink));
	}
	record_counts_print(&text, &counts, source->info);
	return text_flush(&text, sink);
}
