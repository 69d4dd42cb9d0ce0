#include "resolve/later_pokes.h"

#include "machine/machine.h"

/* A zeroed one is closed. */
struct second_reading {
	const struct record_source *first;
	struct record_source *source;
	struct catalog *catalog;
	struct machine *machine;
};

static void second_reading_close(struct second_reading *reading)
{
	machine_destroy(reading->machine);
	catalog_destroy(reading->catalog);
	if (reading->source)
		reading->first->close_second(reading->source);
}

static struct error *replay(struct second_reading *reading)
{
	struct record record;

	TRY(reading->first->reopen(reading->first, &reading->source));
	TRY(catalog_create(&(struct search_options){ 0 }, NULL, NULL, &reading->catalog));
	reading->catalog->systems.items[0]->has_root = false;
	TRY(machine_create(reading->catalog, reading->source->info, &reading->machine));
	for (;;) {
		TRY(reading->source->next(reading->source, &record));
		if (!record.data)
			return NULL;
		if (record.type != RECORD_SAMPLE)
			TRY(machine_apply(reading->machine, &record));
	}
}

static struct error *read_all(const struct record_source *source, struct text_pokes *all)
{
	AUTO(second_reading_close) struct second_reading reading = { source };

	/* The first reading will come to the same fault in the file, and report it. */
	TRY(error_tolerate(replay(&reading)));
	if (reading.machine)
		text_pokes_move(all, &reading.catalog->systems.items[0]->pokes);
	return NULL;
}

void later_pokes_offer(struct system *host, const struct record_source *source)
{
	host->pokes.source = source;
	host->pokes.read_ahead = source->reopen ? read_all : NULL;
}
