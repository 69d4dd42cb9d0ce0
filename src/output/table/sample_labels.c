#include "output/table/sample_labels.h"

static struct error *intern(struct sample_labels *labels, struct row_label wanted,
			    const struct row_label **interned)
{
	uint64_t hash = hash_add(hash_string(wanted.trace), wanted.time);
	LOCK(&labels->lock);

	table_for_each_match(*interned, &labels->interned, hash) {
		if ((*interned)->time == wanted.time && streq((*interned)->trace, wanted.trace))
			return NULL;
	}
	wanted.trace = TRY_ALLOC(arena_strdup(&labels->arena, wanted.trace));
	*interned = TRY_ALLOC(arena_copy(&labels->arena, &wanted, sizeof(wanted)));
	return table_add(&labels->interned, hash, *interned);
}

static struct error *label_sample(struct labeler *labeler, const struct worker *worker,
				  const struct resolved_sample *sample,
				  const struct row_label **label)
{
	struct sample_labels *labels = container_of(labeler, struct sample_labels, labeler);
	struct text *trace = &labels->traces.items[worker->number];
	struct row_label wanted = { .trace = "N/A" };

	if (labels->time_quantum)
		wanted.time = sample->sample->time / labels->time_quantum * labels->time_quantum;
	if (labels->tracepoints && sample->event->attr.type == PERF_TYPE_TRACEPOINT) {
		trace->size = 0;
		TRY(trace_text_put(labels->tracepoints, worker, sample, trace));
		wanted.trace = text_string(trace);
		TRY(text_error(trace));
	}
	return intern(labels, wanted, label);
}

struct error *sample_labels_init(struct sample_labels *labels, struct session *session,
				 struct label_options options)
{
	*labels = (struct sample_labels){ { label_sample }, options.time_quantum };
	TRY(vec_resize(&labels->traces, session_jobs(session)));
	return options.by_trace ? trace_text_create(session, &labels->tracepoints) : NULL;
}

void sample_labels_free(struct sample_labels *labels)
{
	trace_text_destroyp(&labels->tracepoints);
	vec_for_each(trace, &labels->traces)
		text_free(trace);
	vec_free(&labels->traces);
	table_free(&labels->interned);
	arena_free(&labels->arena);
}
