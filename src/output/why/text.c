#include <errno.h>
#include <inttypes.h>

#include "output/color.h"
#include "output/why/why.h"

#define INDENT "    "
#define LABEL_WIDTH 12
#define OBJECTS_PER_STACK_END 3

struct why_printer {
	struct text *text;
	const struct why_findings *findings;
	bool in_color;
};

static const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

static void put_colored(const struct why_printer *printer, const char *color, const char *string,
			int width)
{
	bool is_colored = printer->in_color && color;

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

static void put_sources(const struct why_printer *printer, const struct object *object)
{
	const struct build_id *id = &object->identity.build_id;

	if (object->identity.kind != OBJECT_JIT)
		put_line(printer, "build-id", id->size ? build_id_hex(id).text : "none recorded");
	vec_for_each(source, &object->verdicts.list)
		put_verdict(printer, source);
	vec_for_each(source, &object->verdicts.list) {
		if (has_new_remedy(&object->verdicts, source)) {
			put_label(printer, BOLD, "fix");
			text_printf(printer->text, "%s\n", source->remedy);
		}
	}
}

static void put_folded(const struct why_printer *printer, const struct folded_finding *folded)
{
	put_label(printer, NULL, "same code");
	text_printf(printer->text, "%s also stands for ", folded->function->name);
	for (size_t i = 0; i < folded->other_count; i++)
		text_printf(printer->text, "%s%s", i ? ", " : "", folded->others[i]);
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
	if (finding->object && (!note || finding->object->verdicts.list.count))
		put_sources(printer, finding->object);
	vec_for_each(folded, &finding->folded)
		put_folded(printer, folded);
}

/*
 * Steps through the objects in descending order of how many stacks ended in them for this cause.
 * Pass NULL as `previous` for the first. Returns NULL after the last.
 */
static const struct object_finding *next_culprit(const struct why_findings *findings,
						 enum stack_end end,
						 const struct object_finding *previous)
{
	const struct object_finding *next = NULL;

	vec_for_each(finding, &findings->objects) {
		uint64_t count = finding->stack_ends[end];
		bool is_later = !previous || count < previous->stack_ends[end] ||
				(count == previous->stack_ends[end] && finding > previous);

		if (is_later && count > (next ? next->stack_ends[end] : 0))
			next = finding;
	}
	return next;
}

static void put_stack_end(const struct why_printer *printer, enum stack_end end)
{
	const struct why_findings *findings = printer->findings;
	const struct object_finding *culprit = NULL;
	bool is_an_objects_fault = stack_was_cut(end) && end != STACK_COPY_RAN_OUT;

	text_printf(printer->text, "%6.2f%%  %s\n",
		    percent_of(findings->stack_ends[end], findings->unwound),
		    stack_end_words(end).phrase);
	for (int i = 0; is_an_objects_fault && i < OBJECTS_PER_STACK_END; i++) {
		if (!(culprit = next_culprit(findings, end, culprit)))
			break;
		put_label(printer, NULL, "in");
		text_printf(printer->text, "%s%s (%.2f%%)\n", finding_name(culprit),
			    object_build_tag(culprit->object),
			    percent_of(culprit->stack_ends[end], findings->unwound));
	}
	if (end != STACK_COMPLETE) {
		put_label(printer, BOLD, "fix");
		put_stack_end_fix(printer->text, findings, end);
		text_put_char(printer->text, '\n');
	}
}

struct error *why_print_text(const struct why_findings *findings, bool in_color, struct sink *sink)
{
	AUTO(text_free) struct text text = { 0 };
	struct why_printer printer = { &text, findings, in_color };

	text_put_safe(&text, findings->recording);
	text_printf(&text, ": %" PRIu64 " sample%s, %" PRIu64 " without a name (%.2f%%)\n",
		    findings->samples, plural(findings->samples), findings->unnamed,
		    percent_of(findings->unnamed, findings->samples));
	vec_for_each(finding, &findings->objects) {
		put_object(&printer, finding);
		TRY(text_flush_if_full(&text, sink));
	}
	if (findings->unwound)
		text_printf(&text, "\nOf %" PRIu64 " unwound stack%s:\n", findings->unwound,
			    plural(findings->unwound));
	for (enum stack_end end = STACK_COMPLETE; end < STACK_END_COUNT; end++) {
		if (findings->stack_ends[end])
			put_stack_end(&printer, end);
	}
	return text_flush(&text, sink);
}
