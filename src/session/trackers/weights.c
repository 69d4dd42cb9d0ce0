/* --weight-by: a tracepoint's sample weighs the value of a field, and other samples are dropped. */
#include <inttypes.h>

#include "session/session.h"
#include "session/trackers/tracker.h"

struct weight_tracker {
	struct tracker tracker;
	struct tracepoint_formats formats;
	VEC(const struct tracepoint_field *) fields; /* by event index; NULL where there is none */
	const char *name;
	uint64_t total, negative;
};

static struct weight_tracker *weights_of(const struct tracker *tracker)
{
	return container_of(tracker, struct weight_tracker, tracker);
}

/* The name is FIELD, or EVENT.FIELD with any part of the event's name. */
static const struct tracepoint_field *field_of(const struct weight_tracker *weights,
					       const struct event *event)
{
	const char *name = weights->name, *dot = strrchr(name, '.');

	if (dot && !memmem(event->name, strlen(event->name), name, (size_t)(dot - name)))
		return NULL;
	return tracepoint_field_of(&weights->formats, event, dot ? dot + 1 : name);
}

static struct error *start_weights(struct tracker *tracker, const struct session_options *options,
				   bool *applies)
{
	struct weight_tracker *weights = weights_of(tracker);
	bool was_found = false;

	weights->name = options->selection.weight;
	*applies = weights->name;
	if (!*applies)
		return NULL;
	TRY(tracepoint_formats_parse(tracker->info, &weights->formats));
	vec_for_each(event, &tracker->info->events) {
		const struct tracepoint_field *field = field_of(weights, *event);

		if (field && field->kind != TRACEPOINT_INTEGER)
			return error_new(ERROR_USAGE,
					 "--weight-by: the field %s of %s is no number",
					 field->name, (*event)->name);
		if (field)
			(*event)->unit =
				TRY_ALLOC(arena_strdup(&tracker->info->arena, field->name));
		was_found |= field != NULL;
		TRY(vec_push(&weights->fields, field));
	}
	return was_found ? NULL
			 : tracepoint_missing_field(tracker->info, &weights->formats, "--weight-by",
						    slice_of(weights->name));
}

static void free_weights(struct tracker *tracker)
{
	tracepoint_formats_free(&weights_of(tracker)->formats);
	vec_free(&weights_of(tracker)->fields);
}

static bool wants_all(UNUSED const struct tracker *tracker, UNUSED const struct event *event)
{
	return true;
}

static struct error *weigh(struct tracker *tracker, const struct tracked_record *record,
			   const struct sample *sample, bool *is_replaced)
{
	struct weight_tracker *weights = weights_of(tracker);
	const struct event *event = record->record.event;
	const struct tracepoint_field *field =
		event->index < weights->fields.count ? weights->fields.items[event->index] : NULL;
	uint64_t value;

	*is_replaced = true;
	if (!field || !tracepoint_read_integer(field, sample->raw, &value))
		return NULL;
	if (field->is_signed && (int64_t)value < 0) {
		weights->negative++;
		value = 0;
	}
	/* One sample may stand for many hits. The period of a lone hit is not always 1, though. */
	if (__builtin_mul_overflow(value, event_has_every_hit(event) ? 1 : sample->period,
				   &value) ||
	    __builtin_add_overflow(weights->total, value, &weights->total))
		return error_new(ERROR_LIMIT, "%s: the values of %s add up to more than 64 bits",
				 tracker->info->path, field->name);
	return tracker_emit(tracker, record, event, value);
}

static void warn_of_negatives(const struct tracker *tracker, const struct notifier *notifier)
{
	const struct weight_tracker *weights = weights_of(tracker);

	if (weights->negative)
		notify(notifier, NOTICE_NOTE, "%s: %" PRIu64 " samples with a negative %s weigh 0",
		       tracker->info->path, weights->negative, weights->name);
}

const struct tracker_type weight_tracker = {
	.size = sizeof(struct weight_tracker),
	.start = start_weights,
	.free = free_weights,
	.wants_event = wants_all,
	.take_sample = weigh,
	.warn = warn_of_negatives,
};
