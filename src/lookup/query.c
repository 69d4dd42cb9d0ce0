#include "lookup/query.h"

#include "base/hash.h"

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

/* Takes everything before the first of `separators` off the front of `rest`. */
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

/* Takes " [ext4]" or " [ext4 BUILD-ID]", which becomes a part of the query's text. */
static void take_module(struct query *query, struct slice rest)
{
	rest = trim(rest, " \t", "");

	const char *close = find(rest, "]");

	if (close && *rest.data == '[') {
		rest = between(rest.data + 1, close);

		struct slice name = take_until(&rest, " ");
		const size_t build_id_length =
			40; /* the core kernel's id stands in the brackets alone */

		query->module = name.size == build_id_length ? (struct slice){ 0 } : name;
		query->text = between(query->text.data, close + 1);
	}
}

/* Finds NAME+0xOFFSET/0xSIZE anywhere in the line, as the kernel's %pS prints it. */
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

/* "RIP: 0010:", "pc : ", "PC is at ", "NIP [c0001234] ", "WARNING: CPU: 0 PID: 1 at a.c:36 " */
static bool labels_program_counter(struct slice before)
{
	static const char labels[] = "RIP EIP IP pc PC epc NIP ERA PSW interrupt WARNING";

	while ((before = trim(before, " \t:;[]", "")).size) {
		struct slice word = take_until(&before, " \t:;[]"), after = trim(before, " ", "");

		/* Strip what is left of dmesg's colours, as in ESC[33mRIP ESC[0m. */
		word = trim(word, "0123456789m", "\033");
		/* A syslog line may begin with any word, as the name of its host. */
		if (after.size && slice_is_among(word, labels) &&
		    (is_one_of(*after.data, ":[") || find(after, "is at") == after.data))
			return true;
	}
	return false;
}

/*
 * A call trace holds program counters too. It may repeat the one that the oops began with, and on
 * arm64 the code that an exception interrupted stands unmarked below the exception's entry.
 */
static void place_in_oops(struct queries *queries, struct slice line, struct query *query)
{
	static const char entries[] = "el1h_64_sync el1h_64_irq el1h_64_fiq el1h_64_error "
				      "el1_sync el1_irq el1_error";
	uint64_t hash = hash_add(hash_bytes(query->name.data, query->name.size), query->offset);

	if (labels_program_counter(between(line.data, query->name.data)))
		queries->program_counter = hash;
	query->is_program_counter = hash == queries->program_counter ||
				    queries->follows_exception ||
				    find(between(end_of(query->text), end_of(line)), "(P)");
	queries->follows_exception = slice_is_among(query->name, entries);
}

/* Parses NAME[+OFFSET] with an optional [MODULE]. A C++ name may itself hold + and brackets. */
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
		if (parse_oops(line, &query))
			place_in_oops(queries, line, &query);
		else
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

/* "2024-05-01T12:00:00", or the "4,1234,228363279,-;" of /dev/kmsg and netconsole */
static bool has_log_prefix(struct slice line)
{
	struct slice rest = trim(line, "0123456789", "");

	if (rest.size == line.size || !rest.size)
		return false;
	return *rest.data == '-' || (*rest.data == ',' && find(rest, ",-"));
}

bool query_line_is_prose(struct slice line)
{
	struct query query;

	if (*line.data == '#')
		return true;
	if (is_only_addresses(line) || parse_oops(line, &query))
		return false;
	if (has_log_prefix(line) || slice_starts_with(line, "PGD "))
		return true;
	/* "[ 1.5] ...", "---[ end", "RAX: 0", "Call Trace:", and "<TASK>" but not "<T as U>::f" */
	return is_one_of(*line.data, "[-\033") || find(line, ": ") || end_of(line)[-1] == ':' ||
	       (*line.data == '<' && !find(line, "::"));
}
