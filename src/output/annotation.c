#include "output/annotation.h"

#include "base/file.h"
#include "output/color.h"

enum {
	MAX_RAW_COLUMN_BYTES = 7 /* a longer instruction pushes its text to the right */
};

struct annotation_printer {
	struct text *text;
	const struct annotation *annotation;
	const struct annotation_style *style;
	size_t raw_width; /* the width of the --asm-raw column, in instruction bytes */
};

/* The samples of one source line. */
struct line_total {
	const struct annotated_instruction *first;
	struct weight *weights;
	double percent;
};

double annotation_percent(const struct annotation_style *style, const struct weight *weights,
			  const struct weight *whole, size_t column)
{
	size_t event = style->events[column]->index;

	if (!weights)
		return 0;
	if (style->percent_of_all)
		whole = style->profile->totals.items;
	if (style->percent_by_hits)
		return percent_of(weights[event].samples, whole[event].samples);
	return percent_of(weights[event].period, whole[event].period);
}

void annotation_put_version(struct text *text, const struct annotated_instruction *each)
{
	text_printf(text, "version %u", each->version);
	if (!each->since)
		return;
	text_puts(text, ", from ");
	text_put_seconds(text, each->since, false);
}

void annotation_put_call(struct text *text, const struct inlined_call *call, bool full_path)
{
	text_printf(text, "%s, inlined in %s at %s:%u", call->callee, call->caller,
		    full_path ? call->file : path_base_name(call->file), call->line);
}

bool annotation_starts_line(const struct annotated_instruction *row,
			    const struct annotated_instruction *previous)
{
	return row->file && (!previous || !previous->file || previous->line != row->line ||
			     previous->calls != row->calls || !streq(previous->file, row->file));
}

static double highest_percent(const struct annotation_printer *printer,
			      const struct weight *weights)
{
	double highest = 0;

	for (size_t i = 0; i < printer->style->event_count; i++) {
		double percent =
			annotation_percent(printer->style, weights, printer->annotation->totals, i);

		highest = MAX(highest, percent);
	}
	return highest;
}

static void begin_color(const struct annotation_printer *printer, const char *color)
{
	if (color && printer->style->color)
		text_puts(printer->text, color);
}

static void end_color(const struct annotation_printer *printer, const char *color)
{
	begin_color(printer, color ? PLAIN : NULL);
}

static void put_colored(const struct annotation_printer *printer, const char *color,
			const char *string)
{
	begin_color(printer, color);
	text_puts(printer->text, string);
	end_color(printer, color);
}

void annotation_put_weights(struct text *text, const struct annotation_style *style,
			    enum annotation_measure measure, const struct weight *weights,
			    const struct weight *whole)
{
	struct annotation_printer printer = { text, .style = style };
	int width = annotation_column_width(style);

	for (size_t i = 0; i < style->event_count; i++) {
		struct weight weight =
			weights ? weights[style->events[i]->index] : (struct weight){ 0 };
		double percent = annotation_percent(style, weights, whole, i);

		begin_color(&printer, heat_color(percent));
		if (measure == MEASURE_SAMPLES)
			text_put_unsigned(text, weight.samples, width);
		else if (measure == MEASURE_PERIOD)
			text_put_unsigned(text, weight.period, width);
		else if (weight.samples)
			text_printf(text, "%*.2f", width, percent);
		else
			text_put_padded(text, "0.00", width);
		end_color(&printer, heat_color(percent));
	}
}

static void put_columns(const struct annotation_printer *printer, const struct weight *weights,
			enum annotation_measure measure)
{
	annotation_put_weights(printer->text, printer->style, measure, weights,
			       printer->annotation->totals);
}

static size_t margin_width(const struct annotation_printer *printer)
{
	return (size_t)annotation_column_width(printer->style) * printer->style->event_count;
}

/* Starts a row that holds no instruction. */
static void put_margin(const struct annotation_printer *printer)
{
	text_repeat(printer->text, ' ', margin_width(printer));
	text_puts(printer->text, " : ");
}

static void put_location(const struct annotation_printer *printer,
			 const struct annotated_instruction *each)
{
	text_puts(printer->text,
		  printer->style->full_paths ? each->file : path_base_name(each->file));
	text_put_char(printer->text, ':');
	text_put_unsigned(printer->text, each->line, 0);
}

/* The summary of the hottest source lines */

static int compare_lines(const struct annotated_instruction *a,
			 const struct annotated_instruction *b)
{
	return a->line != b->line ? COMPARE(a->line, b->line) : strcmp(a->file, b->file);
}

static int by_line(const void *left, const void *right)
{
	const struct line_total *a = left, *b = right;

	return compare_lines(a->first, b->first);
}

static int hottest_first(const void *left, const void *right)
{
	const struct line_total *a = left, *b = right;

	return a->percent != b->percent ? COMPARE(b->percent, a->percent) : by_line(a, b);
}

struct line_totals {
	VEC(struct line_total) list;
	struct arena arena;
};

