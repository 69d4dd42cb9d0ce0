#include "stat/line_writer.h"

#include <inttypes.h>
#include <math.h>

enum {
	TIME_WIDTH = 16,
	COMM_WIDTH = 16,
	TID_WIDTH = 7,
	NAME_WIDTH = 32,
	FIGURE_WIDTH = 38,
};

static const struct {
	const char *key, *heading;
	int width;
} place_columns[] = {
	[PLACE_THREAD] = { "thread", "comm-pid", COMM_WIDTH + 1 + TID_WIDTH },
	[PLACE_CPU] = { "cpu", "cpu", 6 },
	[PLACE_CORE] = { "core", "core", 18 },
	[PLACE_CACHE] = { "cache", "cache", 22 },
	[PLACE_CLUSTER] = { "cluster", "cluster", 20 },
	[PLACE_DIE] = { "die", "die", 12 },
	[PLACE_SOCKET] = { "socket", "socket", 6 },
	[PLACE_NODE] = { "node", "node", 6 },
};

/* Writes what comes before a cell of CSV or JSON. Text has blanks in its cells instead. */
static struct text *begin_cell(struct line_writer *writer, const char *key)
{
	bool is_first = !writer->cells++;

	if (writer->form == SHEET_CSV && !is_first)
		text_puts(writer->text, writer->separator);
	if (writer->form == SHEET_JSON) {
		text_puts(writer->text, is_first ? "{" : ", ");
		json_put_string(writer->text, key);
		text_puts(writer->text, " : ");
	}
	return writer->text;
}

/* Writes words or digits of our own, which JSON has as a string. */
PRINTF_LIKE(3, 4)
static void put_words(struct line_writer *writer, const char *key, const char *format, ...)
{
	const char *quote = writer->form == SHEET_JSON ? "\"" : "";
	va_list arguments;

	text_puts(begin_cell(writer, key), quote);
	va_start(arguments, format);
	text_vprintf(writer->text, format, arguments);
	va_end(arguments);
	text_puts(writer->text, quote);
}

/* Writes a name that others chose. As in perf, CSV has no quotes, unless a cell would be split. */
static void put_name(struct line_writer *writer, const char *key, const char *name)
{
	struct text *text = begin_cell(writer, key);

	if (writer->form == SHEET_JSON) {
		json_put_string(text, name);
		return;
	}

	bool is_quoted = strstr(name, writer->separator) || *name == '"';

	text_puts(text, is_quoted ? "\"" : "");
	text_puts(text, is_one_of(*name, "=+-@") ? "'" : ""); /* lest it be taken for a formula */
	for (; *name; name++)
		text_repeat(text, *name, is_quoted && *name == '"' ? 2 : 1);
	text_puts(text, is_quoted ? "\"" : "");
}

static void put_time(struct line_writer *writer)
{
	uint64_t seconds = writer->time / NS_PER_SECOND, rest = writer->time % NS_PER_SECOND;

	text_printf(begin_cell(writer, "interval"), "%*" PRIu64 ".%09" PRIu64 "%s",
		    writer->form ? 0 : 6, seconds, rest, writer->form ? "" : " ");
}

static void put_thread(struct line_writer *writer, const struct stat_place *place)
{
	AUTO(text_free) struct text name = { 0 };

	if (!writer->form) {
		text_printf(writer->text, "%*s-%-*d ", COMM_WIDTH, place->name, TID_WIDTH,
			    place->id.parts[0]);
		return;
	}
	text_printf(&name, "%s-%d", place->name, place->id.parts[0]);
	put_name(writer, "thread", text_string(&name));
	writer->text->failed |= name.failed;
}

