/* Writes speedscope's JSON: one "sampled" profile for each track, in time order. */
#include "output/export/timeline.h"

enum speedscope_column {
	SPEEDSCOPE_STACKS,
	SPEEDSCOPE_WEIGHTS,
	SPEEDSCOPE_COLUMN_COUNT,
};

struct speedscope_writer {
	struct timeline_columns columns;
	struct timeline timeline;
	struct text text;
};

static void writer_free(struct speedscope_writer *writer)
{
	timeline_free(&writer->timeline);
	text_free(&writer->text);
}

static void put_frames(struct json *json, const struct stack_labels *labels)
{
	json_begin_object(json, "shared");
	json_begin_array(json, "frames");
	vec_for_each(label, &labels->list) {
		json_begin_object(json, NULL);
		json_string(json, "name", (*label)->name);
		json_string(json, "file", (*label)->object);
		json_end_object(json);
	}
	json_end_array(json);
	json_end_object(json);
}

/* Consecutive samples with one stack are written as one. */
static bool begins_a_run(const struct timeline *timeline, const struct timeline_track *track,
			 size_t index)
{
	if (!index || index == track->count)
		return true;

	const struct stack_path *a = timeline_path(timeline, &track->samples[index - 1]);
	const struct stack_path *b = timeline_path(timeline, &track->samples[index]);

	return a != b && (path_length(a) != path_length(b) ||
			  paths_common_length(&timeline->paths, a, b) < path_length(a));
}

static void put_stack(struct json *json, const struct stack_paths *paths,
		      const struct stack_path *path)
{
	json_begin_array(json, NULL);
	for (size_t step = 0, length = path_length(path); step < length; step++)
		json_numbers(json, &(uint64_t){ path_step(paths, path, step) }, 1);
	json_end_array(json);
}

static void put_weight(struct json *json, const struct timeline *timeline,
		       const struct timeline_track *track, size_t index)
{
	uint64_t period = 0;

	do
		period += track->samples[index++].timed->period;
	while (!begins_a_run(timeline, track, index));
	json_unsigned(json, NULL, period);
}

static struct error *begin_track(struct json *json, const struct timeline *timeline,
				 const struct sample_track *track)
{
	const struct thread_name *thread = track->thread;
	AUTO(text_free) struct text name = { 0 };

	text_printf(&name, "%s %d/%d", thread->comm, thread->pid, thread->tid);
	timeline_put_track_suffix(timeline, track, &name);
	json_begin_object(json, NULL);
	json_string(json, "type", "sampled");
	json_string(json, "name", text_string(&name));
	json_string(json, "unit", event_is_clock(&track->event->first) ? "nanoseconds" : "none");
	json_unsigned(json, "startValue", 0);
	json_unsigned(json, "endValue", track->total.period);
	return text_error(&name);
}

static struct error *put_cut(const struct timeline_columns *columns, struct timeline_cut cut,
			     struct json *json)
{
	const struct timeline *timeline =
		&container_of(columns, struct speedscope_writer, columns)->timeline;
	bool is_of_stacks = cut.column == SPEEDSCOPE_STACKS;

	if (!cut.first && is_of_stacks)
		TRY(begin_track(json, timeline, cut.track->track));
	if (!cut.first)
		json_begin_array(json, is_of_stacks ? "samples" : "weights");
	for (size_t i = cut.first; i < cut.end; i++) {
		if (!begins_a_run(timeline, cut.track, i))
			continue;
		if (is_of_stacks)
			put_stack(json, &timeline->paths,
				  timeline_path(timeline, &cut.track->samples[i]));
		else
			put_weight(json, timeline, cut.track, i);
	}
	if (cut.end == cut.track->count)
		json_end_array(json);
	if (cut.end == cut.track->count && !is_of_stacks)
		json_end_object(json);
	return NULL;
}

static struct error *write_speedscope(const struct export_request *request, struct sink *sink)
{
	AUTO(writer_free)
	struct speedscope_writer writer = { { SPEEDSCOPE_COLUMN_COUNT, put_cut } };
	struct json json = { &writer.text };

	TRY(timeline_collect(request, &writer.timeline));
	json_begin_object(&json, NULL);
	json_string(&json, "$schema", "https://www.speedscope.app/file-format-schema.json");
	json_string(&json, "exporter", "perfsym@" PERFSYM_VERSION);
	json_string(&json, "name", request->merged->recordings.items[0].path);
	json_unsigned(&json, "activeProfileIndex", 0);
	put_frames(&json, &writer.timeline.paths.labels);
	json_begin_array(&json, "profiles");
	TRY(text_flush(&writer.text, sink));
	TRY(timeline_write(&writer.timeline, &writer.columns, sink));
	json_end_array(&json);
	json_end_object(&json);
	text_put_char(&writer.text, '\n');
	return text_flush(&writer.text, sink);
}

const struct export_format speedscope_format = {
	.name = "speedscope",
	.counting.keeps_times = true,
	.write = write_speedscope,
};
