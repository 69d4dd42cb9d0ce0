#include "profile/merged.h"

#include <assert.h>

#include "base/clock.h"
#include "recording/reading.h"
#include "recording/traits.h"
#include "recording/wall_clock.h"

/*
 * Sets a recording's start and duration. Sample times count from boot, so without a clock reference
 * the last sample is taken to be from when the file was written.
 */
static void date_recording(struct merged_recording *recording, const struct recording_info *info)
{
	uint64_t last = info->last_sample_time;
	uint64_t end = (last ? recording_time_of_day(info, last) : 0)
			       ?: (uint64_t)info->written.tv_sec * NS_PER_SECOND;

	recording->duration = last - MIN(info->first_sample_time, last);
	recording->start = end - MIN(recording->duration, end);
}

static struct error *describe_recording(struct merged_profile *merged,
					const struct profile *profile,
					struct merged_recording *recording)
{
	const struct recording_info *info = session_info(profile->session);

	recording->path = TRY_ALLOC(arena_strdup(&merged->arena, info->path));
	if (info->hostname)
		recording->hostname = TRY_ALLOC(arena_strdup(&merged->arena, info->hostname));
	if (info->release)
		recording->release = TRY_ALLOC(arena_strdup(&merged->arena, info->release));
	recording->is_pipe = !source_can_be_opened_again(session_source(profile->session));
	recording->call_graph = recording_call_graph(info);
	recording->lost_samples = profile->lost_samples;
	date_recording(recording, info);
	if (!profile->rows.count)
		return NULL;

	TRY(event_set_add(&merged->events, info, &recording->events));
	for (size_t i = 0; i < info->events.count; i++)
		weight_add(&recording->events[i]->total, profile->totals.items[i]);
	return NULL;
}

static struct error *add_rows(struct merged_profile *merged, const struct profile *profile,
			      struct merged_recording *recording)
{
	if (merged->recording_count == 1) {
		merged->profile = profile;
		recording->end_row = profile->rows.count;
		return NULL;
	}

	if (!merged->copier)
		TRY(profile_copier_create(&merged->copier, &merged->profile));
	TRY(unnamed_builds_add(&merged->unnamed_builds, profile->session));
	recording->first_row = merged->profile->rows.count;
	TRY(profile_copier_add(merged->copier, profile, recording->events));
	recording->end_row = merged->profile->rows.count;
	if (merged->recordings.count < merged->recording_count)
		return NULL;
	return profile_copier_finish(merged->copier, &merged->events);
}

static struct error *take_activity(struct merged_profile *merged, const struct profile *profile,
				   const struct merged_recording *recording)
{
	/* Only rows that stand for several threads are added up, and they have no activity. */
	assert(recording->end_row - recording->first_row == profile->rows.count);
	if (recording->first_row)
		vec_for_each(cell, &profile->activity->cells)
			cell->subject += recording->first_row;
	return activity_absorb(&merged->activity, profile->activity);
}

struct error *merged_profile_add(struct merged_profile *merged, const struct profile *profile)
{
	size_t index = merged->recordings.count;

	assert(index < merged->recording_count);
	TRY(vec_resize(&merged->recordings, index + 1));

	struct merged_recording *recording = vec_last(&merged->recordings);

	TRY(describe_recording(merged, profile, recording));
	if (merged->has_only_totals)
		return NULL;
	TRY(add_rows(merged, profile, recording));
	if (profile->activity)
		TRY(take_activity(merged, profile, recording));
	return merged->observer ? merged->observer->visit(merged->observer, index, profile) : NULL;
}

void merged_profile_free(struct merged_profile *merged)
{
	vec_free(&merged->recordings);
	activity_free(&merged->activity);
	profile_copier_destroy(merged->copier);
	unnamed_builds_free(&merged->unnamed_builds);
	event_set_free(&merged->events);
	arena_free(&merged->arena);
}

const struct function *merged_function_for(const struct merged_profile *merged,
					   const struct function *function)
{
	return merged->copier ? profile_copier_function(merged->copier, function) : function;
}