void line_begin(struct line_writer *writer, size_t index, uint32_t counters)
{
	enum place_kind kind = writer->totals->layout->place_kind;
	const struct stat_place *place = &writer->totals->layout->places.items[index];

	if (writer->has_time)
		put_time(writer);
	else if (writer->label)
		put_words(writer, NULL, "%s", writer->label);

	if (kind == PLACE_WHOLE)
		return;
	if (kind == PLACE_THREAD)
		put_thread(writer, place);
	else if (!writer->form)
		text_printf(writer->text, "%-*s ", place_columns[kind].width, place->name);
	else if (writer->form == SHEET_JSON && kind == PLACE_CPU)
		put_words(writer, "cpu", "%d", place->id.parts[0]);
	else
		put_words(writer, place_columns[kind].key, "%s", place->name);
	if (kind > PLACE_CPU)
		text_printf(begin_cell(writer, "aggregate-number"), writer->form ? "%u" : "%4u ",
			    counters ?: place->cpu_count);
}

void line_end(struct line_writer *writer)
{
	if (writer->form == SHEET_JSON)
		text_puts(writer->text, writer->cells ? "}" : "{}");
	text_put_char(writer->text, '\n');
	writer->cells = 0;
}

/* What a line says of its event. */
struct shown_count {
	const struct stat_line *line;
	const char *missing; /* why there is no value, or NULL */
	double value, variance, running, running_share;
	int decimals;
};

static struct shown_count show(const struct stat_line *line, const struct stat_total *total)
{
	double scale = line->measure.scale, mean = total->value.mean;

	return (struct shown_count){
		.line = line,
		.missing = stat_total_is_counted(total) ? NULL
			   : line->event->is_supported	? "<not counted>"
							: "<not supported>",
		.value = mean * scale,
		.variance = mean > 0 ? 100 * running_mean_error(&total->value) / mean : 0,
		.running = total->running,
		.running_share = total->running < total->enabled
					 ? 100 * total->running / total->enabled
					 : 100,
		.decimals = floor(scale) < scale ? 2 : 0,
	};
}

static void put_text_figure(struct text *text, const struct derived_figure *figure)
{
	size_t start = text->size;

	/* The decimal points line up. */
	if (figure && figure->decimals == 2)
		text_printf(text, " # %7.2f%c %s", figure->value, figure->is_percentage ? '%' : ' ',
			    figure->unit);
	else if (figure)
		text_printf(text, " # %8.3f %s", figure->value, figure->unit);
	text_pad_to(text, start + FIGURE_WIDTH);
}

static void put_figure_cells(struct line_writer *writer, const struct derived_figure *figure)
{
	if (writer->form == SHEET_JSON)
		put_words(writer, "metric-value", "%f", figure ? figure->value : 0);
	else if (figure)
		put_words(writer, NULL, "%.*f", figure->decimals, figure->value);
	else
		begin_cell(writer, NULL);
	put_words(writer, "metric-unit", "%s", figure ? figure->unit : "");
}

static void put_text_count(struct line_writer *writer, const struct shown_count *count)
{
	if (count->missing)
		text_put_padded(writer->text, count->missing, COUNT_WIDTH);
	else
		text_printf(writer->text, writer->groups_digits ? "%'*.*f" : "%*.*f", COUNT_WIDTH,
			    count->decimals, count->value);
	text_printf(writer->text, " %-*s %-*s", writer->unit_width, count->line->measure.unit,
		    NAME_WIDTH, count->line->name);
	if (writer->has_cgroups)
		text_printf(writer->text, " %-*s", CGROUP_WIDTH, count->line->event->cgroup ?: "");
}

static void put_count_cells(struct line_writer *writer, const struct shown_count *count)
{
	bool is_json = writer->form == SHEET_JSON;

	if (count->missing)
		put_words(writer, "counter-value", "%s", count->missing);
	else
		put_words(writer, "counter-value", "%.*f", is_json ? 6 : count->decimals,
			  count->value);
	put_name(writer, "unit", count->line->measure.unit);
	put_name(writer, "event", count->line->name);
	if (writer->has_cgroups)
		put_name(writer, "cgroup", count->line->event->cgroup ?: "");
	if (writer->has_variance)
		text_printf(begin_cell(writer, "variance"), "%.2f%s", count->variance,
			    is_json ? "" : "%");
	text_printf(begin_cell(writer, "event-runtime"), "%.0f", count->running);
	text_printf(begin_cell(writer, "pcnt-running"), "%.2f", count->running_share);
}

