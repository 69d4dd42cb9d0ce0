#include "resolve/query/query.h"

/* A word of this many hex digits is no name. */
#define SURE_ADDRESS_LENGTH 8

static bool is_one_of(char character, const char *set)
{
	return character && strchr(set, character);
}

static struct slice between(const char *start, const char *end)
{
	return (struct slice){ start, (size_t)(end - start) };
}

static const char *end_of(struct slice slice)
{
	return slice.data + slice.size;
}

static const char *find(struct slice slice, const char *string)
{
	return memmem(slice.data, slice.size, string, strlen(string));
}

static struct slice trim(struct slice slice, const char *before, const char *after)
{
	while (slice.size && is_one_of(*slice.data, before))
		slice = between(slice.data + 1, end_of(slice));
	while (slice.size && is_one_of(end_of(slice)[-1], after))
		slice.size--;
	return slice;
}

/* Takes all up to the first of `separators` off the front of `rest`. */
static struct slice take_until(struct slice *rest, const char *separators)
{
	struct slice taken = { rest->data, 0 };

	while (taken.size < rest->size && !is_one_of(taken.data[taken.size], separators))
		taken.size++;
	*rest = between(end_of(taken), end_of(*rest));
	return taken;
}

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

/* " [ext4]", or " [ext4 BUILD-ID]". It becomes a part of the query's text. */
static void take_module(struct query *query, struct slice rest)
{
	rest = trim(rest, " \t", "");

	const char *close = find(rest, "]");

	if (close && *rest.data == '[') {
		rest = between(rest.data + 1, close);

		struct slice name = take_until(&rest, " ");
		const size_t build_id_length = 40; /* the core kernel's stands there alone */

		query->module = name.size == build_id_length ? (struct slice){ 0 } : name;
		query->text = between(query->text.data, close + 1);
	}
}

/* NAME+0xOFFSET/0xSIZE anywhere in the line, as the kernel's %pS prints it. */
static bool parse_oops(struct slice line, struct query *query)
{
	const char *plus = find(line, "+0x") ?: find(line, "+0X"), *start = plus;

	if (!plus)
		return false;
	while (start > line.data && !is_one_of(start[-1], " \t:(<>[]=\"'"))
		start--;

	struct slice rest = between(plus + 1, end_of(line));
	struct slice offset = take_until(&rest, "/"), size;

	rest = trim(rest, "/", "");
	size = take_until(&rest, " \t)>[],;\"'");
	*query = (struct query){ .text = between(start, end_of(size)),
				 .name = between(start, plus) };
	take_module(query, rest);
	return start < plus && is_hex(offset, &query->offset) && is_hex(size, &query->size);
}

/* NAME, then perhaps +OFFSET, then perhaps [MODULE]. A C++ name may hold any of these marks. */
static struct query parse_name(struct slice line)
{
	struct query query = { .text = line, .name = line };
	const char *open = memrchr(line.data, '[', line.size);

	if (open && open > line.data && is_one_of(open[-1], " \t") && end_of(line)[-1] == ']') {
		take_module(&query, between(open, end_of(line)));
		query.name = trim(between(line.data, open), "", " \t");
	}

	const char *plus = memrchr(query.name.data, '+', query.name.size);
	uint64_t offset;

	if (plus && plus > line.data &&
	    is_offset(trim(between(plus + 1, end_of(query.name)), " ", ""), &offset)) {
		query.name = trim(between(line.data, plus), "", " ");
		query.offset = offset;
	}
	return query;
}

/* Takes the next word, without the marks that logs and listings put around an address. */
static bool next_word(struct slice *rest, struct slice *word)
{
	static const char separators[] = " \t,;\"'";

	*rest = trim(*rest, separators, "");

	struct slice whole = take_until(rest, separators);

	*word = trim(whole, "[<(", ":)>]");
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
		if (!parse_oops(line, &query))
			query = parse_name(trim(line, " \t\"'", " \t\"',;"));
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

bool query_line_is_prose(struct slice line)
{
	struct query query;

	if (*line.data == '#')
		return true;
	if (is_only_addresses(line) || parse_oops(line, &query))
		return false;
	/* "[ 1.5] ...", "---[ end", "RAX: 0", "Call Trace:", and "<TASK>" but not "<T as U>::f" */
	return is_one_of(*line.data, "[-") || find(line, ": ") || end_of(line)[-1] == ':' ||
	       (*line.data == '<' && !find(line, "::"));
}
