/* Writes the classic SVG flame graph: the root at the bottom, no script, a tooltip on each box. */
#include <inttypes.h>
#include <math.h>

#include "base/clock.h"
#include "output/flamegraph/flamegraph.h"
#include "profile/flame.h"

/* These sizes are in pixels. */
enum {
	WIDTH = 1200,
	MARGIN = 10,
	HEADER_HEIGHT = 54,
	FOOTER_HEIGHT = 36,
	ROW_HEIGHT = 17,
	PADDING = 3,
};

#define CHARACTER_WIDTH 6.7
#define THINNEST_BOX 0.3
#define THINNEST_ROW 2 /* the picture ends at the last row with a box this wide */

struct svg_picture {
	struct flame_visitor visitor;
	const struct flamegraph *graph;
	struct weight total;
	uint64_t baseline;

	/* The first walk finds these. */
	VEC(size_t) wide_counts; /* by depth: the boxes that are wide enough to draw */
	size_t box_count;
	uint32_t depth;
	bool is_cut; /* by the limit on boxes */

	VEC(struct flame_box) boxes; /* those that are drawn */
	double largest_change;
	bool shows_kind[LABEL_KIND_COUNT];
	struct text text;
};

/* Writes at most `limit` characters of a printable string, and shows where it was cut. */
static void put_xml(struct text *text, const char *string, size_t limit)
{
	for (size_t count = 0; *string; string++) {
		bool starts_character = ((uint8_t)*string & 0xc0) != 0x80;

		if (starts_character && ++count == limit && string[1]) {
			text_puts(text, "\u2026");
			return;
		}
		if (strchr("<>&", *string))
			text_printf(text, "&#%d;", *string);
		else
			text_put_char(text, *string);
	}
}

static double pixels(const struct svg_picture *picture, uint64_t period)
{
	return percent_of(period, picture->total.period) * (WIDTH - 2 * MARGIN) / 100;
}

/* Returns how much a box's share differs from the baseline, in percentage points. */
static double change_of(const struct svg_picture *picture, const struct flame_box *box)
{
	return percent_of(box->total.period, picture->total.period) -
	       percent_of(box->baseline, picture->baseline);
}

static struct error *survey_box(struct flame_visitor *visitor, const struct flame_box *box)
{
	struct svg_picture *picture = container_of(visitor, struct svg_picture, visitor);
	double width = pixels(picture, box->total.period);

	picture->box_count++;
	if (width < THINNEST_BOX)
		return NULL;
	if (box->depth >= picture->wide_counts.count)
		TRY(vec_resize(&picture->wide_counts, box->depth + 1UL));
	picture->wide_counts.items[box->depth]++;
	if (width >= THINNEST_ROW)
		picture->depth = MAX(picture->depth, box->depth);
	return NULL;
}

static void limit_depth(struct svg_picture *picture)
{
	size_t count = 0;

	for (uint32_t depth = 1; depth <= picture->depth; depth++) {
		count += picture->wide_counts.items[depth];
		picture->is_cut = count > picture->graph->max_boxes;
		if (picture->is_cut)
			picture->depth = depth - 1;
	}
}

static struct error *keep_box(struct flame_visitor *visitor, const struct flame_box *box)
{
	struct svg_picture *picture = container_of(visitor, struct svg_picture, visitor);

	if (box->depth > picture->depth || pixels(picture, box->total.period) < THINNEST_BOX)
		return NULL;
	if (box->label) {
		picture->shows_kind[box->kind] = true;
		picture->largest_change =
			fmax(picture->largest_change, fabs(change_of(picture, box)));
	}
	return vec_push(&picture->boxes, *box);
}

static struct error *choose_boxes(struct svg_picture *picture)
{
	const struct flamegraph *graph = picture->graph;
	AUTO(vec_free) struct sorted_paths sorted = { 0 };

	vec_for_each(track, &graph->paths.tracks) {
		if ((*track)->event != graph->event)
			continue;
		if (graph->is_diff && (*track)->recording == 0)
			picture->baseline += (*track)->total.period;
		else
			weight_add(&picture->total, (*track)->total);
	}
	TRY(paths_sort(&graph->paths, graph->event, &sorted));
	picture->visitor.visit = survey_box;
	TRY(flame_walk(&graph->paths, &sorted, graph->is_diff, &picture->visitor));
	limit_depth(picture);
	picture->visitor.visit = keep_box;
	TRY(flame_walk(&graph->paths, &sorted, graph->is_diff, &picture->visitor));
	return sort_by_key(picture->boxes.items, picture->boxes.count, sizeof(struct flame_box));
}

static void put_fill(struct text *text, struct flame_tint tint, unsigned lightness)
{
	text_printf(text, " fill=\"hsl(%u,%u%%,%u%%)\"", tint.hue, tint.saturation, lightness);
}

static void put_box_fill(struct svg_picture *picture, const struct flame_box *box,
			 const struct stack_label *label)
{
	if (picture->graph->is_diff) {
		double change = change_of(picture, box);
		double strength = sqrt(fmin(fabs(change) / fmax(picture->largest_change, 1), 1));
		struct flame_tint tint = change > 0 ? grown_tint : shrunk_tint;

		tint.saturation = (unsigned)(tint.saturation * fmin(3 * strength, 1));
		put_fill(&picture->text, tint, (unsigned)(92 - 28 * strength));
	} else {
		put_fill(&picture->text, kind_tints[box->kind],
			 66 + (unsigned)(hash_string(label->name) % 10));
	}
}

