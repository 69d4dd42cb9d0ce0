#include "cli/flags/graph.h"

#include <limits.h>

#include "base/scan.h"

/* The words of -g. Each list is in the order of its enum. */
static const char *const modes[] = { "graph", "flat", "fractal", "folded", "none", NULL };
static const char *const orders[] = { "caller", "callee", NULL };
static const char *const keys[] = { "function", "address", "srcline", NULL };
static const char *const values[] = { "percent", "period", "count", NULL };

static bool find_word(const char *const *words, const char *abbreviation, unsigned *index)
{
	for (*index = 0; words[*index]; ++*index) {
		if (starts_with(words[*index], abbreviation))
			return true;
	}
	return false;
}

bool parse_percent(const char *text, double *percent)
{
	char *end;

	*percent = strtod(text, &end);
	return end != text && !*end && *percent >= 0 && *percent <= 100;
}

static bool parse_limit(const char *text, unsigned *limit)
{
	struct slice rest = slice_of(text);
	uint64_t number;

	if (!scan_decimal(&rest, &number) || rest.size || number > UINT_MAX)
		return false;
	*limit = (unsigned)number;
	return true;
}

struct error *graph_flag_parse(const char *text, struct graph_options *options,
			       enum flag_choice *callers_first)
{
	AUTO_FREE char *copy = TRY_ALLOC(strdup(text));
	bool has_threshold = false;
	char *rest;

	for (char *word = strtok_r(copy, ",", &rest); word; word = strtok_r(NULL, ",", &rest)) {
		unsigned index;

		if (find_word(modes, word, &index))
			options->mode = index;
		else if (find_word(orders, word, &index))
			*callers_first = index == 0 ? CHOICE_YES : CHOICE_NO;
		else if (find_word(keys, word, &index))
			options->key = index;
		else if (find_word(values, word, &index))
			options->value = index;
		else if (streq(word, "branch"))
			return error_new(ERROR_USAGE, "-g: perf's 'branch' is not supported");
		else if (!has_threshold && parse_percent(word, &options->threshold))
			has_threshold = true;
		else if (!has_threshold || !parse_limit(word, &options->print_limit))
			return error_new(
				ERROR_USAGE,
				"-g: '%s' is not a type, threshold, limit, order, key or value; "
				"try -g graph,0.5,caller",
				word);
	}
	return NULL;
}
