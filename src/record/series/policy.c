#include "base/clock.h"
#include "capture/number_set.h"
#include "record/series/series.h"

struct unit_letter {
	char letter;
	uint64_t factor;
};

static const struct unit_letter sizes[] = {
	{ 'B', 1 }, { 'K', KIB }, { 'M', MIB }, { 'G', GIB }, { 0 },
};

static const struct unit_letter times[] = {
	{ 's', NS_PER_SECOND },
	{ 'm', 60ULL * NS_PER_SECOND },
	{ 'h', 3600ULL * NS_PER_SECOND },
	{ 'd', 86400ULL * NS_PER_SECOND },
	{ 0 },
};

static bool parse_amount(struct slice text, const struct unit_letter *units, uint64_t *amount)
{
	uint64_t count;

	if (!slice_to_number(slice_take_while(&text, DECIMALS), &count) || !count || text.size != 1)
		return false;
	for (; units->letter; units++)
		if (*text.data == units->letter)
			return count <= INT64_MAX / units->factor &&
			       (*amount = count * units->factor);
	return false;
}

struct error *series_parse_switch(const char *text, struct series_policy *policy)
{
	policy->switches = true;
	for (struct slice rest = slice_of(text); rest.size;) {
		struct slice item = slice_cut(&rest, ',');

		if (!slice_is(item, "signal") && !parse_amount(item, sizes, &policy->switch_size) &&
		    !parse_amount(item, times, &policy->switch_time))
			return error_new(ERROR_USAGE,
					 "--switch-output takes signal, a size such as 100M, or a "
					 "time such as 30s or 5m; not '%.*s'",
					 SLICE_ARGS(item));
	}
	return NULL;
}

struct error *series_parse_size(const char *text, struct series_policy *policy)
{
	if (parse_amount(slice_of(text), sizes, &policy->most_size))
		return NULL;
	return error_new(ERROR_USAGE, "--max-size takes a number with B, K, M or G, not '%s'",
			 text);
}
