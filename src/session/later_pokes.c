#include "session/later_pokes.h"

#include "machine/machine.h"

static struct error *replay(struct record_source *source, struct machine *machine)
{
	for (struct record record;;) {
		TRY(source->next(source, &record));
		if (!record.data)
			return NULL;
		if (record.type != RECORD_SAMPLE)
			TRY(machine_apply(machine, &record));
	}
}

struct error *later_pokes_read(const struct record_source *recording, struct text_pokes *all)
{
	AUTO(second_source_closep) struct record_source *second = NULL;
	AUTO(catalog_destroyp) struct catalog *catalog = NULL;
	AUTO(machine_destroyp) struct machine *machine = NULL;

	/* The first reading will come to the same fault in the file, and report it. */
	TRY(error_tolerate(recording->reopen(recording, &second)));
	if (!second)
		return NULL;
	TRY(catalog_create(&(struct search_options){ 0 }, NULL, NULL, &catalog));
	catalog->systems.items[0]->has_root = false;
	TRY(machine_create(catalog, second->info, &machine));
	TRY(error_tolerate(replay(second, machine)));
	text_pokes_move(all, &catalog->systems.items[0]->pokes);
	return NULL;
}
