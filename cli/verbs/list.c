#include "cli/verb.h"

extern const struct verb annotate_verb, archive_verb, buildid_cache_verb, buildid_list_verb,
	check_code_reading_verb, check_kallsyms_verb, diff_verb, evlist_verb, export_verb,
	flamegraph_verb, inject_verb, kvm_verb, record_verb, report_verb, resolve_verb, script_verb,
	top_verb, why_verb;

/* In the order of --help: the daily ones first. */
const struct verb *const verbs[] = {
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
