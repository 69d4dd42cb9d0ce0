#include "cli/verb.h"

extern const struct verb annotate_verb, archive_verb, buildid_cache_verb, buildid_list_verb,
	check_code_reading_verb, check_kallsyms_verb, decode_verb, diff_verb, evlist_verb,
	export_verb, flamegraph_verb, inject_verb, kvm_verb, record_verb, report_verb, resolve_verb,
	script_verb, top_verb, why_verb;
extern const struct verb data_convert_verb, list_verb, stat_record_verb, stat_report_verb,
	stat_verb;
extern const struct verb block_latency_verb, block_record_verb, latency_verb, lock_contention_verb,
	lock_record_verb, sched_latency_verb, sched_record_verb, sched_timehist_verb,
	trace_record_verb, trace_verb;

#define VERBS(...) ((const struct verb *const[]){ __VA_ARGS__, NULL })

const struct verb_group verb_groups[] = {
	{ "Count, record and watch", VERBS(&stat_record_verb, &stat_report_verb, &stat_verb,
					   &record_verb, &top_verb, &kvm_verb, &list_verb) },
	{ "Read a recording",
	  VERBS(&report_verb, &annotate_verb, &script_verb, &flamegraph_verb, &evlist_verb) },
	{ "Measure latency",
	  VERBS(&latency_verb, &sched_record_verb, &sched_latency_verb, &sched_timehist_verb,
		&lock_record_verb, &lock_contention_verb, &trace_record_verb, &trace_verb,
		&block_record_verb, &block_latency_verb) },
	{ "Compare and share", VERBS(&diff_verb, &export_verb, &data_convert_verb, &archive_verb) },
	{ "Look up and explain", VERBS(&resolve_verb, &decode_verb, &why_verb) },
	{ "Manage build-ids", VERBS(&buildid_list_verb, &buildid_cache_verb, &inject_verb) },
	{ "Check symbols and code", VERBS(&check_kallsyms_verb, &check_code_reading_verb) },
	{ 0 },
};
