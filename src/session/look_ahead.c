#include "session/look_ahead.h"

#include "base/clock.h"
#include "recording/kept_record.h"
#include "recording/reading.h"

/*
 * A window ends at the first of these limits. The time bounds the delay of a running recorder's
 * pipe.
 */
static const struct survey_position pipe_window = {
	.samples = 16384,
	.bytes = 32 * MIB,
	.time = 3ULL * NS_PER_SECOND,
};

static struct error *read_on(struct look_ahead *ahead)
{
	struct record_run run;

	if (!ahead->second) {
		TRY(ahead->source->reopen(ahead->source, &ahead->second));
		TRY(survey_create(&ahead->options, ahead->second->info, NULL, &ahead->survey));
	}
	TRY(record_run_read(ahead->second, &run));
	ahead->has_ended = !run.count;
	for (size_t i = 0; i < run.count; i++)
		TRY(survey_add(ahead->survey, &run.records[i]));
	return NULL;
}

static struct error *list_samples(struct sample_supply *supply, const struct object *object,
				  enum sample_scope scope, struct sampled_addresses *addresses)
{
	struct look_ahead *ahead = container_of(supply, struct look_ahead, supply);

	LOCK(&ahead->lock);
	while (ahead->source->reopen && !ahead->has_ended &&
	       !(ahead->survey && survey_is_complete(ahead->survey, object, scope))) {
		struct error *error = read_on(ahead);

		/* The session will come to the same fault in the file, and report it. */
		ahead->has_ended |= error != NULL;
		ahead->shortage = error_shortage(error);
		error_free(error);
	}
	if (ahead->shortage)
		return error_for_shortage(ahead->shortage);
	return ahead->survey ? survey_list(ahead->survey, object, scope, addresses) : NULL;
}

static struct error *hold(struct look_ahead *ahead, const struct record *record)
{
	struct delayed_record held = { .windows = survey_windows_opened(ahead->survey) };

	TRY(vec_reserve(&ahead->held, 1));
	TRY(record_keep(&held.record, record));
	return vec_push(&ahead->held, held);
}

/* Takes one record from the pipe, and holds it unless it may pass at once. */
static struct error *take_from_pipe(struct look_ahead *ahead, struct record *record)
{
	TRY(ahead->source->next(ahead->source, record));
	ahead->has_ended = !record->data;
	if (ahead->has_ended)
		return NULL;

	LOCK(&ahead->lock);
	TRY(survey_add(ahead->survey, record));
	if (ahead->released == ahead->held.count &&
	    survey_windows_closed(ahead->survey) == survey_windows_opened(ahead->survey))
		return NULL;
	return hold(ahead, record);
}

/* Frees the record that was released last, which its reader is done with by now. */
static void forget_released(struct look_ahead *ahead)
{
	if (!ahead->released)
		return;
	record_free_kept(&ahead->held.items[ahead->released - 1].record);
	if (ahead->released < ahead->held.count / 2)
		return;
	ahead->held.count -= ahead->released;
	memmove(ahead->held.items, ahead->held.items + ahead->released,
		ahead->held.count * sizeof(*ahead->held.items));
	ahead->released = 0;
}

static bool may_release(const struct look_ahead *ahead)
{
	return ahead->released < ahead->held.count &&
	       (ahead->has_ended ||
		ahead->held.items[ahead->released].windows <= survey_windows_closed(ahead->survey));
}

static struct error *next_delayed(struct record_source *source, struct record *record)
{
	struct look_ahead *ahead = container_of(source, struct look_ahead, delayed);

	forget_released(ahead);
	while (!ahead->has_ended && !may_release(ahead)) {
		ahead->failure = take_from_pipe(ahead, record);
		ahead->has_ended |= ahead->failure != NULL;
		if (!ahead->has_ended && ahead->released == ahead->held.count)
			return NULL;
	}
	if (may_release(ahead)) {
		*record = ahead->held.items[ahead->released++].record;
		return NULL;
	}
	*record = (struct record){ 0 };
	return TAKE(ahead->failure);
}

struct error *look_ahead_init(struct look_ahead *ahead, struct record_source *source,
			      struct catalog *catalog, struct record_source **to_read)
{
	*to_read = ahead->source = source;
	/* A substitute judges no source, so it needs no samples. */
	if (catalog_substitute(catalog) || !(source->reopen || source->info->is_pipe))
		return NULL;
	ahead->options = catalog->options;
	ahead->options.interposer = NULL;
	ahead->supply.list = list_samples;
	catalog->samples = &ahead->supply;
	if (source->reopen)
		return NULL;
	ahead->delayed =
		(struct record_source){ next_delayed, source->info, .losses = source->losses };
	*to_read = &ahead->delayed;
	return survey_create(&ahead->options, source->info, &pipe_window, &ahead->survey);
}

void look_ahead_free(struct look_ahead *ahead)
{
	survey_destroy(ahead->survey);
	second_source_closep(&ahead->second);
	vec_for_each(held, &ahead->held)
		record_free_kept(&held->record);
	vec_free(&ahead->held);
	error_free(ahead->failure);
}
