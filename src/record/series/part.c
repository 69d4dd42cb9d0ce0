#include "record/series/part.h"

#include "record/cache/kcore_copy.h"
#include "record/live/module_keeper.h"

/* The CLOCKID and CLOCK_DATA features let a reader turn timestamps into the time of day. */
static struct error *describe_clock(struct recording_info *info, struct event_clock clock)
{
	struct timespec resolution = { 0 };
	struct {
		uint32_t version, clock;
		uint64_t time_of_day, time;
	} data = { 1, (uint32_t)clock.id, clock_now(CLOCK_REALTIME), event_clock_now(clock) };

	clock_getres(clock.id, &resolution);

	uint64_t nanoseconds = (uint64_t)resolution.tv_nsec;

	TRY(recording_set_feature(info, FEATURE_CLOCKID,
				  (struct bytes){ (uint8_t *)&nanoseconds, sizeof(nanoseconds) }));
	return recording_set_feature(info, FEATURE_CLOCK_DATA,
				     (struct bytes){ (uint8_t *)&data, sizeof(data) });
}

struct error *recording_part_open(const struct recording_part_options *options, const char *path,
				  struct recording_part *part)
{
	struct destination *destination = &part->destination;

	*part = (struct recording_part){ options, .header = *capture_info(options->capture) };
	part->header.arena = (struct arena){ 0 };
	TRY(destination_open(path, options->keeps_kcore, options->stop, destination));
	TRY(describe_clock(&part->header, capture_clock(options->capture)));

	struct recording_writer_options writing = {
		.fd = destination->fd,
		.name = destination->name,
		.is_pipe = destination->is_stream,
		.sink = destination->is_stream ? &destination->stream.sink : NULL,
		.compression_level = options->compression_level,
	};

	return recording_writer_create(&writing, &part->header, &part->writer);
}

void recording_part_close(struct recording_part *part)
{
	if (part->writer)
		recording_writer_destroy(part->writer);
	destination_close(&part->destination);
	vec_free(&part->header.build_ids);
	arena_free(&part->header.arena);
	*part = (struct recording_part){ 0 };
}

struct error *recording_part_put(struct recording_part *part, const struct record *record)
{
	struct recording_info *header = &part->header;

	/* The marks of --off-cpu are not counted, but they tell when the recording began and ended.
	 */
	if (likely(record->type == RECORD_SAMPLE)) {
		part->samples += !event_is_software(record->event, PERF_COUNT_SW_DUMMY);
		header->first_sample_time =
			MIN(header->first_sample_time ?: record->time, record->time);
		header->last_sample_time = MAX(header->last_sample_time, record->time);
	}
	return recording_writer_put(part->writer, record->data, record->size);
}

struct error *recording_part_finish(struct recording_part *part)
{
	const struct recording_part_options *options = part->options;
	/* A pipe's reader has had the ids in the maps, and would get these too late. */
	struct error *error = options->listed && !part->destination.is_stream
				      ? mapped_files_list(options->listed, &part->header)
				      : NULL;

	error = error_first(error, capture_store_bpf_lines(options->capture, &part->header));
	return error_first(error, recording_writer_finish(part->writer));
}

struct error *recording_part_keep_kcore(struct recording_part *part)
{
	struct destination *destination = &part->destination;

	if (!part->options->keeps_kcore)
		return NULL;

	const char *directory =
		TRY_ALLOC(arena_printf(&destination->arena, "%s/kcore_dir", destination->path));

	TRY(kcore_copy(NULL, directory));
	return module_keeper_add_to_kcore_dir(part->options->modules, directory);
}
