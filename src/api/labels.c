#include "api/labels.h"

/*
 * A key that needs anything else is refused. Branches, a parent and slices of time are a table's,
 * and the last name of a thread is known only when the recording has ended.
 */
#define NEEDS_OF_LABELS                                                             \
	(KEY_NEEDS_LINES | KEY_NEEDS_ADDRESSES | KEY_NEEDS_CPU | KEY_NEEDS_STACKS | \
	 KEY_NEEDS_TYPES | KEY_NEEDS_DATA | KEY_NEEDS_CGROUPS)

/* What the keys of the table print where they know nothing. */
#define PLACEHOLDERS NO_VALUE " unknown [unknown] (unknown) ??:0 -001"

struct api_label {
	VEC(const struct sort_key *) keys; /* a field has one for each event that has it */
	bool is_field;
	struct text scratch;
};

static struct error *provide_for(const struct sort_key *key, struct resolve_options *resolve)
{
	if (key->needs & KEY_NEEDS_TRACE)
		return error_new(ERROR_UNSUPPORTED,
				 "labels: '%s' needs the kernel's text for a tracepoint; ask for "
				 "FIELD/raw",
				 key->name);
	if (key_is_metric(key) || key->needs & ~(unsigned)NEEDS_OF_LABELS)
		return error_new(ERROR_UNSUPPORTED, "labels: only a table has the key '%s'",
				 key->name);
	if (key->needs & KEY_NEEDS_LINES)
		resolve->lines = resolve->inlines = true;
	/* A junk address must not be taken for the caller. */
	if (key->needs & KEY_NEEDS_STACKS)
		resolve->broken_chains = BROKEN_CHAINS_TRIMMED;
	return NULL;
}

/* Joins a key to the label of its name, unless that comes before `first`. */
static struct error *add_to_label(struct api_labels *labels, size_t first,
				  const struct sort_key *key)
{
	size_t i = first;

	while (i < labels->names.count && !streq(labels->names.items[i], key->name))
		i++;
	if (i == labels->names.count) {
		TRY(vec_push(&labels->names, key->name));
		TRY(vec_push(&labels->list,
			     (struct api_label){ .is_field = key != sort_key_called(key->name) }));
	}
	return vec_push(&labels->list.items[i].keys, key);
}

struct error *api_labels_init(struct api_labels *labels, const char *list,
			      const struct recording_info *info, struct session_options *options)
{
	const struct key_names names = { "labels", &labels->field_keys };

	labels->field_keys = (struct field_keys){ info, selection_spans(&options->selection) };
	/* Each name is parsed alone, so that it keeps its place even if it repeats another. */
	for (struct slice rest = slice_of(list); rest.size;) {
		struct slice cut = slice_cut(&rest, ',');
		const char *name =
			TRY_ALLOC(arena_string(&labels->field_keys.arena, cut.data, cut.size));
		size_t first = labels->list.count;
		struct key_list keys = { 0 };

		TRY(key_list_parse(&keys, name, &names));
		for (size_t i = 0; i < keys.count; i++) {
			TRY(provide_for(keys.items[i], &options->resolve));
			TRY(add_to_label(labels, first, keys.items[i]));
		}
	}
	return vec_resize(&labels->values, labels->list.count);
}

void api_labels_free(struct api_labels *labels)
{
	vec_for_each(label, &labels->list) {
		vec_free(&label->keys);
		text_free(&label->scratch);
	}
	vec_free(&labels->list);
	vec_free(&labels->names);
	vec_free(&labels->values);
	field_keys_free(&labels->field_keys);
	syscall_names_free(&labels->syscalls);
}

static const struct sort_key *key_for_event(const struct api_label *label,
					    const struct event *event)
{
	vec_for_each(key, &label->keys)
		if (!(*key)->event_name || streq((*key)->event_name, event->name))
			return *key;
	return NULL;
}

/* Returns NULL if the label is a field that the sample lacks. */
static const struct sort_key *key_for_sample(const struct api_label *label,
					     const struct resolved_sample *sample)
{
	const struct sort_key *key = key_for_event(label, sample->record->event);
	const struct span *span = sample->span;

	return !key && span && span->end_context ? key_for_event(label, span->end.event) : key;
}

/* A field or the name of a thread may be any text, even that of a placeholder. */
static bool is_known(const struct api_label *label, const struct key_query *query,
		     const struct key_value *value)
{
	bool is_own_text = value->text == label->scratch.data;

	if (label->is_field)
		return is_own_text;
	if (value->text == query->sample->thread->comm ||
	    (is_own_text && query->key->source == KEY_OF_ROW))
		return true;
	if (value->function)
		return value->function->is_named;
	return *value->text && !slice_is_among(slice_of(value->text), PLACEHOLDERS);
}

static struct error *read_label(struct api_label *label, struct key_query *query, const char **text)
{
	struct key_value value = { NO_VALUE };

	*text = NULL;
	query->key = key_for_sample(label, query->sample);
	if (!query->key)
		return NULL;
	query->scratch = &label->scratch;
	label->scratch.size = 0;
	if (query->key->read)
		TRY(query->key->read(query, &value));
	else
		value = query->key->value(query);
	if (is_known(label, query, &value))
		*text = value.text;
	return text_error(&label->scratch);
}

struct error *api_labels_read(struct api_labels *labels, struct session *session,
			      const struct worker *worker, const struct resolved_sample *sample)
{
	/* Keys that are not of a sample ask about a row, so the sample is a row by itself. */
	const struct row_context context = {
		.event = sample->event,
		.thread = sample->thread,
		.cpu = sample->sample->cpu,
		.state = sample->span ? sample->span->state : THREAD_UNSTATED,
	};
	const struct row_stack stack = { .leaf = sample->leaf };
	const struct profile_row row = { { 1, sample->period }, &context, &stack };
	struct key_query query = {
		.style = &(struct key_style){ .builds = &labels->builds },
		.sample = sample,
		.session = session,
		.worker = worker,
		.lock_text = &labels->lock_text,
		.syscalls = &labels->syscalls,
		.subject = { &row, sample->leaf, .is_leaf = true },
	};

	for (size_t i = 0; i < labels->list.count; i++)
		TRY(read_label(&labels->list.items[i], &query, &labels->values.items[i]));
	return NULL;
}
