#include "stat/view.h"

#include <math.h>

enum {
	INTERVALS_FOR_EACH_HEADING = 25,
	FOOTER_TIME_WIDTH = 18,
};

#define CLEAR_SCREEN "\033[H\033[2J"

struct error *stat_view_open(const struct stat_readings *readings,
			     const struct stat_view_options *options, struct sink *sink,
			     struct stat_view *view)
{
	struct stat_totals empty = { &view->layout, options->is_raw };

	*view = (struct stat_view){ *options, sink, .interval = empty, .runs = empty };
	TRY(stat_layout_make(readings, &options->layout, &view->layout));
	return figure_sources_find(&view->layout, &view->figures);
}

void stat_view_close(struct stat_view *view)
{
	stat_layout_free(&view->layout);
	vec_free(&view->figures);
	stat_totals_free(&view->interval);
	stat_totals_free(&view->runs);
	vec_free(&view->run_times);
}

static struct line_writer writer_for(const struct stat_view *view, const struct stat_totals *totals,
				     struct text *text)
{
	struct line_writer writer = { text,
				      view->options.form,
				      view->options.separator,
				      totals,
				      .unit_width = (int)strlen("unit"),
				      .groups_digits = view->options.groups_digits };

	vec_for_each(line, &view->layout.lines) {
		writer.unit_width = MAX(writer.unit_width, (int)strlen(line->measure.unit));
		writer.has_cgroups |= line->event->cgroup != NULL;
	}
	return writer;
}

/* `source` is the line's first, or a later one's. Returns the first of a later line. */
static size_t put_count(const struct stat_view *view, struct line_writer *writer, size_t line,
			size_t place, size_t source)
{
	const struct stat_total *total = stat_total_at(writer->totals, line, place);
	const struct figure_source *sources = view->figures.list.items;
	bool is_elsewhere = !total->counters && view->layout.place_kind != PLACE_WHOLE &&
			    view->layout.lines.items[line].event->is_supported;
	size_t end = source;

	while (end < view->figures.list.count && sources[end].line == line)
		end++;
	if (!is_elsewhere && (!view->options.hides_zeros || total->value.mean > 0))
		line_put_count(writer, line, place, end > source ? &sources[source] : NULL,
			       end - source);
	return end;
}

/* As in perf, threads and CPUs are listed for each event, and events for each set of CPUs. */
static void put_counts(const struct stat_view *view, struct line_writer *writer)
{
	size_t lines = view->layout.lines.count, places = view->layout.places.count;

	if (view->layout.place_kind > PLACE_CPU) {
		for (size_t place = 0; place < places; place++)
			for (size_t line = 0, source = 0; line < lines; line++)
				source = put_count(view, writer, line, place, source);
		return;
	}
	for (size_t line = 0, source = 0, next = 0; line < lines; line++, source = next)
		for (size_t place = 0; place < places; place++)
			next = put_count(view, writer, line, place, source);
}

/* Names a figure's column, after its event too unless that is a plain one that the unit implies. */
static const char *heading_of(const struct stat_view *view, const struct figure_source *source,
			      const char *unit, struct text *heading)
{
	const struct stat_line *line = &view->layout.lines.items[source->line];

	heading->size = 0;
	if (starts_with(unit, "of all") || strpbrk(line->name, ":/"))
		text_printf(heading, "%s ", line->name);
	text_puts(heading, unit);
	if (line->event->cgroup)
		text_printf(heading, " %s", line->event->cgroup);
	return text_string(heading);
}

/* Writes the figures of one place, or without a place their headings. Rates have no column. */
static void put_figures(const struct stat_view *view, struct line_writer *writer,
			const size_t *place)
{
	AUTO(text_free) struct text text = { 0 };

	vec_for_each(source, &view->figures.list) {
		struct derived_figure figure =
			figure_derive(source, writer->totals, place ? *place : 0);
		const char *heading = heading_of(view, source, figure.unit, &text);

		if (!figure.is_rate && place)
			line_put_lone_figure(writer, heading, figure);
		else if (!figure.is_rate)
			line_put_heading(writer, heading);
	}
	writer->text->failed |= text.failed;
	line_end(writer);
}

static void put_heading(const struct stat_view *view, struct line_writer *writer)
{
	if (view->options.shows_only_figures && writer->form != SHEET_JSON) {
		line_begin_heading(writer);
		put_figures(view, writer, NULL);
	} else if (writer->has_time && !writer->form) {
		line_begin_heading(writer);
		text_printf(writer->text, "%*s %*s events\n", COUNT_WIDTH, "counts",
			    writer->unit_width, "unit");
	}
}

static void put_body(const struct stat_view *view, struct line_writer *writer)
{
	if (!view->options.shows_only_figures) {
		put_counts(view, writer);
		return;
	}
	for (size_t place = 0; place < view->layout.places.count; place++) {
		line_begin(writer, place, 0);
		put_figures(view, writer, &place);
	}
}