/* The number of samples says little where each has a weight of its own. */
static void put_amount(struct text *text, const struct merged_event *event, struct weight weight)
{
	if (event->first.unit) {
		text_printf(text, "%" PRIu64 " ", weight.period);
		put_xml(text, event->first.unit, SIZE_MAX);
	} else if (event_is_of_spans(&event->first)) {
		text_printf(text, "%.3f ms", in_ms(weight.period));
	} else {
		text_printf(text, "%" PRIu64 " samples", weight.samples);
	}
}

static void put_box(struct svg_picture *picture, const struct flame_box *box)
{
	static const struct stack_label all = { "all", "", LABEL_THREAD };
	const struct stack_label *label = box->label ?: &all;
	double x = MARGIN + pixels(picture, box->left), width = pixels(picture, box->total.period);
	size_t y = HEADER_HEIGHT + (size_t)(picture->depth - box->depth) * ROW_HEIGHT;
	size_t room = (size_t)fmax((width - 2 * PADDING) / CHARACTER_WIDTH, 0);
	struct text *text = &picture->text;

	text_puts(text, "<g><title>");
	put_xml(text, label->name, SIZE_MAX);
	text_puts(text, " (");
	put_amount(text, picture->graph->event, box->total);
	text_printf(text, ", %.2f%%", percent_of(box->total.period, picture->total.period));
	if (picture->graph->is_diff)
		text_printf(text, "; %+.2f%%", change_of(picture, box));
	text_puts(text, label->object[0] ? ") in " : ")");
	put_xml(text, label->object, SIZE_MAX);
	text_printf(text, "</title><rect x=\"%.1f\" y=\"%zu\" width=\"%.1f\" height=\"%d\"", x, y,
		    width > 2 ? width - 0.5 : width, ROW_HEIGHT - 1);
	put_box_fill(picture, box, label);
	text_puts(text, "/>");
	if (room >= 3) {
		text_printf(text, "<text x=\"%.1f\" y=\"%zu\">", x + PADDING, y + 12);
		put_xml(text, label->name, room);
		text_puts(text, "</text>");
	}
	text_puts(text, "</g>\n");
}

static void put_legend_item(struct text *text, const char *name, struct flame_tint tint, size_t *x,
			    size_t y)
{
	text_printf(text, "<rect x=\"%zu\" y=\"%zu\" width=\"11\" height=\"11\"", *x, y - 10);
	put_fill(text, tint, 70);
	text_printf(text, "/><text x=\"%zu\" y=\"%zu\">%s</text>\n", *x + 15, y, name);
	*x += 30 + (size_t)((double)strlen(name) * CHARACTER_WIDTH);
}

static void put_footer(struct svg_picture *picture, size_t y)
{
	struct text *text = &picture->text;
	size_t x = MARGIN;

	if (picture->graph->is_diff) {
		put_legend_item(text, "larger share", grown_tint, &x, y);
		put_legend_item(text, "smaller share", shrunk_tint, &x, y);
	} else {
		for (enum label_kind kind = 0; kind < LABEL_KIND_COUNT; kind++)
			if (picture->shows_kind[kind])
				put_legend_item(text, label_kind_name(kind), kind_tints[kind], &x,
						y);
	}
	if (picture->boxes.count < picture->box_count)
		text_printf(text,
			    "<text x=\"%d\" y=\"%zu\" text-anchor=\"end\" fill=\"#666\">"
			    "boxes too thin %sto draw: %zu</text>\n",
			    WIDTH - MARGIN, y, picture->is_cut ? "or too deep " : "",
			    picture->box_count - picture->boxes.count);
	text_puts(text, "</svg>\n");
}

static void put_header(struct svg_picture *picture, size_t height)
{
	struct text *text = &picture->text;

	text_printf(text,
		    "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		    "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%zu\" "
		    "viewBox=\"0 0 %d %zu\" font-family=\"DejaVu Sans Mono,Menlo,monospace\" "
		    "font-size=\"11\" fill=\"#1b1b1b\">\n"
		    "<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n"
		    "<text x=\"%d\" y=\"24\" font-size=\"16\" font-weight=\"bold\">",
		    WIDTH, height, WIDTH, height, MARGIN);
	put_xml(text, picture->graph->title, SIZE_MAX);
	text_printf(text, "</text>\n<text x=\"%d\" y=\"42\" fill=\"#666\">", MARGIN);
	put_amount(text, picture->graph->event, picture->total);
	text_puts(text, " of ");
	put_xml(text, picture->graph->event->name, SIZE_MAX);
	text_puts(text, "</text>\n");
}

static void picture_free(struct svg_picture *picture)
{
	vec_free(&picture->wide_counts);
	vec_free(&picture->boxes);
	text_free(&picture->text);
}

struct error *flamegraph_write_svg(const struct flamegraph *graph, struct sink *sink)
{
	AUTO(picture_free) struct svg_picture picture = { .graph = graph };

	TRY(choose_boxes(&picture));

	size_t height = HEADER_HEIGHT + ((size_t)picture.depth + 1) * ROW_HEIGHT + FOOTER_HEIGHT;

	put_header(&picture, height);
	vec_for_each(box, &picture.boxes) {
		put_box(&picture, box);
		TRY(text_flush_if_full(&picture.text, sink));
	}
	put_footer(&picture, height - 12);
	return text_flush(&picture.text, sink);
}
