#include "cli/tui/listing.h"

#include "base/file.h"
#include "cli/tui/pen.h"
#include "output/annotation.h"

#define KEY_HINTS "? help  Enter follow  H hottest  Tab next hot  s source  / search  q back"

enum {
	PERCENT_WIDTH = 8,
	NUMBER_WIDTH = 13,
	ARROW_WIDTH = 3,
};

struct error *listing_show(struct tui_listing *listing, struct annotation *annotation)
{
	const struct annotated_instruction *previous = NULL;

	annotation_freep(&listing->annotation);
	listing->annotation = annotation;
	listing->lines.count = listing->line_of.count = 0;
	vec_for_each(code, &annotation->instructions) {
		if (code->is_padding) {
			TRY(vec_push(&listing->line_of, listing->lines.count - 1));
			continue;
		}
		for (size_t i = 0; annotation_starts_line(code, previous) && i <= code->call_count;
		     i++)
			TRY(vec_push(&listing->lines,
				     (struct tui_listing_line){ code, true,
								i ? &code->calls[i - 1] : NULL }));
		TRY(vec_push(&listing->line_of, listing->lines.count));
		TRY(vec_push(&listing->lines, (struct tui_listing_line){ code }));
		previous = code;
	}
	listing->scroller.count = listing->lines.count;
	scroller_fit(&listing->scroller, LINES - LISTING_OTHER_ROWS);
	return NULL;
}

void listing_free(struct tui_listing *listing)
{
	annotation_freep(&listing->annotation);
	vec_free(&listing->events);
	vec_free(&listing->lines);
	vec_free(&listing->line_of);
	text_free(&listing->scratch);
}

static double share(const struct tui_listing *listing, const struct annotated_instruction *code,
		    const struct event *event)
{
	return percent_of(code->weights[event->index].period,
			  listing->annotation->totals[event->index].period);
}

double listing_heat(const struct tui_listing *listing, size_t instruction)
{
	double heat = 0;

	vec_for_each(event, &listing->events) {
		double percent = share(
			listing, &listing->annotation->instructions.items[instruction], *event);

		heat = MAX(heat, percent);
	}
	return heat;
}

static struct text *scratch(struct tui_listing *listing)
{
	listing->scratch.size = 0;
	return &listing->scratch;
}

static int value_width(const struct tui_listing *listing)
{
	return listing->value == GRAPH_PERIOD || listing->events.count > 1 ? NUMBER_WIDTH
									   : PERCENT_WIDTH;
}

static void draw_heading(struct tui_listing *listing)
{
	const struct function *function = listing->annotation->function;
	struct text *out = scratch(listing);

	text_printf(out, "%s  %s", function->name, function_object_short_name(function));
	vec_for_each(event, &listing->events) {
		uint64_t samples = listing->annotation->totals[(*event)->index].samples;

		text_printf(out, ", %llu of '%s'", (unsigned long long)samples, (*event)->name);
	}
	draw_bar(0, text_string(out), "");
}

static void draw_titles(struct tui_listing *listing)
{
	static const char *const titles[] = { "Percent", "Period", "Samples" };
	const struct annotation *annotation = listing->annotation;
	struct tui_pen pen = pen_for_row(1, STYLE_TITLE, false);

	pen.column = -listing->scroller.shift;
	vec_for_each(event, &listing->events) {
		const char *title =
			listing->events.count > 1 ? (*event)->name : titles[listing->value];
		int width = MIN(text_width(title), value_width(listing) - 1);

		pen.column += value_width(listing) - width;
		pen_put_fitted(&pen, title, width);
	}
	pen.column++;
	pen.style = STYLE_FAINT;
	pen_put_symbol(&pen, ACS_VLINE);
	text_printf(scratch(listing), " Code: %s%s", annotation->code.path ?: "the recording",
		    annotation->code.is_current ? ", as it is now" : "");
	if (annotation->lines_path && !streq(annotation->lines_path, annotation->code.path ?: ""))
		text_printf(&listing->scratch, "  Lines: %s", annotation->lines_path);
	pen_put(&pen, text_string(&listing->scratch));
}

static void draw_values(struct tui_listing *listing, struct tui_pen *pen,
			const struct tui_listing_line *line)
{
	int width = value_width(listing);

	vec_for_each(event, &listing->events) {
		struct weight weight = line->code->weights[(*event)->index];
		double percent = share(listing, line->code, *event);
		struct text *out = scratch(listing);

		if (line->is_source || !weight.samples)
			text_repeat(out, ' ', (size_t)width);
		else if (listing->value == GRAPH_PERCENT)
			put_percent(out, percent, width - 1, false);
		else
			text_put_unsigned(
				out, listing->value == GRAPH_COUNT ? weight.samples : weight.period,
				width);
		pen->style = style_of_percent(percent);
		pen_put(pen, text_string(out));
	}
	pen->column++;
	pen->style = STYLE_FAINT;
	pen_put_symbol(pen, ACS_VLINE);
}

static uint64_t shown_address(const struct tui_listing *listing,
			      const struct annotated_instruction *code)
{
	const struct annotated_instruction *first = listing->annotation->instructions.items;

	return code->instruction.address -
	       (listing->shows_addresses ? 0 : first->instruction.address);
}