static double in_seconds(double nanoseconds)
{
	return nanoseconds / NS_PER_SECOND;
}

static void put_run_times(const struct stat_view *view, struct text *text, int decimals)
{
	double mean = in_seconds(view->runs.elapsed.mean);
	int indent = FOOTER_TIME_WIDTH - decimals - 2 - (mean >= 10 ? (int)log10(mean) : 0);

	text_printf(text, "%*s# Table of individual measurements:\n", indent, "");
	vec_for_each(time, &view->run_times) {
		double run = in_seconds((double)MAX(*time, 1));

		text_printf(text, "%*.*f (%+.*f) ", FOOTER_TIME_WIDTH, decimals, run, decimals,
			    run - mean);
		/* One mark, and one more for every 5% that the run is off. */
		text_repeat(text, '#', 1 + (size_t)fmin(20 * fabs(run - mean) / run, 100));
		text_put_char(text, '\n');
	}
	text_printf(text, "\n%*s# Final result:\n", indent, "");
}

static void put_mean_time(const struct stat_view *view, struct text *text)
{
	double mean = in_seconds(view->runs.elapsed.mean);
	double error = in_seconds(running_mean_error(&view->runs.elapsed));
	/* Two more digits than the error leaves certain. */
	int decimals = error > 0 ? (int)fmin(fmax(ceil(-log10(error)), 0) + 2, 9) : 9;

	if (view->options.lists_runs)
		put_run_times(view, text, decimals);
	text_printf(text, "%*.*f +- %.*f seconds time elapsed", FOOTER_TIME_WIDTH, decimals, mean,
		    decimals, error);
	if (error > 0)
		text_printf(text, "  ( +-%6.2f%% )", 100 * error / mean);
	text_put_char(text, '\n');
}

static void put_seconds(struct text *text, uint64_t time, const char *what)
{
	text_printf(text, "%*.9f seconds %s\n", FOOTER_TIME_WIDTH, in_seconds((double)time), what);
}

static void put_footer(const struct stat_view *view, struct text *text)
{
	struct run_times times = view->runs.last_run;

	if (view->layout.lines.count)
		text_put_char(text, '\n');
	if (view->runs.elapsed.count > 1) {
		put_mean_time(view, text);
	} else {
		put_seconds(text, times.elapsed, "time elapsed");
		if (view->layout.readings->has_cpu_times) {
			text_put_char(text, '\n');
			put_seconds(text, times.user, "user");
			put_seconds(text, times.system, "sys");
			text_put_char(text, '\n');
		}
	}
	text_put_char(text, '\n');
}

/* Other programs read CSV and JSON, so only text follows the user's locale. */
static locale_t enter_locale(const struct stat_view *view)
{
	return uselocale(view->options.form ? (locale_t)0 : view->options.locale);
}

static void leave_locale(locale_t *earlier)
{
	uselocale(*earlier);
}

struct error *stat_view_show_interval(struct stat_view *view, uint64_t time)
{
	AUTO(leave_locale) locale_t earlier UNUSED = enter_locale(view);
	AUTO(text_free) struct text text = { 0 };
	struct line_writer writer = writer_for(view, &view->interval, &text);
	bool clears = view->options.clears_screen && !writer.form;
	size_t number = view->intervals_shown++;

	stat_totals_clear(&view->interval);
	TRY(stat_totals_add(&view->interval));
	writer.has_time = true;
	writer.time = time;
	if (clears)
		text_puts(&text, CLEAR_SCREEN);
	if (!number || clears || (!writer.form && number % INTERVALS_FOR_EACH_HEADING == 0))
		put_heading(view, &writer);
	put_body(view, &writer);
	return text_flush(&text, view->sink);
}

struct error *stat_view_add_run(struct stat_view *view)
{
	TRY(stat_totals_add(&view->runs));
	return view->options.lists_runs ? vec_push(&view->run_times, view->runs.last_run.elapsed)
					: NULL;
}

struct error *stat_view_sum_up(struct stat_view *view)
{
	AUTO(leave_locale) locale_t earlier UNUSED = enter_locale(view);
	AUTO(text_free) struct text text = { 0 };
	struct line_writer writer = writer_for(view, &view->runs, &text);

	writer.has_variance = view->options.is_repeated;
	if (writer.form == SHEET_CSV && view->options.labels_summary)
		writer.label = "summary";
	if (!writer.form) {
		text_printf(&text, "\n Performance counter stats for %s", view->options.title);
		if (view->runs.elapsed.count > 1)
			text_printf(&text, " (%u runs)", view->runs.elapsed.count);
		text_puts(&text, ":\n\n");
	}
	if (!writer.form || !view->intervals_shown)
		put_heading(view, &writer);
	put_body(view, &writer);
	if (!writer.form)
		put_footer(view, &text);
	stat_totals_clear(&view->runs);
	view->run_times.count = 0;
	return text_flush(&text, view->sink);
}
