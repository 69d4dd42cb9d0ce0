/* Shows an entry as it came, with its frame's line at the end and the rest on lines below. */
#include <inttypes.h>

#include "format/demangle.h"
#include "lookup/log/entry.h"
#include "lookup/log/lines.h"

#define DEEPEST_INDENT 48

struct entry_printer {
	struct text *out;
	const struct entry_style *style;
	const char *line_end;
	size_t indent;
};

void entry_put_name(struct text *out, const struct entry_style *style, const char *name)
{
	if (style->no_demangle)
		text_put_safe(out, name);
	else
		text_put_demangled(out, name, style->parameters);
}

static void put_logged(const struct entry_printer *printer, struct slice rest)
{
	while (printer->style->is_for_terminal && rest.size) {
		struct slice plain = slice_take_until(&rest, "\t\r\n\033");
		size_t kept = colour_length(rest) ?: slice_starts_with(rest, "\r\n") ? 2 : 0;

		if (!kept && rest.size && is_one_of(*rest.data, "\t\n"))
			kept = 1;
		plain.size += !kept && rest.size;
		text_put_safe_bytes(printer->out, plain.data, plain.size);
		text_put(printer->out, rest.data, kept);
		rest = slice_between(slice_end(plain) + kept, slice_end(rest));
	}
	text_put(printer->out, rest.data, rest.size);
}

static void begin_line(const struct entry_printer *printer)
{
	text_puts(printer->out, printer->line_end);
	text_repeat(printer->out, ' ', printer->indent);
}

static void put_level(const struct entry_printer *printer, const struct source_line *level,
		      const char *function, const char *preposition)
{
	if (function) {
		text_puts(printer->out, " in ");
		entry_put_name(printer->out, printer->style, function);
	}
	text_puts(printer->out, preposition);
	text_put_safe(printer->out, level->file ?: "??");
	text_put_char(printer->out, ':');
	if (level->line)
		text_put_unsigned(printer->out, level->line, 0);
	else
		text_put_char(printer->out, '?');
}

/* The log says "f.isra.0" where DWARF says "f". */
static bool log_names(const struct query *query, const char *function)
{
	struct slice name = query->name;

	return function && slice_is(slice_take_until(&name, "."), function);
}

static void put_match(const struct entry_printer *printer, const struct decoded_frame *decoded)
{
	const struct found_place *found = &decoded->match->answer.found;
	const struct source_lines *lines = &decoded->match->lines;
	const struct query *query = &decoded->frame->query;

	if (!lines->levels.count) {
		text_puts(printer->out, " in ");
		entry_put_name(printer->out, printer->style, found->symbol.name);
		text_printf(printer->out, "+%#" PRIx64,
			    found->place.offset.value - found->symbol.offset.value);
		return;
	}
	if (decoded->frame->form == FORM_FUNCTION) {
		put_level(printer, vec_last(&lines->levels), NULL, " begins at ");
		return;
	}
	vec_for_each(level, &lines->levels) {
		const char *function = level->function;

		if (level == vec_last(&lines->levels) && !query->name.size)
			function = function ?: found->symbol.name;
		if (level != lines->levels.items) {
			begin_line(printer);
			text_puts(printer->out, "inlined");
		} else if (lines->levels.count == 1 && log_names(query, function)) {
			function = NULL;
		}
		put_level(printer, level, function, " at ");
	}
}

static void put_problem(struct text *out, const char *problem, const char **last_problem)
{
	text_puts(out, " [unknown]");
	if (*last_problem && streq(*last_problem, problem))
		return;
	text_puts(out, ": ");
	text_put_safe(out, problem);
	*last_problem = problem;
}

static void put_instruction(const struct entry_printer *printer, const struct decoded_code *code,
			    const struct logged_instruction *row, size_t most_bytes)
{
	struct text *out = printer->out;
	uint64_t distance = row->position < 0 ? -(uint64_t)row->position : (uint64_t)row->position;

	begin_line(printer);
	text_puts(out, row->is_marked ? "=> " : "   ");
	text_printf(out, "%s%c0x%02" PRIx64 "  ", code->counts_from_function ? "" : ".",
		    row->position < 0 ? '-' : '+', distance);

	size_t start = out->size;

	for (size_t i = 0; i < row->bytes.size; i++)
		text_printf(out, "%02x ", row->bytes.data[i]);
	text_pad_to(out, start + 3 * most_bytes + 1);
	text_puts(out, row->text);
	if (row->patch)
		text_printf(out, "  [%s]", row->patch);
}

static void put_code(const struct entry_printer *printer, const struct decoded_entry *decoded)
{
	const struct decoded_code *code = &decoded->code;
	size_t most_bytes = 0;

	vec_for_each(row, &code->instructions)
		most_bytes = MAX(most_bytes, row->bytes.size);
	vec_for_each(row, &code->instructions)
		put_instruction(printer, code, row, most_bytes);
	if (code->problem) {
		begin_line(printer);
		text_puts(printer->out, code->problem);
	}
	if (decoded->compared_with) {
		begin_line(printer);
		text_printf(printer->out,
			    decoded->code_differs
				    ? "the code differs from %s: it is the wrong build"
			    : code->is_from_file ? "the code is taken from %s"
						 : "the code matches %s",
			    decoded->compared_with);
	}
	if (code->access) {
		begin_line(printer);
		text_printf(printer->out, "the marked instruction %s", code->access);
	}
}

void entry_put_text(struct text *out, const struct entry_style *style,
		    const struct decoded_entry *decoded, const char **last_problem)
{
	const struct log_entry *entry = decoded->entry;
	struct entry_printer printer = {
		out,
		style,
		slice_is(entry->line_end, "\r")	    ? "\r"
		: slice_find(entry->line_end, "\r") ? "\r\n"
						    : "\n",
		MIN(entry->column, DEEPEST_INDENT) + 2,
	};

	put_logged(&printer, entry->raw);
	vec_for_each(frame, &decoded->frames) {
		if (entry->frame_count > 1) {
			begin_line(&printer);
			text_put_safe_bytes(out, frame->frame->query.text.data,
					    frame->frame->query.text.size);
		}
		if (frame->match)
			put_match(&printer, frame);
		else
			put_problem(out, frame->problem, last_problem);
	}
	if (decoded->has_code)
		put_code(&printer, decoded);
	if (style->is_for_terminal && entry->line_end.size)
		text_put_char(out, '\n');
	else
		text_put(out, entry->line_end.data, entry->line_end.size);
}
