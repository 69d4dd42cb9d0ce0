#include "profile/table/field_keys.h"

#include <ctype.h>

#include "session/session.h"

struct field_key {
	struct sort_key key;
	const struct tracepoint_formats *formats;
	const char *source; /* the name of the event that has the field; NULL for any */
	bool is_raw, has_symbols;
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
static bool may_be_address(const struct tracepoint_field *field)
{
	return field->kind == TRACEPOINT_INTEGER &&
	       (field->is_pointer || (!field->is_signed && strstr(field->declaration, "long ")));
}

static void put_integer(struct text *out, const struct tracepoint_field *field, uint64_t number)
{
	if (may_be_address(field)) {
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

struct error *field_put_symbol(struct session *session, const struct resolved_sample *sample,
			       const struct tracepoint_field *field, struct bytes payload,
			       struct text *out)
{
	/* Of addresses in user space, only those of a probe's code are sure to be addresses. */
	enum cpu_mode mode = starts_with(field->name, "__probe_") ? sample->mode : MODE_KERNEL;
	uint64_t address;

	if (!may_be_address(field) || !tracepoint_read_integer(field, payload, &address))
		return NULL;
	return session_put_symbol(session, sample, mode, RUNTIME_ADDR(address), out);
}

static const struct tracepoint_field *field_in(const struct field_key *key,
					       const struct event *event)
{
	return event->attr.type == PERF_TYPE_TRACEPOINT &&
			       (!key->source || streq(event->name, key->source))
		       ? tracepoint_field_of(key->formats, event, key->key.name)
		       : NULL;
}

static bool is_number(struct slice word)
{
	size_t length = 0;

	while (length < word.size &&
	       (isxdigit((uint8_t)word.data[length]) || word.data[length] == 'x'))
		length++;
	return length == word.size;
}

/* Equal texts make one entry, though their numbers differ, as addresses do by boot. */
static void replace_value(const struct key_query *query, struct slice text, struct key_value *value)
{
	if (!text.size || slice_is(text, text_string(query->scratch)))
		return;
	query->scratch->size = 0;
	text_put(query->scratch, text.data, text.size);
	value->rank = 0;
}

/*
 * The kernel's own text for a field is preferred, since it names states, flags and functions. A
 * span has the fields of its begin, and then those of its end.
 */
static struct error *read_field(const struct key_query *query, struct key_value *value)
{
	const struct field_key *key = container_of(query->key, const struct field_key, key);
	const struct resolved_sample *sample = query->sample;
	const struct tracepoint_field *field = field_in(key, sample->record->event);
	struct bytes payload = resolved_payload(sample);
	AUTO(text_free) struct text symbol = { 0 };
	struct slice printed = { 0 };

	if (field && query->trace && key->key.needs & KEY_NEEDS_TRACE &&
	    !find_printed_value(query->trace, field->name, &printed))
		printed.size = 0;
	if (!field && sample->span && sample->span->end_context) {
		field = field_in(key, sample->span->end.event);
		payload = record_payload(&sample->span->end);
	}
	if (!field || !put_field(query->scratch, field, payload, &value->rank))
		return NULL;
	if (key->has_symbols && is_number(printed))
		TRY(field_put_symbol(query->session, sample, field, payload, &symbol));
	replace_value(query, symbol.size ? (struct slice){ symbol.data, symbol.size } : printed,
		      value);
	value->text = text_string(query->scratch);
	return text_error(&symbol);
}

/* Returns what follows NAME= in a print format, or an empty slice. */
static struct slice conversion_of(const struct tracepoint_format *format,
				  const struct tracepoint_field *field)
{
	struct slice rest = format->print_format;
	size_t length = strlen(field->name);

	while (rest.size) {
		struct slice before = slice_cut(&rest, '=');

		if (before.size >= length &&
		    memcmp(before.data + before.size - length, field->name, length) == 0)
			break;
	}
	return rest;
}

/* A string is taken from the payload, since a space in it would cut its printed form short. */
static bool may_be_printed(const struct tracepoint_format *format,
			   const struct tracepoint_field *field)
{
	return field->kind != TRACEPOINT_STRING && conversion_of(format, field).size;
}

/* As in perf, even a raw field has its symbol if the kernel prints it as one. */
static bool is_printed_as_symbol(const struct tracepoint_format *format,
				 const struct tracepoint_field *field)
{
	struct slice conversion = conversion_of(format, field);

	return conversion.size > 2 &&
	       slice_is_among((struct slice){ conversion.data, 3 }, "%ps %pS %pf %pF");
}

static struct error *read_raw_trace(const struct key_query *query, struct key_value *value)
{
	const struct field_key *key = container_of(query->key, const struct field_key, key);
	const struct resolved_sample *sample = query->sample;
	const struct tracepoint_format *format =
		tracepoint_format_of(key->formats, sample->record->event);
	struct bytes payload = resolved_payload(sample);
	struct text *out = query->scratch;

	for (size_t i = 0; format && payload.size && i < format->field_count; i++) {
		const struct tracepoint_field *field = &format->fields[i];

		if (field->is_common)
			continue;
		text_printf(out, " %s=", field->name);

		size_t start = out->size;

		if (is_printed_as_symbol(format, field))
			TRY(field_put_symbol(query->session, sample, field, payload, out));
		if (out->size == start)
			put_field(out, field, payload, &(int64_t){ 0 });
	}
	if (out->size)
		value->text = text_string(out);
	return NULL;
}

static struct error *parse_formats(struct field_keys *keys)
{
	if (keys->has_formats)
		return NULL;
	keys->has_formats = true;
	return tracepoint_formats_parse(keys->info, &keys->formats);
}

struct error *field_keys_add_raw_trace(struct field_keys *keys, const struct sort_key *trace,
				       struct key_list *list)
{
	struct field_key *key = TRY_ALLOC(arena_new(&keys->arena, struct field_key));

	TRY(parse_formats(keys));
	*key = (struct field_key){ *trace, &keys->formats };
	key->key.needs = 0;
	key->key.read = read_raw_trace;
	TRY(vec_push(&keys->made, key));
	return key_list_add(list, &key->key);
}

/* What a name asks for. */
struct field_request {
	const char *flag; /* for errors */
	struct key_list *list;
	bool is_raw;
	bool is_of_any_event; /* one column serves the fields of this name in all events */
};

/* A field has one key, however often it is named. */
static struct error *add_key(struct field_keys *keys, const struct event *event,
			     const struct tracepoint_format *format,
			     const struct tracepoint_field *field,
			     const struct field_request *request)
{
	const char *source = request->is_of_any_event ? "" : event->name;
	unsigned needs = !request->is_raw && may_be_printed(format, field) ? KEY_NEEDS_TRACE : 0;

	vec_for_each(made, &keys->made) {
		if (streq((*made)->key.name, field->name) && streq((*made)->source ?: "", source) &&
		    (*made)->is_raw == request->is_raw) {
			(*made)->key.needs |= needs;
			return key_list_add(request->list, &(*made)->key);
		}
	}

	struct field_key *key = TRY_ALLOC(arena_new(&keys->arena, struct field_key));
	const char *name = TRY_ALLOC(arena_strdup(&keys->arena, field->name));

	key->formats = &keys->formats;
	key->source = *source ? TRY_ALLOC(arena_strdup(&keys->arena, source)) : NULL;
	key->is_raw = request->is_raw;
	key->has_symbols = !request->is_raw || is_printed_as_symbol(format, field);
	key->key = (struct sort_key){
		.name = name,
		.title = name,
		.source = KEY_OF_SAMPLE,
		.needs = needs,
		/* perf leaves room for any value in hex. */
		.width = field->kind == TRACEPOINT_STRING ? field->size : 2U * field->size + 2,
		.event_name = keys->are_of_spans ? NULL : key->source,
		.read = read_field,
		.layout = KEY_ALIGNS_RIGHT | KEY_TITLE_ALIGNS_RIGHT,
		.is_comparable = true,
	};
	TRY(vec_push(&keys->made, key));
	return key_list_add(request->list, &key->key);
}

/* Adds an event's field of that name, or for "*" all that are its own. Counts them in `count`. */
static struct error *add_matching(struct field_keys *keys, const struct event *event,
				  struct slice name, const struct field_request *request,
				  size_t *count)
{
	const struct tracepoint_format *format = tracepoint_format_of(&keys->formats, event);

	for (size_t i = 0; format && i < format->field_count; i++) {
		const struct tracepoint_field *field = &format->fields[i];

		if (slice_is(name, "*") ? !field->is_common : slice_is(name, field->name)) {
			TRY(add_key(keys, event, format, field, request));
			++*count;
		}
	}
	return NULL;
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
				  struct slice name, const struct field_request *request)
{
	const char *flag = request->flag;
	size_t count = 0;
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
	TRY(add_matching(keys, event, name, request, &count));
	return count || slice_is(name, "*") ? NULL : unknown_field(event, format, name, flag);
}

struct error *field_keys_add(struct field_keys *keys, struct slice name, const char *flag,
			     struct key_list *list, bool *was_found)
{
	static const char raw[] = "/raw";
	struct field_request request = { flag, list, keys->are_raw };
	size_t count = 0, suffix = strlen(raw);

	TRY(parse_formats(keys));
	if (name.size > suffix && memcmp(name.data + name.size - suffix, raw, suffix) == 0) {
		name.size -= suffix;
		request.is_raw = true;
	}

	const char *dot = memrchr(name.data, '.', name.size);

	*was_found = dot;
	if (dot) {
		size_t length = (size_t)(dot - name.data);

		return add_of_event(keys, (struct slice){ name.data, length },
				    (struct slice){ dot + 1, name.size - length - 1 }, &request);
	}
	request.is_of_any_event = keys->are_of_spans;
	vec_for_each(event, &keys->info->events)
		TRY(add_matching(keys, *event,
				 slice_is(name, "trace_fields") ? slice_of("*") : name, &request,
				 &count));
	*was_found = count;
	return NULL;
}

void field_keys_free(struct field_keys *keys)
{
	tracepoint_formats_free(&keys->formats);
	vec_free(&keys->made);
	arena_free(&keys->arena);
}
