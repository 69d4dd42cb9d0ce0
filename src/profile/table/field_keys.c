#include "profile/table/field_keys.h"

#include "resolve/resolved_sample.h"

struct field_key {
	struct sort_key key;
	const struct tracepoint_format *format;
	const struct tracepoint_field *field;
};

/*
 * Finds the VALUE of the word NAME=VALUE in a tracepoint's text. If the text has two such words,
 * one of them may be part of a string, so neither is trusted.
 */
static bool find_printed_value(const char *trace, const char *name, struct slice *value)
{
	size_t matches = 0;

	for (struct slice rest = slice_of(trace), word; scan_word(&rest, &word);) {
		if (slice_is(slice_cut(&word, '='), name) && word.size) {
			*value = word;
			matches++;
		}
	}
	return matches == 1;
}

/* An unsigned long usually holds an address or flags, so perf prints it in hex. */
static void put_integer(struct text *out, const struct tracepoint_field *field, uint64_t number)
{
	if (field->is_pointer || (!field->is_signed && strstr(field->declaration, "long "))) {
		text_puts(out, "0x");
		text_put_hex(out, number, 0);
	} else if (field->is_signed) {
		text_put_signed(out, (int64_t)number, 0);
	} else {
		text_put_unsigned(out, number, 0);
	}
}

static void put_array(struct text *out, struct bytes bytes)
{
	text_puts(out, "ARRAY[");
	for (size_t i = 0; i < bytes.size; i++) {
		text_puts(out, i ? ", " : "");
		text_put_hex_digits(out, bytes.data[i], 2);
	}
	text_put_char(out, ']');
}

/* Appends a field's own value. Returns false if the payload does not hold the field. */
static bool put_field(struct text *out, const struct tracepoint_field *field, struct bytes payload,
		      int64_t *rank)
{
	struct slice string;
	struct bytes bytes;
	uint64_t number;

	switch (field->kind) {
	case TRACEPOINT_INTEGER:
		if (!tracepoint_read_integer(field, payload, &number))
			return false;
		put_integer(out, field, number);
		*rank = (int64_t)(field->is_signed ? number : number ^ 1ULL << 63);
		break;
	case TRACEPOINT_STRING:
		if (!tracepoint_read_string(field, payload, &string))
			return false;
		text_put_safe_bytes(out, string.data, string.size);
		break;
	case TRACEPOINT_ARRAY:
		if (!tracepoint_read_bytes(field, payload, &bytes))
			return false;
		put_array(out, bytes);
		break;
	}
	return true;
}

/* The kernel's own text for a field is preferred, since it names states, flags and functions. */
static struct key_value field_value(const struct key_query *query)
{
	const struct field_key *key = container_of(query->key, const struct field_key, key);
	const struct resolved_sample *sample = query->sample;
	struct key_value value = { .text = "N/A" };
	struct slice printed;

	/* The payload of a sample that was read by a group's leader is the leader's. */
	if (sample->event != sample->record->event ||
	    sample->event->attr.config != key->format->id ||
	    !streq(sample->event->name, key->key.event_name) ||
	    !put_field(query->scratch, key->field, sample->sample->raw, &value.rank))
		return value;
	if (key->key.needs & KEY_NEEDS_TRACE && query->trace &&
	    find_printed_value(query->trace, key->field->name, &printed) &&
	    !slice_is(printed, text_string(query->scratch))) {
		/* Equal texts make one entry, though their numbers differ, as addresses do by boot.
		 */
		value.rank = 0;
		query->scratch->size = 0;
		text_put(query->scratch, printed.data, printed.size);
	}
	value.text = text_string(query->scratch);
	return value;
}

/* A string is taken from the payload, since a space in it would cut its printed form short. */
static bool may_be_printed(const struct tracepoint_format *format,
			   const struct tracepoint_field *field)
{
	struct slice rest = format->print_format;
	size_t length = strlen(field->name);

	while (field->kind != TRACEPOINT_STRING && rest.size) {
		struct slice before = slice_cut(&rest, '=');

		if (rest.size && before.size >= length &&
		    memcmp(before.data + before.size - length, field->name, length) == 0)
			return true;
	}
	return false;
}

