#include "output/export/timeline.h"

#include "base/pieces.h"

enum {
	VALUES_PER_PIECE = 4096,
	VALUES_PER_CUT =
		64, /* a value may be a whole stack, and a piece streams only between cuts */
};

static int compare_tracks(const void *left, const void *right)
{
	const struct sample_track *a = ((const struct timeline_track *)left)->track;
	const struct sample_track *b = ((const struct timeline_track *)right)->track;

	return COMPARE(is_wall_time(b->event), is_wall_time(a->event)) ?: COMPARE(a->event->index, b->event->index)
		       ?: COMPARE(b->total.period, a->total.period) ?: COMPARE(a->index, b->index);
}

/* Wall time holds all of the waits. */
static bool is_part_of(const struct merged_event *event, const struct merged_event *other)
{
	return is_wall_time(other) && streq(event->name, span_kind_name(SPAN_OFF_CPU));
}

/* A sample's key is the rank of its track in the high bits, and its sequence number below. */
struct sample_keying {
	struct timeline *timeline;
	VEC(uint64_t) ranks; /* by track index; those that are not shown come last */
	unsigned sequence_bits;
};

static void keying_free(struct sample_keying *keying)
{
	vec_free(&keying->ranks);
}

static struct error *key_samples(void *context, size_t list)
{
	const struct sample_keying *keying = context;
	const struct stack_paths *paths = &keying->timeline->paths;
	const struct timed_samples *lists = paths->merged->profile->times.items;
	struct timeline_sample *next = keying->timeline->samples.items;

	for (size_t i = 0; i < list; i++)
		next += lists[i].list.count;
	vec_for_each(timed, &lists[list].list) {
		size_t track = path_track(paths, &paths->by_row.items[timed->row])->index;

		if (timed->sequence >> keying->sequence_bits)
			return error_new(ERROR_LIMIT,
					 "too many samples and threads for a timeline");
		*next++ = (struct timeline_sample){
			keying->ranks.items[track] << keying->sequence_bits | timed->sequence, timed
		};
	}
	return NULL;
}

static struct error *sort_samples(struct timeline *timeline)
{
	const struct profile *profile = timeline->paths.merged->profile;
	size_t shown = timeline->tracks.count, count = 0;
	AUTO(keying_free)
	struct sample_keying keying = { timeline,
					.sequence_bits = (unsigned)__builtin_clzll(shown | 1) };

	TRY(vec_resize(&keying.ranks, timeline->paths.tracks.count));
	for (size_t i = 0; i < keying.ranks.count; i++)
		keying.ranks.items[i] = shown;
	for (size_t rank = 0; rank < shown; rank++)
		keying.ranks.items[timeline->tracks.items[rank].track->index] = rank;
	vec_for_each(samples, &profile->times)
		count += samples->list.count;
	TRY(vec_reserve(&timeline->samples, count));
	TRY(pool_for(profile->pool, profile->times.count, key_samples, &keying));
	return parallel_sort_by_key(profile->pool, timeline->samples.items, count,
				    sizeof(struct timeline_sample));
}

static struct error *find_times(void *context, size_t index)
{
	const struct timeline *timeline = context;
	struct timeline_track *track = &timeline->tracks.items[index];
	struct timeline_sample *samples = &timeline->samples.items[track->first];
	uint64_t earliest = UINT64_MAX, latest = 0;

	for (size_t i = 0; i < track->count; i++) {
		uint64_t time = samples[i].timed->time;

		earliest = MIN(earliest, time);
		samples[i].latest = latest = MAX(latest, time < PERFS_OFF_CPU_SUM_TIME ? time : 0);
	}
	track->samples = samples;
	track->earliest = earliest;
	return NULL;
}

struct error *timeline_collect(const struct export_request *request, struct timeline *timeline)
{
	const struct event_set *events = &request->merged->events;
	const struct merged_event *event;

	TRY(event_set_choose(events, request->event, &event));
	TRY(stack_paths_make(request->merged, (struct stack_path_options){ 0 }, &timeline->paths));
	timeline->has_several_events = !request->event && event_set_sampled_count(events) > 1;
	vec_for_each(track, &timeline->paths.tracks)
		if (request->event ? (*track)->event == event : !is_part_of((*track)->event, event))
			TRY(vec_push(&timeline->tracks,
				     (struct timeline_track){ .track = *track }));
	vec_sort(&timeline->tracks, compare_tracks);
	TRY(sort_samples(timeline));
	vec_for_each(track, &timeline->tracks) {
		track->first = timeline->samples.count;
		track->count = (size_t)track->track->total.samples;
		timeline->samples.count += track->count;
	}
	return pool_for(timeline->paths.pool, timeline->tracks.count, find_times, timeline);
}

void timeline_free(struct timeline *timeline)
{
	stack_paths_free(&timeline->paths);
	vec_free(&timeline->tracks);
	vec_free(&timeline->samples);
}

void timeline_put_track_suffix(const struct timeline *timeline, const struct sample_track *track,
			       struct text *text)
{
	const struct merged_profile *merged = timeline->paths.merged;

	if (timeline->has_several_events)
		text_printf(text, " (%s)", track->event->name);
	if (merged->recordings.count > 1)
		text_printf(text, " in %s", merged->recordings.items[track->recording].path);
}

/* The values of all tracks are numbered in the order in which they are written. */
struct column_writer {
	const struct timeline *timeline;
	const struct timeline_columns *columns;
};

static struct error *put_values(void *context, struct piece *piece)
{
	const struct column_writer *writer = context;
	const struct timeline_track *tracks = writer->timeline->tracks.items;
	size_t columns = writer->columns->count;
	struct json json = { &piece->text, .needs_comma = piece->first > 0 };

	for (size_t next = piece->first; next < piece->end;) {
		size_t begun = count_keys_up_to(tracks, writer->timeline->tracks.count,
						sizeof(*tracks), next / columns);
		const struct timeline_track *track = &tracks[begun - 1];
		size_t place = next - (size_t)track->first * columns, first = place % track->count;
		size_t length =
			MIN(MIN(track->count - first, piece->end - next), (size_t)VALUES_PER_CUT);

		TRY(writer->columns->put(
			writer->columns,
			(struct timeline_cut){ track, place / track->count, first, first + length },
			&json));
		TRY(piece_flush_if_full(piece));
		next += length;
	}
	return NULL;
}

struct error *timeline_write(const struct timeline *timeline,
			     const struct timeline_columns *columns, struct sink *sink)
{
	return pieces_write(timeline->paths.pool,
			    (struct pieces){ timeline->samples.count * columns->count,
					     VALUES_PER_PIECE, put_values,
					     &(struct column_writer){ timeline, columns } },
			    sink);
}
