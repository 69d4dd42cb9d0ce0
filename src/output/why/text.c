#include <errno.h>
#include <inttypes.h>

#include "output/color.h"
#include "output/why/advice.h"
#include "output/why/problems.h"
#include "output/why/why.h"

#define INDENT "    "
#define LABEL_WIDTH 12
#define OBJECTS_PER_STACK_END 3
#define FOLDED_NAMES_SHOWN 3

struct why_printer {
	struct text *text;
	const struct why_findings *findings;
	struct why_style style;
};

static const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

static void put_colored(const struct why_printer *printer, const char *color, const char *string,
			int width)
{
	bool is_colored = printer->style.in_color && color;

	text_puts(printer->text, is_colored ? color : "");
	text_put_padded(printer->text, string, width);
	text_puts(printer->text, is_colored ? PLAIN : "");
}

static void put_label(const struct why_printer *printer, const char *color, const char *label)
{
	text_puts(printer->text, INDENT);
	put_colored(printer, color, label, -LABEL_WIDTH);
}

static void put_line(const struct why_printer *printer, const char *label, const char *value)
{
	put_label(printer, NULL, label);
	text_printf(printer->text, "%s\n", value);
}

static void put_fix(const struct why_printer *printer, const char *fix)
{
	if (!fix)
		return;
	put_label(printer, BOLD, "fix");
	text_printf(printer->text, "%s\n", fix);
}

static void put_uses(const struct why_printer *printer, const struct source_verdict *source)
{
	const char *separator = "used for ";

	if (!source->used_for)
		return;
	put_label(printer, NULL, "");
	for (unsigned need = 1; need_name(need); need <<= 1) {
		if (source->used_for & need) {
			text_printf(printer->text, "%s%s", separator, need_name(need));
			separator = ", ";
		}
	}
	text_puts(printer->text, source->is_forced ? ", because of --trust-symbols\n" : "\n");
}

static bool reason_is_obvious(const struct source_verdict *source)
{
	return source->verdict == VERDICT_VERIFIED ||
	       (source->verdict == VERDICT_NOT_FOUND && streq(source->reason, strerror(ENOENT)));
}

static void put_verdict(const struct why_printer *printer, const struct source_verdict *source)
{
	static const char *const colors[] = {
		[VERDICT_REJECTED] = RED, [VERDICT_UNVERIFIED] = YELLOW, [VERDICT_VERIFIED] = GREEN
	};

	put_label(printer, colors[source->verdict], verdict_name(source->verdict));
	text_printf(printer->text, "%s %s\n", source->kind, source->path);
	if (*source->reason && !reason_is_obvious(source))
		put_line(printer, "", source->reason);
	put_uses(printer, source);
}

static void put_counts(const struct why_printer *printer, const struct object_finding *finding)
{
	struct text *text = printer->text;

	put_label(printer, NULL, "samples");
	text_printf(text, "%" PRIu64, finding->samples);
	if (finding->unnamed)
		text_printf(text, ", %" PRIu64 " without a name", finding->unnamed);
	if (finding->in_stacks != finding->samples ||
	    finding->unnamed_in_stacks != finding->unnamed)
		text_printf(text, "; in %" PRIu64 " stack%s", finding->in_stacks,
			    plural(finding->in_stacks));
	if (finding->unnamed_in_stacks != finding->unnamed)
		text_printf(text, ", %" PRIu64 " without a name", finding->unnamed_in_stacks);
	text_put_char(text, '\n');
}

static bool has_new_remedy(const struct source_verdicts *verdicts,
			   const struct source_verdict *source)
{
	for (const struct source_verdict *earlier = verdicts->list.items;
	     source->remedy && earlier < source; earlier++) {
		if (earlier->remedy && streq(earlier->remedy, source->remedy))
			return false;
	}
	return source->remedy;
}

static bool was_tried_in_vain(const struct source_verdict *source)
{
	return source->verdict != VERDICT_REJECTED && !source->used_for;
}

static void put_sources(const struct why_printer *printer, const struct object *object)
{
	const struct build_id *id = &object->identity.build_id;

	if (object->identity.kind != OBJECT_JIT)
		put_line(printer, "build-id", id->size ? build_id_hex(id).text : "none recorded");
	vec_for_each(source, &object->verdicts.list)
		if (printer->style.is_verbose || !was_tried_in_vain(source))
			put_verdict(printer, source);
	vec_for_each(source, &object->verdicts.list)
		if (has_new_remedy(&object->verdicts, source))
			put_fix(printer, source->remedy);
}

