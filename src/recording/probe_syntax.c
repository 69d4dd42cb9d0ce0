#include "recording/probe_syntax.h"

#define LOWER_CASE "abcdefghijklmnopqrstuvwxyz"
#define MODIFIERS "ukhGHIpPDeSWbR"
#define ACCESSES "rwx"

static const struct probe_prefix {
	const char *text;
	enum probe_kind kind;
	bool is_return;
} prefixes[] = {
	{ "uprobe:", PROBE_USER_CODE },	  { "uretprobe:", PROBE_USER_CODE, true },
	{ "sdt:", PROBE_MARKER },	  { "usdt:", PROBE_MARKER },
	{ "kprobe:", PROBE_KERNEL_CODE }, { "kretprobe:", PROBE_KERNEL_CODE, true },
	{ "mem:", PROBE_MEMORY },
};

/* Whether `rest` begins with a colon and a word of only these letters. */
static bool begins_letters(struct slice rest, const char *letters)
{
	return slice_skip(&rest, ":") && slice_take_while(&rest, letters).size &&
	       (!rest.size || is_one_of(*rest.data, ",}/") ||
		(*rest.data == ':' && !slice_starts_with(rest, "::")));
}

/* A slash is also in a source file's path and in a Go package's, but no NAME= follows it there. */
static bool begins_terms(struct slice rest)
{
	if (!slice_skip(&rest, "/"))
		return false;

	struct slice word = slice_take_while(&rest, LOWER_CASE DECIMALS "_-");

	return slice_starts_with(rest, word.size ? "=" : "/") ||
	       (slice_is_among(word, "inherit no-inherit overwrite no-overwrite") && rest.size &&
		is_one_of(*rest.data, ",/"));
}

static bool ends_location(struct slice rest, const struct probe_text *probe, bool is_first_colon)
{
	if (is_one_of(*rest.data, ",}") || begins_terms(rest))
		return true;
	if (probe->kind == PROBE_MEMORY)
		return is_one_of(*rest.data, "/:");
	return begins_letters(rest, MODIFIERS) && !(probe->kind == PROBE_MARKER && is_first_colon);
}

/* Skips what could pass for punctuation in a demangled name: `::`, and `<<` in operator<<. */
static bool skip_name_token(struct slice *rest)
{
	if (slice_skip(rest, "::") || slice_skip(rest, "->") || slice_skip(rest, "operator,("))
		return true;
	if (!slice_skip(rest, "operator"))
		return false;
	if (!slice_skip(rest, "->"))
		slice_take_while(rest, "<=>");
	return true;
}

static struct slice take_location(struct slice *rest, const struct probe_text *probe)
{
	const char *start = rest->data;
	bool is_first_colon = true;
	size_t depth = 0;

	while (rest->size) {
		if (skip_name_token(rest)) {
			depth += rest->data[-1] == '(';
			continue;
		}
		if (!depth && ends_location(*rest, probe, is_first_colon))
			break;
		is_first_colon &= *rest->data != ':';
		depth += is_one_of(*rest->data, "(<[{");
		depth -= depth && is_one_of(*rest->data, ")>]}");
		*rest = slice_between(rest->data + 1, slice_end(*rest));
	}
	return slice_between(start, rest->data);
}

bool probe_text_scan(struct slice text, struct probe_text *probe)
{
	const struct probe_prefix *prefix = prefixes;
	struct slice rest = text;

	while (!slice_skip(&rest, prefix->text))
		if (++prefix == prefixes + ARRAY_SIZE(prefixes))
			return false;
	*probe = (struct probe_text){ .kind = prefix->kind, .is_return = prefix->is_return };
	if (probe->kind == PROBE_USER_CODE || probe->kind == PROBE_MARKER) {
		probe->path = slice_take_until(&rest, ":");
		slice_skip(&rest, ":");
		/* `perf probe` writes a marker so. */
		if (slice_skip(&rest, "%"))
			probe->kind = PROBE_MARKER;
	}
	probe->location = take_location(&rest, probe);
	if (probe->kind == PROBE_MEMORY) {
		if (rest.size > 1 && is_one_of(rest.data[1], DECIMALS) && slice_skip(&rest, "/"))
			probe->length = slice_take_while(&rest, HEXADECIMALS "x");
		if (begins_letters(rest, ACCESSES) && slice_skip(&rest, ":"))
			probe->access = slice_take_while(&rest, ACCESSES);
	}
	probe->whole = slice_between(text.data, rest.data);
	return true;
}

bool probe_texts_pair(const struct probe_text *entry, const struct probe_text *exit)
{
	return !entry->is_return && exit->is_return && entry->kind == exit->kind &&
	       slices_equal(entry->path, exit->path) &&
	       slices_equal(entry->location, exit->location);
}