static void line_totals_free(struct line_totals *totals)
{
	vec_free(&totals->list);
	arena_free(&totals->arena);
}

static struct error *sum_lines(const struct annotation_printer *printer, struct line_totals *totals)
{
	const struct annotation *annotation = printer->annotation;
	struct line_total *sum = NULL;

	vec_for_each(each, &annotation->instructions)
		if (each->file && highest_percent(printer, each->weights) > 0)
			TRY(vec_push(&totals->list, (struct line_total){ each }));
	vec_sort(&totals->list, by_line);

	/* The first entry of each line collects the weights of the rest, which stay at 0%. */
	vec_for_each(total, &totals->list) {
		if (!sum || by_line(sum, total) != 0) {
			sum = total;
			sum->weights = TRY_ALLOC(arena_array(
				&totals->arena, annotation->event_count, sizeof(struct weight)));
		}
		for (size_t i = 0; i < annotation->event_count; i++)
			weight_add(&sum->weights[i], total->first->weights[i]);
		sum->percent = highest_percent(printer, sum->weights);
	}
	vec_sort(&totals->list, hottest_first);
	return NULL;
}

static struct error *put_summary(const struct annotation_printer *printer)
{
	AUTO(line_totals_free) struct line_totals totals = { 0 };
	struct text *text = printer->text;

	TRY(sum_lines(printer, &totals));
	text_printf(text, "Sorted summary for file %s\n",
		    function_object_name(printer->annotation->function));
	text_puts(text, "----------------------------------------------\n\n");
	vec_for_each(total, &totals.list) {
		if (heat_of(total->percent) == HEAT_COLD)
			break;
		put_columns(printer, total->weights, MEASURE_PERCENT);
		text_put_char(text, ' ');
		put_location(printer, total->first);
		text_put_char(text, '\n');
	}
	if (!totals.list.count)
		text_puts(text, " No sampled instruction has a source line.\n");
	text_put_char(text, '\n');
	return NULL;
}

/* The heading of a listing */

static void put_title(const struct annotation_printer *printer)
{
	const struct annotation_style *style = printer->style;
	struct text *text = printer->text;
	size_t start = text->size;
	uint64_t samples = 0;

	text_put_char(text, ' ');
	text_put_padded(text, annotation_measure_name(style), -(int)margin_width(printer));
	text_printf(text, "|\tSource code & Disassembly of %s for ",
		    function_object_short_name(printer->annotation->function));
	for (size_t i = 0; i < style->event_count; i++) {
		text_printf(text, "%s%s", i ? ", " : "", style->events[i]->name);
		samples += printer->annotation->totals[style->events[i]->index].samples;
	}
	text_puts(text, " (");
	text_put_unsigned(text, samples, 0);
	text_printf(text, " samples, percent: %s %s)\n", style->percent_of_all ? "global" : "local",
		    style->percent_by_hits ? "hits" : "period");
	text_repeat(text, '-', text->size - start + 4);
	text_put_char(text, '\n');
}

/* Says how many routine patches of each kind go unmarked. The kinds' names are constants. */
static void put_routine_patches(const struct annotation_printer *printer)
{
	struct {
		const char *kind;
		size_t count;
	} kinds[4] = { 0 };

	vec_for_each(each, &printer->annotation->instructions) {
		size_t i = 0;

		while (i + 1 < ARRAY_SIZE(kinds) && kinds[i].kind && kinds[i].kind != each->patch)
			i++;
		if (each->is_routine) {
			kinds[i].kind = each->patch;
			kinds[i].count++;
		}
	}
	if (!kinds[0].count)
		return;
	put_margin(printer);
	text_puts(printer->text, "Routine patches, which -v marks");
	for (size_t i = 0; i < ARRAY_SIZE(kinds) && kinds[i].count; i++)
		text_printf(printer->text, "%s%zu %s", i ? ", " : ": ", kinds[i].count,
			    kinds[i].kind);
	text_put_char(printer->text, '\n');
}

static void put_sources(const struct annotation_printer *printer)
{
	const struct annotation *annotation = printer->annotation;
	const struct code_read *code = &annotation->code;
	struct text *text = printer->text;

	put_margin(printer);
	text_printf(text, "Bytes from %s", code->path ?: "the recording");
	if (code->section) {
		text_puts(text, ", section ");
		text_put_safe(text, code->section);
	}
	text_puts(text,
		  code->is_current ? " (the code as it is now, not as it was recorded)\n" : "\n");
	if (annotation->lines_path) {
		put_margin(printer);
		text_printf(text, "Lines from %s\n", annotation->lines_path);
	}
	vec_for_each(withheld, &annotation->withheld_files) {
		put_margin(printer);
		text_printf(text, "The text of %s is not shown: %s\n", withheld->path,
			    withheld->reason);
	}
	if (annotation->original_path) {
		put_margin(printer);
		text_printf(text, "Compared with %s\n", annotation->original_path);
	}
	if (!printer->style->marks_routine)
		put_routine_patches(printer);
}

