#include "record/convert/live_machine.h"

enum {
	LEAST_GROWTH = 4096, /* thread names and objects that make a renewal worth its cost */
	LOG_BYTES_PER_OBJECT = 4 * KIB, /* so much of a JIT log counts as one of those */
	MAPS_PER_OBJECT = 8,
};

static struct error *begin(struct live_machine *live)
{
	struct machine *machine = NULL;
	struct error *error = catalog_create(&live->search, NULL, NULL, &live->catalog)
				      ?: machine_create(live->catalog, live->info, &machine);

	return error_first(error, converter_init(&live->converter, machine, live->info->arch));
}

static void end(struct live_machine *live)
{
	converter_free(&live->converter);
	machine_destroy(live->converter.machine);
	catalog_destroy(live->catalog);
}

struct error *live_machine_init(struct live_machine *live, const struct search_options *search,
				const struct recording_info *info)
{
	/* The store keeps only what the last machine used, which the next will mostly use too. */
	static const struct store_limits no_idle_values;

	*live = (struct live_machine){ *search, info };
	TRY(store_create(&no_idle_values, NULL, &live->search.store));
	return begin(live);
}

void live_machine_free(struct live_machine *live)
{
	end(live);
	store_destroy(live->search.store);
}

static struct error *renew(struct live_machine *live)
{
	AUTO(end) struct live_machine old = *live;

	*live = (struct live_machine){ old.search, old.info };
	TRY(begin(live));
	TRY(machine_take_over(live->converter.machine, old.converter.machine));
	live->converter.side_band_time = old.converter.side_band_time;
	live->objects_at_start = live->catalog->objects.count;
	return NULL;
}

static bool has_grown(const struct live_machine *live)
{
	size_t new_objects = live->catalog->objects.count - live->objects_at_start;
	size_t new_others =
		live->new_log_bytes / LOG_BYTES_PER_OBJECT + live->new_maps / MAPS_PER_OBJECT;

	return live->new_thread_names + new_objects + new_others >=
	       LEAST_GROWTH + live->objects_at_start;
}

struct error *live_machine_convert(struct live_machine *live, struct record_source *source,
				   struct text *out, bool *is_sound)
{
	if (has_grown(live) || live->may_miss_files || store_lease_is_stale(&live->catalog->lease))
		TRY(renew(live));
	live->converter.totals = (struct conversion_totals){ 0 };
	for (struct record record;;) {
		TRY(source->next(source, &record));
		if (!record.data)
			break;
		live->new_thread_names += record.type == RECORD_FORK || record.type == RECORD_COMM;
		live->new_maps += record.type == RECORD_MMAP2;
		if (record.type == RECORD_HEADER_EVENT_TYPE)
			live->new_log_bytes += record.size;
		TRY(converter_take(&live->converter, &record, out));
	}
	*is_sound = !store_lease_is_stale(&live->catalog->lease);
	return NULL;
}
