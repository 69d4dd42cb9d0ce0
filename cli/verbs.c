#include "cli/verb.h"

#define WEAK __attribute__((weak))
static const struct verb missing = { "missing", "" };

extern const struct verb WEAK annotate_verb, WEAK archive_verb, WEAK buildid_cache_verb,
	WEAK buildid_list_verb, WEAK check_code_reading_verb, WEAK check_kallsyms_verb,
	WEAK diff_verb, WEAK evlist_verb, WEAK export_verb, WEAK flamegraph_verb, WEAK inject_verb,
	WEAK kvm_verb, WEAK record_verb, WEAK report_verb, WEAK resolve_verb, WEAK script_verb,
	WEAK top_verb, WEAK why_verb;

/* In the order of --help: the daily ones first. */
const struct verb *verbs[] = {
	&record_verb,
	&report_verb,
	&script_verb,
	&annotate_verb,
	&flamegraph_verb,
	&top_verb,
	&why_verb,
	&resolve_verb,
	&diff_verb,
	&export_verb,
	&archive_verb,
	&inject_verb,
	&buildid_list_verb,
	&buildid_cache_verb,
	&evlist_verb,
	&kvm_verb,
	&check_kallsyms_verb,
	&check_code_reading_verb,
	NULL,
};

__attribute__((constructor)) static void fill_missing(void)
{
	for (size_t i = 0; i + 1 < ARRAY_SIZE(verbs); i++)
		verbs[i] = verbs[i] ? verbs[i] : &missing;
}