static void put_heading(const struct annotation_printer *printer)
{
	const struct annotation *annotation = printer->annotation;
	struct text *text = printer->text;

	put_title(printer);
	put_sources(printer);
	text_repeat(text, ' ', margin_width(printer));
	text_puts(text, " :\n");
	put_margin(printer);
	text_put_hex_digits(text, annotation->instructions.items[0].instruction.address, 16);
	text_puts(text, " <");
	put_colored(printer, BOLD, annotation->function->name);
	text_puts(text, ">:\n");
}

/* The rows of a listing */

static void put_source_row(const struct annotation_printer *printer,
			   const struct annotated_instruction *each)
{
	put_margin(printer);
	begin_color(printer, BLUE);
	put_location(printer, each);
	end_color(printer, BLUE);
	if (each->source && *each->source) {
		text_puts(printer->text, "  ");
		text_puts(printer->text, each->source);
	}
	text_put_char(printer->text, '\n');
	for (size_t i = 0; i < each->call_count; i++) {
		const char *source = each->calls[i].source;

		put_margin(printer);
		begin_color(printer, BLUE);
		text_puts(printer->text, "  ");
		annotation_put_call(printer->text, &each->calls[i], printer->style->full_paths);
		end_color(printer, BLUE);
		if (source && *source)
			text_printf(printer->text, "  %s", source + strspn(source, " "));
		text_put_char(printer->text, '\n');
	}
}

/* Labels a jump target as the jumps name it: "jne 401136 <main+0x1c>" leads to "+0x1c:". */
static void put_label_row(const struct annotation_printer *printer,
			  const struct annotated_instruction *each)
{
	uint64_t start = printer->annotation->instructions.items[0].instruction.address;

	put_margin(printer);
	begin_color(printer, BOLD);
	text_puts(printer->text, "+0x");
	text_put_hex(printer->text, each->instruction.address - start, 0);
	text_put_char(printer->text, ':');
	end_color(printer, BOLD);
	text_put_char(printer->text, '\n');
}

static void put_raw_bytes(const struct annotation_printer *printer,
			  const struct instruction *instruction)
{
	for (size_t i = 0; i < instruction->size; i++) {
		text_put_hex_digits(printer->text, instruction->bytes[i], 2);
		text_put_char(printer->text, ' ');
	}
	if (instruction->size < printer->raw_width)
		text_repeat(printer->text, ' ', 3 * (printer->raw_width - instruction->size));
	text_put_char(printer->text, ' ');
}

static void put_instruction_row(const struct annotation_printer *printer,
				const struct annotated_instruction *each)
{
	const struct annotation_style *style = printer->style;
	const char *heat = heat_color(highest_percent(printer, each->weights));
	struct text *text = printer->text;

	put_columns(printer, each->weights, style->measure);
	text_puts(text, " :   ");
	begin_color(printer, MAGENTA);
	text_put_hex(text, each->instruction.address, 0);
	end_color(printer, MAGENTA);
	text_puts(text, ":  ");
	if (style->raw_bytes)
		put_raw_bytes(printer, &each->instruction);
	put_colored(printer, heat, each->text);
	if (each->access_text) {
		text_puts(text, "  # ");
		put_colored(printer, BLUE, each->access_text);
	}
	if (style->line_summary && heat && each->file) {
		text_puts(text, " // ");
		put_location(printer, each);
	}
	if (each->version) {
		begin_color(printer, YELLOW);
		text_puts(text, "  [");
		annotation_put_version(text, each);
		text_put_char(text, ']');
		end_color(printer, YELLOW);
	}
	if (each->original && (!each->is_routine || style->marks_routine)) {
		begin_color(printer, YELLOW);
		text_printf(text, "  [patched; the file has: %s] [%s]", each->original,
			    each->patch ?: "unknown kind");
		end_color(printer, YELLOW);
	}
	text_put_char(text, '\n');
}

struct error *annotation_put_text(struct text *text, const struct annotation *annotation,
				  const struct annotation_style *style)
{
	struct annotation_printer printer = {
		.text = text,
		.annotation = annotation,
		.style = style,
	};
	const struct annotated_instruction *last_with_line = NULL;

	vec_for_each(each, &annotation->instructions)
		if (each->instruction.size <= MAX_RAW_COLUMN_BYTES)
			printer.raw_width = MAX(printer.raw_width, each->instruction.size);
	if (style->line_summary)
		TRY(put_summary(&printer));
	put_heading(&printer);
	vec_for_each(each, &annotation->instructions) {
		if (each->is_padding)
			continue;
		if (each->is_jump_target)
			put_label_row(&printer, each);
		if (style->source_rows && each->file) {
			if (annotation_starts_line(each, last_with_line))
				put_source_row(&printer, each);
			last_with_line = each;
		}
		put_instruction_row(&printer, each);
	}
	text_put_char(text, '\n');
	return text_error(text);
}
