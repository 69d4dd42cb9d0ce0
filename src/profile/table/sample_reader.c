#include "profile/table/sample_reader.h"

#include "session/trace_text.h"

/* One worker's buffers. */
struct label_buffers {
	struct text trace;
	struct text scratch[KEY_LIST_CAPACITY];
};

struct sample_reader {
	const struct sample_keys *keys;
	struct trace_text *trace;	   /* NULL unless a label needs it */
	VEC(struct label_buffers) buffers; /* by worker */
};

struct error *sample_reader_create(struct session *session, const struct sample_keys *keys,
				   struct sample_reader **created)
{
	struct sample_reader *reader = *created = TRY_ALLOC(calloc(1, sizeof(*reader)));

	reader->keys = keys;
	if (key_list_needs(&keys->labels) & KEY_NEEDS_TRACE)
		TRY(trace_text_create(session, &reader->trace));
	return vec_resize(&reader->buffers, session_jobs(session));
}

void sample_reader_destroy(struct sample_reader *reader)
{
	if (!reader)
		return;
	trace_text_destroyp(&reader->trace);
	vec_for_each(buffers, &reader->buffers) {
		text_free(&buffers->trace);
		for (size_t i = 0; i < reader->keys->labels.count; i++)
			text_free(&buffers->scratch[i]);
	}
	vec_free(&reader->buffers);
	free(reader);
}

struct error *sample_reader_label(struct sample_reader *reader, const struct worker *worker,
				  const struct resolved_sample *sample, struct row_store *store,
				  const struct row_labels **interned)
{
	const struct sample_keys *keys = reader->keys;
	struct label_buffers *buffers = &reader->buffers.items[worker->number];
	struct key_query query = { .style = &keys->style, .sample = sample };
	struct row_label labels[KEY_LIST_CAPACITY];

	if (reader->trace && sample->event->attr.type == PERF_TYPE_TRACEPOINT) {
		buffers->trace.size = 0;
		TRY(trace_text_put(reader->trace, worker, sample, &buffers->trace));
		query.trace = text_string(&buffers->trace);
		TRY(text_error(&buffers->trace));
	}
	for (size_t i = 0; i < keys->labels.count; i++) {
		query.key = keys->labels.items[i];
		query.scratch = &buffers->scratch[i];
		query.scratch->size = 0;

		struct key_value value = query.key->value(&query);

		TRY(text_error(query.scratch));
		labels[i] = (struct row_label){ value.text, value.rank };
	}
	return row_store_labels(store, labels, keys->labels.count, interned);
}

void sample_reader_measure(const struct sample_reader *reader, const struct resolved_sample *sample,
			   uint64_t *sums)
{
	const struct key_list *keys = &reader->keys->measures;
	struct key_query query = { .style = &reader->keys->style, .sample = sample };
	uint64_t measures[KEY_LIST_CAPACITY];

	for (size_t i = 0; i < keys->count; i++) {
		query.key = keys->items[i];
		measures[i] = query.key->measure(&query);
	}
	measures_add(sums, measures, keys->count);
}