/* A further figure has a line of its own, in the same column. */
static void skip_count(struct line_writer *writer)
{
	int width = COUNT_WIDTH + 1 + writer->unit_width + 1 + NAME_WIDTH +
		    (writer->has_cgroups ? 1 + CGROUP_WIDTH : 0);

	if (!writer->form)
		text_repeat(writer->text, ' ', (size_t)width);
	if (writer->form == SHEET_CSV)
		for (int cells = 5 + writer->has_cgroups + writer->has_variance; cells; cells--)
			begin_cell(writer, NULL);
}

static void put_figure(struct line_writer *writer, const struct derived_figure *figure)
{
	if (writer->form)
		put_figure_cells(writer, figure);
	else
		put_text_figure(writer->text, figure);
}

void line_put_count(struct line_writer *writer, size_t line, size_t place,
		    const struct figure_source *sources, size_t source_count)
{
	const struct stat_total *total = stat_total_at(writer->totals, line, place);
	struct shown_count count = show(&writer->totals->layout->lines.items[line], total);
	size_t shown = 0;

	line_begin(writer, place, total->counters);
	(writer->form ? put_count_cells : put_text_count)(writer, &count);
	for (size_t i = 0; i < source_count; i++) {
		struct derived_figure figure = figure_derive(&sources[i], writer->totals, place);

		if (!figure.is_known)
			continue;
		if (shown++) {
			line_end(writer);
			line_begin(writer, place, total->counters);
			skip_count(writer);
		}
		put_figure(writer, &figure);
	}
	if (!shown)
		put_figure(writer, NULL);
	if (!writer->form && count.variance > 0)
		text_printf(writer->text, "  ( +-%6.2f%% )", count.variance);
	if (!writer->form && count.running_share < 100)
		text_printf(writer->text, "  (%.2f%%)", count.running_share);
	line_end(writer);
}

void line_put_lone_figure(struct line_writer *writer, const char *heading,
			  struct derived_figure figure)
{
	int width = MAX(FIGURE_COLUMN_WIDTH, (int)strlen(heading));

	if (!writer->form && figure.is_known)
		text_printf(writer->text, "%*.*f%s ", width - figure.is_percentage, figure.decimals,
			    figure.value, figure.is_percentage ? "%" : "");
	else if (!writer->form)
		text_repeat(writer->text, ' ', (size_t)width + 1);
	else if (figure.is_known)
		put_words(writer, heading, "%.*f", figure.decimals, figure.value);
	else if (writer->form == SHEET_CSV)
		begin_cell(writer, NULL);
}

void line_begin_heading(struct line_writer *writer)
{
	enum place_kind kind = writer->totals->layout->place_kind;

	if (writer->form) {
		if (writer->has_time || writer->label)
			put_words(writer, NULL, "time");
		if (kind != PLACE_WHOLE)
			put_words(writer, NULL, "%s", place_columns[kind].heading);
		if (kind > PLACE_CPU)
			put_words(writer, NULL, "cpus");
		return;
	}
	if (writer->has_time)
		text_printf(writer->text, "#%*s ", TIME_WIDTH - 1, "time");
	if (kind == PLACE_THREAD)
		text_printf(writer->text, "%*s-%-*s ", COMM_WIDTH, "comm", TID_WIDTH, "pid");
	else if (kind != PLACE_WHOLE)
		text_printf(writer->text, "%-*s %s", place_columns[kind].width,
			    place_columns[kind].heading, kind > PLACE_CPU ? "cpus " : "");
}

void line_put_heading(struct line_writer *writer, const char *heading)
{
	if (writer->form)
		put_name(writer, NULL, heading);
	else
		text_printf(writer->text, "%*s ", FIGURE_COLUMN_WIDTH, heading);
}