static void put_folded(const struct why_printer *printer, const struct folded_finding *folded)
{
	size_t count = folded->other_count;
	size_t shown = printer->style.is_verbose ? count : MIN(count, FOLDED_NAMES_SHOWN);

	put_label(printer, NULL, "same code");
	text_printf(printer->text, "%s also stands for ", folded->function->name);
	for (size_t i = 0; i < shown; i++)
		text_printf(printer->text, "%s%s", i ? ", " : "", folded->others[i]);
	if (shown < count)
		text_printf(printer->text, " and %zu more, which -v lists", count - shown);
	text_put_char(printer->text, '\n');
}

static void put_object(const struct why_printer *printer, const struct object_finding *finding)
{
	const char *note = finding_note(finding);

	text_printf(printer->text, "\n%6.2f%%  ",
		    percent_of(finding->samples, printer->findings->samples));
	put_colored(printer, BOLD, finding_name(finding), 0);
	text_puts(printer->text, object_build_tag(finding->object));
	text_put_char(printer->text, '\n');
	put_counts(printer, finding);
	if (note)
		put_line(printer, "note", note);
	if (!finding->object)
		put_fix(printer, finding->names.fix);
	if (finding->object && (!note || finding->object->verdicts.list.count))
		put_sources(printer, finding->object);
	vec_for_each(folded, &finding->folded)
		put_folded(printer, folded);
}

static void put_stack_end(const struct why_printer *printer, enum stack_end end)
{
	const struct why_findings *findings = printer->findings;
	const struct object_finding *culprit = NULL;
	const char *fix = NULL;

	text_printf(printer->text, "%6.2f%%  %s\n",
		    percent_of(findings->stack_ends[end], findings->stacks),
		    stack_end_words(end).phrase);
	for (int i = 0; stack_was_cut(end) && i < OBJECTS_PER_STACK_END; i++) {
		if (!(culprit = next_culprit(findings, end, culprit)))
			break;

		const char *next_fix = advise_on_stacks(findings, culprit, end).fix;

		/* A fix comes after the last of the objects that it applies to. */
		if (!streq(fix ?: "", next_fix ?: ""))
			put_fix(printer, fix);
		fix = next_fix;
		put_label(printer, NULL, "in");
		text_printf(printer->text, "%s%s (%.2f%%)\n", finding_name(culprit),
			    object_build_tag(culprit->object),
			    percent_of(culprit->stack_ends[end], findings->stacks));
	}
	put_fix(printer, fix);
}

static void put_problem(const struct why_printer *printer, const struct why_problem *problem)
{
	static const char *const symptoms[] = {
		[PROBLEM_NAMES] = "of samples lack names in",
		[PROBLEM_CALLERS] = "of stacks have unnamed callers in",
		[PROBLEM_INTERPRETED] = "of samples have only C names in",
		[PROBLEM_GAPS] = "of stacks may skip callers in",
		[PROBLEM_STACKS] = "of stacks are cut short in",
	};
	const struct object *object = problem->finding->object;
	struct text *text = printer->text;

	text_printf(text, "%6.2f%%  %s %s",
		    percent_of(problem->samples, printer->findings->samples),
		    symptoms[problem->kind],
		    object ? object->tagged_name ?: object->short_name : "[unknown]");
	if (problem->other_objects)
		text_printf(text, " and %zu more", problem->other_objects);
	text_printf(text, ": %s%s\n", problem->kind == PROBLEM_STACKS ? "they " : "",
		    problem->advice.cause);
	put_fix(printer, problem->advice.fix);
}

static void put_summary(const struct why_printer *printer)
{
	const struct why_findings *findings = printer->findings;
	size_t count = why_problems_worth_showing(findings);

	for (size_t i = 0; i < count; i++)
		put_problem(printer, &findings->problems.items[i]);
	if (!count)
		text_printf(printer->text, "Nothing is wrong with the names or the stacks%s.\n",
			    findings->problems.count ? " of over 99% of the samples" : "");
}

struct error *why_print_text(const struct why_findings *findings, struct why_style style,
			     struct sink *sink)
{
	AUTO(text_free) struct text text = { 0 };
	struct why_printer printer = { &text, findings, style };

	text_put_safe(&text, findings->recording);
	text_printf(&text, ": %" PRIu64 " sample%s, %" PRIu64 " without a name (%.2f%%)\n",
		    findings->samples, plural(findings->samples), findings->unnamed,
		    percent_of(findings->unnamed, findings->samples));
	put_summary(&printer);
	vec_for_each(finding, &findings->objects) {
		put_object(&printer, finding);
		TRY(text_flush_if_full(&text, sink));
	}
	if (findings->stacks)
		text_printf(&text, "\nOf %" PRIu64 " unwound stack%s:\n", findings->stacks,
			    plural(findings->stacks));
	for (enum stack_end end = STACK_COMPLETE; end < STACK_END_COUNT; end++) {
		if (findings->stack_ends[end])
			put_stack_end(&printer, end);
	}
	return text_flush(&text, sink);
}
