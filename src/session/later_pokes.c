#include "session/later_pokes.h"

#include "machine/machine.h"
#include "recording/reading.h"

/* A second reading of the side band, onto a machine that opens no file. */
struct poke_replay {
	struct record_source *source;
	struct catalog *catalog;
	struct machine *machine; /* made at the first record, when `source` is open */
};

static void poke_replay_free(struct poke_replay *replay)
{
	machine_destroy(replay->machine);
	catalog_destroy(replay->catalog);
	second_source_closep(&replay->source);
}

static struct error *replay_record(void *context, const struct record *record)
{
	struct poke_replay *replay = context;

	if (!replay->machine)
		TRY(machine_create(replay->catalog, replay->source->info, &replay->machine));
	return machine_apply(replay->machine, record);
}

struct error *later_pokes_read(const struct record_source *recording, struct text_pokes *all)
{
	AUTO(poke_replay_free) struct poke_replay replay = { 0 };

	TRY(catalog_create(&(struct search_options){ 0 }, NULL, NULL, &replay.catalog));

	struct system *host = replay.catalog->systems.items[0];

	host->has_root = false;
	TRY(reread_side_band(recording, &replay.source, SIDE_BAND_BY_TIME, replay_record, &replay));
	if (replay.machine)
		text_pokes_move(all, &host->pokes);
	return NULL;
}
