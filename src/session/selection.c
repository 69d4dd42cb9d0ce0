#include "session/selection.h"

#include "base/text.h"

static const char *const span_names[SPAN_KIND_COUNT] = {
	[SPAN_OFF_CPU] = "offcpu-time",	  [SPAN_WALL] = "wall-time",
	[SPAN_DELAY] = "sched-delay",	  [SPAN_RUN] = "sched-run",
	[SPAN_RUNTIME] = "sched-runtime", [SPAN_LOCK] = "lock-time",
	[SPAN_SYSCALL] = "syscall-time",  [SPAN_BLOCK] = "block-time",
	[SPAN_CALL] = "call-time",	  [SPAN_PAIR] = "span-time",
};

const char *span_kind_name(enum span_kind kind)
{
	return span_names[kind];
}

enum span_kind span_kind_called(const char *name)
{
	for (enum span_kind kind = SPAN_NONE + 1; name && kind < SPAN_KIND_COUNT; kind++)
		if (streq(name, span_names[kind]))
			return kind;
	return SPAN_NONE;
}

unsigned selection_spans(const struct event_selection *selection)
{
	enum span_kind kind = selection->pair ? SPAN_PAIR : span_kind_called(selection->event);

	return selection->spans | (kind ? SPAN_BIT(kind) : 0);
}

unsigned selection_spans_in(const struct event_selection *selection,
			    const struct recording_info *info)
{
	if (selection_spans(selection) || selection->event || selection->weight)
		return selection_spans(selection);
	return recording_off_cpu_mark(info) || recording_perfs_off_cpu(info)
		       ? selection->usual_spans
		       : 0;
}

/* On a hybrid CPU, "cycles" also means cpu_core/cycles/ and cpu_atom/cycles/. */
static bool is_chosen(const struct event_selection *selection, const struct event *event)
{
	const char *name = selection->event, *slash = strchr(event->name, '/');

	return name &&
	       (event_name_means(name, event->name) ||
		(slash && slice_is((struct slice){ slash + 1, strcspn(slash + 1, "/:") }, name)));
}

bool selection_shows(const struct event_selection *selection, const struct event *mark,
		     const struct event *event)
{
	if (event->is_derived || is_chosen(selection, event))
		return true;
	if (selection_spans(selection))
		return slice_is_among(slice_of(event->name), selection->beside ?: "");
	if (selection->event && selection->is_exclusive)
		return false;
	return !(selection->usual_spans || selection->hides_helpers) || selection->weight ||
	       !mark || event->index < mark->index;
}

struct error *selection_check(const struct event_selection *selection,
			      const struct recording_info *info)
{
	enum span_kind named = span_kind_called(selection->event);
	AUTO(text_free) struct text names = { 0 };

	if (selection->pair ? selection->event && named != SPAN_PAIR : named == SPAN_PAIR)
		return error_new(ERROR_USAGE, "the event %s is that of --span, and its only one",
				 span_names[SPAN_PAIR]);
	if (selection->is_by_cost && (selection->weight || selection_spans(selection)))
		return error_new(ERROR_USAGE, "--mem-mode goes with neither --weight-by nor spans");
	if (selection->weight && selection_spans(selection))
		return error_new(ERROR_USAGE,
				 "--weight-by is for tracepoints; a span weighs its time");
	if (!selection->event || !selection->is_exclusive || named)
		return NULL;
	vec_for_each(event, &info->events) {
		if (is_chosen(selection, *event))
			return NULL;
		text_printf(&names, "%s%s", names.size ? ", " : "", (*event)->name);
	}
	return error_new(ERROR_NOT_FOUND, "%s has no event '%s', only %s", info->path,
			 selection->event, text_string(&names));
}
