#include "lookup/query.h"

#include "lookup/log/kernel_frame.h"
#include "lookup/log/prefix.h"

/* A word of this many hex digits is no name. */
#define SURE_ADDRESS_LENGTH 8

static bool is_hex(struct slice word, uint64_t *value)
{
	return scan_hex(&word, value) && !word.size;
}

/* As in C and gdb, an offset without 0x is decimal. */
static bool is_offset(struct slice word, uint64_t *value)
{
	if (word.size > 2 && is_one_of(word.data[1], "xX"))
		return is_hex(word, value);
	return scan_decimal(&word, value) && !word.size;
}

/* Parses NAME[+OFFSET] with an optional [MODULE]. A C++ name may itself hold + and brackets. */
static struct query parse_name(struct slice line)
{
	struct query query = { .text = line, .name = line };
	const char *open = memrchr(line.data, '[', line.size);

	if (open && open > line.data && is_one_of(open[-1], " \t") && slice_end(line)[-1] == ']') {
		kernel_frame_take_module(&query, slice_between(open, slice_end(line)));
		query.name = slice_trim(slice_between(line.data, open), "", " \t");
	}

	const char *plus = memrchr(query.name.data, '+', query.name.size);
	uint64_t offset;

	if (plus && plus > line.data &&
	    is_offset(slice_trim(slice_between(plus + 1, slice_end(query.name)), " ", ""),
		      &offset)) {
		query.name = slice_trim(slice_between(line.data, plus), "", " ");
		query.offset = offset;
	}
	return query;
}

/* Takes the next word, without the marks that logs and listings put around an address. */
static bool next_word(struct slice *rest, struct slice *word)
{
	static const char separators[] = " \t,;\"'";

	*rest = slice_trim(*rest, separators, "");

	struct slice whole = slice_take_until(rest, separators);

	*word = slice_trim(whole, "[<(", ":)>]");
	return whole.size;
}

static bool is_only_addresses(struct slice line)
{
	uint64_t address;

	for (struct slice word; next_word(&line, &word);)
		if (!is_hex(word, &address))
			return false;
	return true;
}

struct error *queries_parse(struct queries *queries, struct slice line)
{
	struct query query;

	if (!is_only_addresses(line)) {
		if (kernel_frame_find(line, &query))
			call_trace_add(&queries->trace, line, &query);
		else
			query = parse_name(slice_trim(line, " \t\"'", " \t\"',;"));
		return vec_push(&queries->list, query);
	}
	for (struct slice word; next_word(&line, &word);) {
		query = (struct query){ .text = word, .is_address = true };
		is_hex(word, &query.address);
		if (word.size < SURE_ADDRESS_LENGTH && hex_digit(*word.data) > 9)
			query.name = word;
		TRY(vec_push(&queries->list, query));
	}
	return NULL;
}

static bool is_prose(struct slice line)
{
	struct query query;

	if (*line.data == '#')
		return true;
	if (is_only_addresses(line) || kernel_frame_find(line, &query))
		return false;
	if (has_log_prefix(line) || slice_starts_with(line, "PGD "))
		return true;
	/* "[ 1.5] ...", "---[ end", "RAX: 0", "Call Trace:", and "<TASK>" but not "<T as U>::f" */
	return is_one_of(*line.data, "[-\033") || slice_find(line, ": ") ||
	       slice_end(line)[-1] == ':' || (*line.data == '<' && !slice_find(line, "::"));
}

struct error *queries_parse_lines(struct queries *queries, struct slice text)
{
	struct line_scanner scanner = line_scanner_over(text.data, text.size);

	for (struct slice line; scan_line(&scanner, &line);)
		if (!is_prose(line))
			TRY(queries_parse(queries, line));
	return NULL;
}
