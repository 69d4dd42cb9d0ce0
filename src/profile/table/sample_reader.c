#include "profile/table/sample_reader.h"

#include <fnmatch.h>

#include "profile/table/span_keys.h"
#include "session/trace_text.h"

/* One worker's buffers. */
struct label_buffers {
	struct text trace;
	struct text scratch[KEY_LIST_CAPACITY];
	struct syscall_names syscalls;
};

struct sample_reader {
	struct session *session;
	const struct sample_keys *keys;
	struct lock_text lock_text;
	struct trace_text *trace;	   /* NULL unless a label needs it */
	VEC(struct label_buffers) buffers; /* by worker */
};

struct error *sample_reader_create(struct session *session, const struct sample_keys *keys,
				   struct sample_reader **created)
{
	struct sample_reader *reader = *created = TRY_ALLOC(calloc(1, sizeof(*reader)));

	reader->session = session;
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
		syscall_names_free(&buffers->syscalls);
		for (size_t i = 0; i < KEY_LIST_CAPACITY; i++)
			text_free(&buffers->scratch[i]);
	}
	vec_free(&reader->buffers);
	free(reader);
}

static struct key_query query_about(struct sample_reader *reader, const struct worker *worker,
				    const struct resolved_sample *sample)
{
	return (struct key_query){
		.style = &reader->keys->style,
		.sample = sample,
		.session = reader->session,
		.worker = worker,
		.lock_text = &reader->lock_text,
		.syscalls = &reader->buffers.items[worker->number].syscalls,
	};
}

static struct error *read_key(struct key_query *query, const struct sort_key *key,
			      struct text *scratch, struct key_value *value)
{
	query->key = key;
	query->scratch = scratch;
	scratch->size = 0;
	*value = (struct key_value){ NO_VALUE };
	TRY(key->read(query, value));
	return text_error(scratch);
}

/* "rwsem" also fits "rwsem:W". */
static bool fits(struct slice item, const struct key_value *value, struct text *pattern)
{
	uint64_t rank;

	pattern->size = 0;
	text_put(pattern, item.data, item.size);
	return fnmatch(text_string(pattern), value->text, 0) == 0 ||
	       event_name_means(text_string(pattern), value->text) ||
	       (scan_hex(&item, &rank) && rank && rank == (uint64_t)value->rank);
}

struct error *sample_reader_admits(struct sample_reader *reader, const struct worker *worker,
				   const struct resolved_sample *sample, bool *is_admitted)
{
	struct label_buffers *buffers = &reader->buffers.items[worker->number];
	struct key_query query = query_about(reader, worker, sample);
	struct key_value value;

	*is_admitted = true;
	for (size_t i = 0; i < reader->keys->condition_count && *is_admitted; i++) {
		struct key_condition condition = reader->keys->conditions[i];
		bool is_negated = *condition.values == '!', was_found = false;

		TRY(read_key(&query, sort_key_called(condition.key), buffers->scratch, &value));
		for (struct slice rest = slice_of(condition.values + is_negated);
		     rest.size && !was_found;)
			was_found = fits(slice_cut(&rest, ','), &value, &buffers->trace);
		*is_admitted = was_found != is_negated;
	}
	return text_error(&buffers->trace);
}

struct error *sample_reader_label(struct sample_reader *reader, const struct worker *worker,
				  const struct resolved_sample *sample, struct row_store *store,
				  const struct row_labels **interned)
{
	const struct sample_keys *keys = reader->keys;
	struct label_buffers *buffers = &reader->buffers.items[worker->number];
	struct key_query query = query_about(reader, worker, sample);
	struct row_label labels[KEY_LIST_CAPACITY];

	if (reader->trace && (sample->span ? sample->record->event : sample->event)->attr.type ==
				     PERF_TYPE_TRACEPOINT) {
		buffers->trace.size = 0;
		TRY(trace_text_put(reader->trace, worker, sample, &buffers->trace));
		query.trace = text_string(&buffers->trace);
		TRY(text_error(&buffers->trace));
	}
	for (size_t i = 0; i < keys->labels.count; i++) {
		struct key_value value;

		TRY(read_key(&query, keys->labels.items[i], &buffers->scratch[i], &value));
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
