#include "recording/tool_records.h"

#include "base/limits.h"
#include "recording/features.h"

static struct bytes rest_of(struct cursor cursor)
{
	return (struct bytes){ cursor.next, cursor.left };
}

static struct error *add_feature(struct recording_info *info, uint64_t feature, struct bytes bytes)
{
	/* perf ends the features with an empty one that has the first number it does not know. */
	bool may_be_empty = feature == FEATURE_BRANCH_STACK || feature == FEATURE_STAT;

	if (feature >= FEATURE_COUNT || info->features[feature].data ||
	    (!bytes.size && !may_be_empty))
		return NULL;
	TRY(recording_set_feature(info, (unsigned)feature, bytes));
	return features_decode(info, (unsigned)feature);
}

static struct error *add_event(struct recording_info *info, struct cursor body)
{
	struct cursor start = body;

	cursor_u32(&start);

	uint32_t size = cursor_u32(&start);
	struct cursor attr = cursor_split(&body, MAX(size, PERF_ATTR_SIZE_VER0));

	return body.overrun ? NULL : features_add_event(info, rest_of(attr), rest_of(body));
}

static struct error *update_event(struct recording_info *info, struct cursor body)
{
	uint64_t kind = cursor_u64(&body);
	const struct event *event = recording_event_by_id(info, cursor_u64(&body));
	const char *name = cursor_string(&body);

	if (!event && info->events.count - info->derived_event_count == 1)
		event = info->events.items[0];
	if (kind != EVENT_UPDATE_NAME || !event || !*name || event->is_named)
		return NULL;
	return recording_name_event(info, info->events.items[event->index], name);
}

static struct error *add_simpleperf_ids(struct recording_info *info, struct cursor body)
{
	for (uint64_t count = cursor_u64(&body); count && body.left; count--) {
		uint64_t index = cursor_u64(&body);
		uint64_t id = cursor_u64(&body);

		if (!body.overrun && index < info->events.count)
			TRY(recording_add_event_id(info, info->events.items[index], id));
	}
	return NULL;
}

static struct error *gather(struct sink *sink, const void *data, size_t size)
{
	struct text *gathered = &container_of(sink, struct tool_records, sink)->gathered;

	if (gathered->size < LIMIT_TEXT_FILE)
		text_put(gathered, data, size);
	return text_error(gathered);
}

static struct cursor take_gathered(struct tool_records *state, const struct recording_info *info)
{
	struct cursor cursor =
		cursor_over(state->gathered.data, state->gathered.size, info->is_swapped);

	state->gathered.size = 0;
	return cursor;
}

static struct error *add_inline_tracing_data(struct recording_info *info, struct cursor body)
{
	return add_feature(info, FEATURE_TRACING_DATA,
			   rest_of(cursor_split(&body, cursor_u32(&body))));
}

static bool is_tracing_data(struct cursor record)
{
	uint32_t type = cursor_u32(&record);

	return type == RECORD_SIMPLEPERF_TRACING_DATA || type == RECORD_HEADER_TRACING_DATA;
}

/* simpleperf cuts a long record into pieces. */
static struct error *add_piece(struct tool_records *state, struct cursor piece)
{
	return state->gathered.size || is_tracing_data(piece)
		       ? gather(&state->sink, piece.next, piece.left)
		       : NULL;
}

static struct error *join_pieces(struct tool_records *state, struct recording_info *info)
{
	struct cursor record = take_gathered(state, info);

	cursor_take(&record, RECORD_HEADER_SIZE);
	return add_inline_tracing_data(info, record);
}

static struct error *add_trailing_tracing_data(struct tool_records *state,
					       struct recording_info *info,
					       struct record_stream *stream)
{
	state->sink.write = gather;
	TRY(record_stream_copy_trailing(stream, &state->sink));
	return add_feature(info, FEATURE_TRACING_DATA, rest_of(take_gathered(state, info)));
}

bool record_appends_to_info(const struct record *record)
{
	return record->type == RECORD_HEADER_ATTR || record->type == RECORD_HEADER_BUILD_ID ||
	       record->type == RECORD_SIMPLEPERF_EVENT_ID;
}

struct error *tool_records_apply(struct tool_records *state, struct recording_info *info,
				 struct record_stream *stream, const struct record *record)
{
	struct cursor body = record_body(record);
	uint64_t feature;

	body.swap = info->is_swapped;
	switch (record->type) {
	case RECORD_HEADER_ATTR:
		return add_event(info, body);
	case RECORD_HEADER_TRACING_DATA:
	case RECORD_SIMPLEPERF_TRACING_DATA:
		return stream->trailing ? add_trailing_tracing_data(state, info, stream)
					: add_inline_tracing_data(info, body);
	case RECORD_HEADER_BUILD_ID:
		return features_add_build_id(info, record->misc, body);
	case RECORD_HEADER_FEATURE:
		feature = cursor_u64(&body);
		return add_feature(info, feature, rest_of(body));
	case RECORD_STAT_CONFIG: /* the pipe of `perf stat record` has no features */
		return add_feature(info, FEATURE_STAT, (struct bytes){ record->data, 0 });
	case RECORD_EVENT_UPDATE:
		return update_event(info, body);
	case RECORD_SIMPLEPERF_SPLIT:
		return add_piece(state, body);
	case RECORD_SIMPLEPERF_SPLIT_END:
		return join_pieces(state, info);
	case RECORD_SIMPLEPERF_EVENT_ID:
		return add_simpleperf_ids(info, body);
	default:
		return NULL;
	}
}

void tool_records_free(struct tool_records *state)
{
	text_free(&state->gathered);
}