static void draw_address(struct tui_listing *listing, struct tui_pen *pen,
			 const struct tui_listing_line *line)
{
	uint64_t highest = shown_address(listing, vec_last(&listing->annotation->instructions));
	int digits = (64 - __builtin_clzll(highest | 1) + 3) / 4;
	struct text *out = scratch(listing);

	if (!line->is_source) {
		text_put_hex(out, shown_address(listing, line->code), digits + 1);
		text_puts(out, line->code->is_jump_target ? ":" : "");
	}
	pen->style = line->code->is_jump_target ? STYLE_TITLE : STYLE_FAINT;
	pen_put_fitted(pen, text_string(out), digits + 3);
}

/* The arrow joins the selected jump to its target. */
static void draw_arrow(const struct tui_listing *listing, struct tui_pen *pen, size_t line)
{
	size_t from = listing->scroller.cursor;
	const struct tui_listing_line *selected = &listing->lines.items[from];
	int end = pen->column + ARROW_WIDTH;

	if (!listing->hides_arrows && !selected->is_source &&
	    selected->code->target_index != SIZE_MAX) {
		size_t to = listing->line_of.items[selected->code->target_index];
		size_t low = MIN(from, to), high = MAX(from, to);

		pen->style = STYLE_ARROW;
		if (line == low || line == high) {
			pen_put_symbol(pen, line == low ? ACS_ULCORNER : ACS_LLCORNER);
			pen_put_symbol(pen, ACS_HLINE);
			pen_put_symbol(pen, line == to ? '>' : ACS_HLINE);
		} else if (line > low && line < high) {
			pen_put_symbol(pen, ACS_VLINE);
		}
	}
	pen->column = end;
}

static chtype flow_symbol(const struct tui_listing *listing, size_t line)
{
	const struct annotated_instruction *code = listing->lines.items[line].code;

	if (code->target_index != SIZE_MAX)
		return listing->line_of.items[code->target_index] > line ? ACS_DARROW : ACS_UARROW;
	if (code->instruction.flow == FLOW_RETURN)
		return ACS_LARROW;
	return code->instruction.flow == FLOW_NEXT ? ' ' : ACS_RARROW;
}

static void draw_source(struct tui_listing *listing, struct tui_pen *pen,
			const struct annotated_instruction *code)
{
	if (code->source) {
		pen->style = STYLE_SOURCE;
		pen_put(pen, code->source + strspn(code->source, " "));
		pen->column += 2;
	}
	text_printf(scratch(listing), "%s:%u", path_base_name(code->file), code->line);
	if (code->withheld)
		text_printf(&listing->scratch, "  (not shown: %s)", code->withheld);
	pen->style = STYLE_FAINT;
	pen_put(pen, text_string(&listing->scratch));
}

static void draw_call(struct tui_listing *listing, struct tui_pen *pen,
		      const struct inlined_call *call)
{
	annotation_put_call(scratch(listing), call, false);
	pen->column += 2;
	pen->style = STYLE_FAINT;
	pen_put(pen, text_string(&listing->scratch));
	pen->column += 2;
	pen->style = STYLE_SOURCE;
	pen_put(pen, call->source ? call->source + strspn(call->source, " ") : "");
}

static void draw_line(struct tui_listing *listing, struct tui_pen *pen, size_t index)
{
	const struct tui_listing_line *line = &listing->lines.items[index];

	draw_values(listing, pen, line);
	draw_address(listing, pen, line);
	draw_arrow(listing, pen, index);
	if (line->call) {
		draw_call(listing, pen, line->call);
		return;
	}
	if (line->is_source) {
		draw_source(listing, pen, line->code);
		return;
	}
	pen->style = STYLE_ARROW;
	pen_put_symbol(pen, flow_symbol(listing, index));
	pen->column++;
	pen->style =
		style_of_percent(listing_heat(listing, listing_instruction_at(listing, index)));
	pen_put(pen, line->code->text);
	if (line->code->access_text) {
		pen->style = STYLE_SOURCE;
		pen_put(pen, "  # ");
		pen_put(pen, line->code->access_text);
	}
	if (line->code->version) {
		annotation_put_version(scratch(listing), line->code);
		pen->style = STYLE_FAINT;
		pen_put(pen, "  # ");
		pen_put(pen, text_string(&listing->scratch));
	}
	if (line->code->original) {
		text_printf(scratch(listing), "  # %s", line->code->patch ?: "patched");
		if (!line->code->is_routine)
			text_printf(&listing->scratch, "; the file has: %s", line->code->original);
		pen->style = STYLE_FAINT;
		pen_put(pen, text_string(&listing->scratch));
	}
}

void listing_draw(struct tui_view *view)
{
	struct tui_listing *listing = container_of(view, struct tui_listing, view);
	struct tui_scroller *scroller = &listing->scroller;

	erase();
	scroller_fit(scroller, LINES - LISTING_OTHER_ROWS);
	draw_heading(listing);
	draw_titles(listing);
	for (size_t i = scroller->top; i < MIN(scroller->top + scroller->height, scroller->count);
	     i++) {
		struct tui_pen pen = pen_for_row(LISTING_FIRST_ROW + (int)(i - scroller->top),
						 STYLE_PLAIN, i == scroller->cursor);

		pen.column = -scroller->shift;
		draw_line(listing, &pen, i);
	}
	draw_bar(LINES - 1, listing->message ?: KEY_HINTS, "");
}
