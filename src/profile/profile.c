#include "profile/profile.h"

#include "profile/collector.h"

struct error *profile_create(struct session *session, const struct profile_options *options,
			     struct profile **result)
{
	AUTO(profile_destroyp) struct profile *profile = TRY_ALLOC(calloc(1, sizeof(*profile)));

	profile->session = session;
	TRY(collector_create(session, options, &profile->store, &profile->collector));
	*result = TAKE(profile);
	return NULL;
}

struct error *profile_count(struct profile *profile)
{
	return collector_run(profile->collector);
}

struct error *profile_finish(struct profile *profile)
{
	TRY(collector_take_rows(profile->collector, profile));
	collector_destroy(TAKE(profile->collector));
	return profile_add_up(profile);
}

struct error *profile_collect(struct session *session, const struct profile_options *options,
			      struct profile **result)
{
	AUTO(profile_destroyp) struct profile *profile = NULL;

	TRY(profile_create(session, options, &profile));
	TRY(profile_count(profile));
	TRY(profile_finish(profile));
	*result = TAKE(profile);
	return NULL;
}

struct error *profile_add_up(struct profile *profile)
{
	profile->events.count = profile->totals.count = 0;
	vec_for_each(event, &session_info(profile->session)->events)
		TRY(vec_push(&profile->events, *event));
	TRY(session_list_frames(profile->session, &profile->frames));
	profile->pool = session_catalog(profile->session)->pool;
	profile->function_count = session_function_count(profile->session);
	profile->lost_samples = session_totals(profile->session).lost_samples;
	TRY(vec_resize(&profile->totals, profile->events.count));
	vec_for_each(row, &profile->rows)
		weight_add(&profile->totals.items[row->context->event->index], row->weight);
	return builds_compare(&profile->builds, profile->session);
}

struct error *profile_add_row(struct profile *profile, struct profile_row row,
			      const uint64_t *measures)
{
	for (size_t i = 0; i < profile->measure_count; i++)
		TRY(vec_push(&profile->measures, measures[i]));
	return vec_push(&profile->rows, row);
}

void profile_keep_rows(struct profile *profile, bool (*is_kept)(const struct profile_row *row))
{
	size_t kept = 0;

	profile->measures.count = 0;
	vec_for_each(row, &profile->rows) {
		const uint64_t *measures = profile_row_measures(profile, row);

		if (!is_kept(row))
			continue;
		for (size_t i = 0; i < profile->measure_count; i++)
			profile->measures.items[profile->measures.count++] = measures[i];
		if (profile->periods.count)
			profile->periods.items[kept] =
				profile->periods.items[row - profile->rows.items];
		profile->rows.items[kept++] = *row;
	}
	profile->periods.count = MIN(profile->periods.count, kept);
	profile->rows.count = kept;
}

void profile_destroy(struct profile *profile)
{
	if (!profile)
		return;
	collector_destroy(profile->collector);
	if (profile->activity)
		activity_free(profile->activity);
	vec_free(&profile->rows);
	vec_for_each(samples, &profile->times)
		vec_free(&samples->list);
	vec_free(&profile->times);
	vec_free(&profile->frames);
	vec_free(&profile->periods);
	vec_free(&profile->measures);
	vec_free(&profile->events);
	vec_free(&profile->totals);
	builds_free(&profile->builds);
	row_store_free(&profile->store);
	free(profile);
}
