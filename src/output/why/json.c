#include "base/json.h"

#include "output/why/advice.h"
#include "output/why/problems.h"
#include "output/why/why.h"

static void put_verdict(struct json *json, const struct source_verdict *source)
{
	json_begin_object(json, NULL);
	json_string(json, "kind", source->kind);
	json_string(json, "path", source->path);
	json_string(json, "verdict", verdict_name(source->verdict));
	json_string(json, "reason", source->reason);
	json_bool(json, "forced", source->is_forced);
	json_begin_array(json, "used_for");
	for (unsigned need = 1; need_name(need); need <<= 1) {
		if (source->used_for & need)
			json_string(json, NULL, need_name(need));
	}
	json_end_array(json);
	json_string(json, "fix", source->remedy);
	json_end_object(json);
}

static void put_folded(struct json *json, const struct object_finding *finding)
{
	json_begin_array(json, "same_code");
	vec_for_each(folded, &finding->folded) {
		json_begin_object(json, NULL);
		json_string(json, "symbol", folded->function->name);
		json_begin_array(json, "others");
		for (size_t i = 0; i < folded->other_count; i++)
			json_string(json, NULL, folded->others[i]);
		json_end_array(json);
		json_end_object(json);
	}
	json_end_array(json);
}

static void put_object(struct json *json, const struct object_finding *finding)
{
	const struct object *object = finding->object;
	bool has_id = object && object->identity.build_id.size;

	json_begin_object(json, NULL);
	json_string(json, "name", finding_name(finding));
	json_string(json, "short_name",
		    object ? object->tagged_name ?: object->short_name : finding_name(finding));
	json_string(json, "build_id",
		    has_id ? build_id_hex(&object->identity.build_id).text : NULL);
	json_unsigned(json, "samples", finding->samples);
	json_unsigned(json, "unnamed", finding->unnamed);
	json_unsigned(json, "in_stacks", finding->in_stacks);
	json_unsigned(json, "unnamed_in_stacks", finding->unnamed_in_stacks);
	json_string(json, "note", finding_note(finding));
	json_begin_array(json, "sources");
	for (size_t i = 0; object && i < object->verdicts.list.count; i++)
		put_verdict(json, &object->verdicts.list.items[i]);
	json_end_array(json);
	if (finding->folded.count)
		put_folded(json, finding);
	json_begin_object(json, "stack_ends");
	for (enum stack_end end = STACK_COMPLETE; end < STACK_END_COUNT; end++) {
		if (finding->stack_ends[end])
			json_unsigned(json, stack_end_words(end).key, finding->stack_ends[end]);
	}
	json_end_object(json);
	json_end_object(json);
}

static void put_stack_end(struct json *json, const struct why_findings *findings,
			  enum stack_end end)
{
	const struct object_finding *culprit = next_culprit(findings, end, NULL);

	json_begin_object(json, stack_end_words(end).key);
	json_unsigned(json, "samples", findings->stack_ends[end]);
	json_decimal(json, "percent", percent_of(findings->stack_ends[end], findings->stacks), 2);
	json_string(json, "fix", culprit ? advise_on_stacks(findings, culprit, end).fix : NULL);
	json_end_object(json);
}

static void put_problem(struct json *json, const struct why_findings *findings,
			const struct why_problem *problem)
{
	static const char *const kinds[] = {
		[PROBLEM_NAMES] = "names",
		[PROBLEM_CALLERS] = "callers",
		[PROBLEM_INTERPRETED] = "interpreted",
		[PROBLEM_GAPS] = "gaps",
		[PROBLEM_STACKS] = "stacks",
	};

	json_begin_object(json, NULL);
	json_string(json, "kind", kinds[problem->kind]);
	json_unsigned(json, "samples", problem->samples);
	json_decimal(json, "percent", percent_of(problem->samples, findings->samples), 2);
	json_string(json, "object", finding_name(problem->finding));
	json_unsigned(json, "other_objects", problem->other_objects);
	json_string(json, "cause", problem->advice.cause);
	json_string(json, "fix", problem->advice.fix);
	json_end_object(json);
}

struct error *why_print_json(const struct why_findings *findings, struct sink *sink)
{
	AUTO(text_free) struct text text = { 0 };
	struct json json = { &text };

	json_begin_object(&json, NULL);
	json_string(&json, "recording", findings->recording);
	json_unsigned(&json, "samples", findings->samples);
	json_unsigned(&json, "unnamed", findings->unnamed);
	json_begin_array(&json, "problems");
	vec_for_each(problem, &findings->problems)
		put_problem(&json, findings, problem);
	json_end_array(&json);
	json_begin_array(&json, "objects");
	vec_for_each(finding, &findings->objects) {
		put_object(&json, finding);
		TRY(text_flush_if_full(&text, sink));
	}
	json_end_array(&json);
	json_begin_object(&json, "stack_ends");
	for (enum stack_end end = STACK_COMPLETE; end < STACK_END_COUNT; end++) {
		if (findings->stack_ends[end])
			put_stack_end(&json, findings, end);
	}
	json_end_object(&json);
	json_end_object(&json);
	text_put_char(&text, '\n');
	return text_flush(&text, sink);
}