/* A field has one key, however often it is named. */
static struct error *add_key(struct field_keys *keys, const struct event *event,
			     const struct tracepoint_format *format,
			     const struct tracepoint_field *field, struct key_list *list)
{
	vec_for_each(made, &keys->made) {
		if ((*made)->field == field && streq((*made)->key.event_name, event->name))
			return key_list_add(list, &(*made)->key);
	}

	struct field_key *key = TRY_ALLOC(arena_new(&keys->arena, struct field_key));
	const char *name = TRY_ALLOC(arena_strdup(&keys->arena, field->name));

	key->format = format;
	key->field = field;
	key->key = (struct sort_key){
		.name = name,
		.title = name,
		.source = KEY_OF_SAMPLE,
		.needs = may_be_printed(format, field) ? KEY_NEEDS_TRACE : 0,
		/* perf leaves room for any value in hex. */
		.width = field->kind == TRACEPOINT_STRING ? field->size : 2U * field->size + 2,
		.event_name = TRY_ALLOC(arena_strdup(&keys->arena, event->name)),
		.value = field_value,
		.layout = KEY_ALIGNS_RIGHT | KEY_TITLE_ALIGNS_RIGHT,
	};
	TRY(vec_push(&keys->made, key));
	return key_list_add(list, &key->key);
}

/*
 * Returns the event called `part`, or else the first whose name contains it, or NULL. `rival` is
 * set if the name of another event contains it too.
 */
static const struct event *find_event(const struct recording_info *info, struct slice part,
				      const struct event **rival)
{
	const struct event *found = NULL, *other = NULL;

	vec_for_each(event, &info->events) {
		const char *name = (*event)->name;

		if (slice_is(part, name))
			return *event;
		if (!memmem(name, strlen(name), part.data, part.size))
			continue;
		if (!found)
			found = *event;
		else if (!streq(name, found->name))
			other = *event;
	}
	*rival = other;
	return found;
}

static struct error *unknown_field(const struct event *event,
				   const struct tracepoint_format *format, struct slice name,
				   const char *flag)
{
	AUTO(text_free) struct text known = { 0 };

	for (size_t i = 0; i < format->field_count; i++)
		text_printf(&known, " %s", format->fields[i].name);
	return error_new(ERROR_USAGE, "%s: %s has no field '%.*s'; its fields are:%s", flag,
			 event->name, SLICE_ARGS(name), text_string(&known));
}

static struct error *add_of_event(struct field_keys *keys, struct slice event_name,
				  struct slice name, const char *flag, struct key_list *list)
{
	const struct event *rival = NULL, *event = find_event(keys->info, event_name, &rival);

	if (!event)
		return error_new(ERROR_USAGE, "%s: %s has no event '%.*s'", flag, keys->info->path,
				 SLICE_ARGS(event_name));
	if (rival)
		return error_new(ERROR_USAGE,
				 "%s: the event '%.*s' is ambiguous: it fits %s and %s", flag,
				 SLICE_ARGS(event_name), event->name, rival->name);

	const struct tracepoint_format *format = tracepoint_format_of(&keys->formats, event);

	if (!format)
		return error_new(
			ERROR_USAGE,
			"%s: %s has no fields: it is no tracepoint, or %s lacks its format", flag,
			event->name, keys->info->path);
	if (slice_is(name, "*")) {
		for (size_t i = 0; i < format->field_count; i++) {
			if (!format->fields[i].is_common)
				TRY(add_key(keys, event, format, &format->fields[i], list));
		}
		return NULL;
	}

	const struct tracepoint_field *field = tracepoint_find_field(format, name);

	return field ? add_key(keys, event, format, field, list)
		     : unknown_field(event, format, name, flag);
}

struct error *field_keys_add(struct field_keys *keys, struct slice name, const char *flag,
			     struct key_list *list, bool *was_found)
{
	const char *dot = memrchr(name.data, '.', name.size);

	if (!keys->has_formats) {
		TRY(tracepoint_formats_parse(keys->info, &keys->formats));
		keys->has_formats = true;
	}
	*was_found = dot;
	if (dot) {
		size_t length = (size_t)(dot - name.data);

		return add_of_event(keys, (struct slice){ name.data, length },
				    (struct slice){ dot + 1, name.size - length - 1 }, flag, list);
	}
	vec_for_each(event, &keys->info->events) {
		const struct tracepoint_format *format =
			tracepoint_format_of(&keys->formats, *event);
		const struct tracepoint_field *field =
			format ? tracepoint_find_field(format, name) : NULL;

		if (field) {
			TRY(add_key(keys, *event, format, field, list));
			*was_found = true;
		}
	}
	return NULL;
}

void field_keys_free(struct field_keys *keys)
{
	tracepoint_formats_free(&keys->formats);
	vec_free(&keys->made);
	arena_free(&keys->arena);
}
