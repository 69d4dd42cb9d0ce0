/* Writes speedscope's JSON: one "sampled" profile for each track, in time order. */
#include "base/json.h"
#include "output/export/timeline.h"

struct speedscope_writer {
	struct json json;
	struct text text, name;
	struct stack_path path;
	struct sink *sink;
};

static void writer_free(struct speedscope_writer *writer)
{
	text_free(&writer->text);
	text_free(&writer->name);
	vec_free(&writer->path.nodes);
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
static bool ends_a_run(const struct sample_track *track, const struct timed_sample *sample)
{
	return sample == vec_last(&track->timeline) || sample[1].node != sample->node;
}

static struct error *write_stacks(struct speedscope_writer *writer,
				  const struct sample_track *track)
{
	struct json *json = &writer->json;

	json_begin_array(json, "samples");
	vec_for_each(sample, &track->timeline) {
		if (!ends_a_run(track, sample))
			continue;
		TRY(stack_path_to(&writer->path, sample->node));
		json_begin_array(json, NULL);
		vec_for_each(node, &writer->path.nodes)
			json_unsigned(json, NULL, (*node)->label->index);
		json_end_array(json);
		TRY(text_flush_if_full(&writer->text, writer->sink));
	}
	json_end_array(json);
	return NULL;
}

static void put_weights(struct json *json, const struct sample_track *track)
{
	uint64_t period = 0;

	json_begin_array(json, "weights");
	vec_for_each(sample, &track->timeline) {
		period += sample->period;
		if (ends_a_run(track, sample)) {
			json_unsigned(json, NULL, period);
			period = 0;
		}
	}
	json_end_array(json);
}

static struct error *write_track(struct speedscope_writer *writer, const struct timeline *timeline,
				 const struct sample_track *track)
{
	const struct thread_name *thread = track->thread;
	struct json *json = &writer->json;

	writer->name.size = 0;
	text_printf(&writer->name, "%s %d/%d", thread->comm, thread->pid, thread->tid);
	timeline_put_track_suffix(timeline, track, &writer->name);

	json_begin_object(json, NULL);
	json_string(json, "type", "sampled");
	json_string(json, "name", text_string(&writer->name));
	json_string(json, "unit", event_is_clock(&track->event->first) ? "nanoseconds" : "none");
	json_unsigned(json, "startValue", 0);
	json_unsigned(json, "endValue", track->total.period);
	TRY(write_stacks(writer, track));
	put_weights(json, track);
	json_end_object(json);
	return text_error(&writer->name);
}

static struct error *write_speedscope(const struct export_request *request, struct sink *sink)
{
	AUTO(writer_free)
	struct speedscope_writer writer = { .json = { &writer.text }, .sink = sink };
	AUTO(timeline_free) struct timeline timeline = { 0 };
	struct json *json = &writer.json;

	TRY(timeline_collect(request, &timeline));
	json_begin_object(json, NULL);
	json_string(json, "$schema", "https://www.speedscope.app/file-format-schema.json");
	json_string(json, "exporter", "perfsym@" PERFSYM_VERSION);
	json_string(json, "name", request->merged->recordings.items[0].path);
	json_unsigned(json, "activeProfileIndex", 0);
	put_frames(json, &timeline.tree->labels);
	json_begin_array(json, "profiles");
	vec_for_each(track, &timeline.tracks)
		TRY(write_track(&writer, &timeline, *track));
	json_end_array(json);
	json_end_object(json);
	text_put_char(&writer.text, '\n');
	return text_flush(&writer.text, sink);
}

const struct export_format speedscope_format = {
	.name = "speedscope",
	.counting.keeps_times = true,
	.write = write_speedscope,
};
