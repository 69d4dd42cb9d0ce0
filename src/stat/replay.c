#include "stat/replay.h"

#include <inttypes.h>

#include "stat/stored.h"

static struct error *read_first_round(struct reader *stored, struct readings_reader *reader)
{
	const struct recording_info *info = reader_source(stored)->info;
	bool has_round = false;

	reader_keep_file_order(stored);
	reader->source = reader_source(stored);
	if (recording_has_readings(info))
		TRY(readings_reader_next(reader, &has_round));
	return has_round ? NULL
			 : error_new(ERROR_BAD_INPUT, "%s has no counts; `stat record` writes them",
				     info->path);
}

static struct error *choose_places(const struct readings_reader *reader, enum place_kind *places)
{
	const struct stat_readings *readings = &reader->readings;
	const char *path = reader->source->info->path;
	bool has_cpus = !is_any_cpu(&readings->cpus);
	bool has_topology = readings->topology.by_cpu.count;

	if (*places == PLACE_THREAD && has_cpus)
		return error_new(ERROR_USAGE, "%s has the counts of CPUs, not of threads", path);
	if (*places > PLACE_THREAD && !has_cpus)
		return error_new(ERROR_USAGE, "%s has the counts of threads, not of CPUs", path);
	if (*places > PLACE_CPU && !has_topology)
		return error_new(ERROR_USAGE, "%s does not say where its CPUs were; try -A", path);
	if (!*places && has_cpus && (has_topology || reader->settings.places == PLACE_CPU))
		*places = reader->settings.places;
	return NULL;
}

static void put_title(struct text *title, const struct recording_info *info)
{
	text_puts(title, info->is_pipe ? "'pipe" : "'");
	for (size_t i = 0; !info->is_pipe && i < info->command_line.count; i++)
		text_printf(title, "%s%s", i ? " " : "", info->command_line.items[i]);
	text_put_char(title, '\'');
}

struct error *stat_replay(struct reader *stored, struct stat_view_options options,
			  struct sink *sink)
{
	AUTO(readings_reader_close) struct readings_reader reader = { 0 };
	AUTO(stat_view_close) struct stat_view view = { 0 };
	AUTO(text_free) struct text title = { 0 };

	TRY(read_first_round(stored, &reader));
	TRY(choose_places(&reader, &options.layout.places));
	put_title(&title, reader.source->info);
	options.title = text_string(&title);
	options.is_raw |= reader.settings.is_raw;
	options.layout.splits_boxes |= options.layout.places == PLACE_CPU;
	TRY(text_error(&title));
	TRY(stat_view_open(&reader.readings, &options, sink, &view));
	for (bool has_round = true; has_round;) {
		if (reader.settings.interval_ms)
			TRY(stat_view_show_interval(&view, reader.readings.times.elapsed));
		else
			TRY(stat_view_add_run(&view) ?: stat_view_sum_up(&view));
		TRY(readings_reader_next(&reader, &has_round));
	}
	return NULL;
}

struct error *stat_replay_readings(struct reader *stored, struct sink *sink)
{
	AUTO(readings_reader_close) struct readings_reader reader = { 0 };
	const struct stat_readings *readings = &reader.readings;
	AUTO(text_free) struct text text = { 0 };

	TRY(read_first_round(stored, &reader));
	text_printf(&text, "%3s %8s %15s %15s %15s %15s %s\n", "CPU", "THREAD", "VAL", "ENA", "RUN",
		    "TIME", "EVENT");
	for (bool has_round = true; has_round;) {
		vec_for_each(counter, &readings->counters)
			text_printf(&text,
				    "%3d %8d %15" PRIu64 " %15" PRIu64 " %15" PRIu64 " %15" PRIu64
				    " %s\n",
				    counter->cpu, readings->threads.items[counter->thread].id,
				    counter->reading.value, counter->reading.enabled,
				    counter->reading.running, readings->times.elapsed,
				    readings->events.items[counter->event].name);
		TRY(text_flush(&text, sink));
		TRY(readings_reader_next(&reader, &has_round));
	}
	return NULL;
}
