#include "cli/flags/perf_flags.h"

static const struct perf_flag_row *const rows_by_stance[] = {
	[PERF_FLAG_MOOT] = moot_perf_flags,
	[PERF_FLAG_ALWAYS] = granted_perf_flags,
	[PERF_FLAG_NEVER] = refused_perf_flags,
};

static struct slice first_spelling(struct slice spellings)
{
	return slice_take_until(&spellings, ",[ ");
}

static void enter_row(struct perf_flag *flag)
{
	const char *spellings = flag->row->spellings;
	const char *last_word = strrchr(spellings, ' ');

	flag->type = strchr(spellings, '[')		? FLAG_ATTACHED_STRING
		     : last_word && last_word[1] != '-' ? FLAG_STRING
							: FLAG_BOOL;
	flag->takes_number = ends_with(spellings, " N") || ends_with(spellings, "[=N]");
	flag->spelling = first_spelling(slice_of(spellings));
}

bool perf_flag_next_row(const struct verb *verb, struct perf_flag *flag)
{
	do {
		flag->row = flag->row ? flag->row + 1 : rows_by_stance[flag->stance];
		if (!flag->row->verbs && flag->stance == PERF_FLAG_NEVER)
			return false;
		if (!flag->row->verbs)
			flag->row = rows_by_stance[++flag->stance];
	} while (!slice_lists(slice_of(flag->row->verbs), ',', verb->name));
	enter_row(flag);
	return true;
}

bool perf_flag_next(const struct verb *verb, struct perf_flag *flag)
{
	struct slice rest = slice_of(flag->row ? slice_end(flag->spelling) : "");

	if (!slice_skip(&rest, ", "))
		return perf_flag_next_row(verb, flag);
	flag->spelling = first_spelling(rest);
	return true;
}
