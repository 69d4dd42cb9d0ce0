#include "recording/info.h"

#include <linux/hw_breakpoint.h>
#include <sys/utsname.h>

#include "base/cursor.h"
#include "base/limits.h"
#include "recording/event_name.h"
#include "recording/probe_syntax.h"

/* Assigns a word to each of `fields` that the sample type `has`, starting at offset 8. */
static struct sample_id_layout lay_out(uint64_t has, const uint64_t *fields, size_t count)
{
	struct sample_id_layout layout = { .size = RECORD_HEADER_SIZE };

	for (size_t i = 0; i < count; i++) {
		uint64_t field = has & fields[i];

		if (field == PERF_SAMPLE_TID)
			layout.thread = layout.size;
		else if (field == PERF_SAMPLE_TIME)
			layout.time = layout.size;
		else if (field == PERF_SAMPLE_CPU)
			layout.cpu = layout.size;
		else if (field & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID) && !layout.id)
			layout.id = layout.size;
		if (field)
			layout.size += sizeof(uint64_t);
	}
	return layout;
}

void event_lay_out_ids(struct event *event)
{
	static const uint64_t sample[] = {
		PERF_SAMPLE_IDENTIFIER, PERF_SAMPLE_IP, PERF_SAMPLE_TID,       PERF_SAMPLE_TIME,
		PERF_SAMPLE_ADDR,	PERF_SAMPLE_ID, PERF_SAMPLE_STREAM_ID, PERF_SAMPLE_CPU,
	};
	static const uint64_t trailer_backwards[] = {
		PERF_SAMPLE_IDENTIFIER, PERF_SAMPLE_CPU,  PERF_SAMPLE_STREAM_ID,
		PERF_SAMPLE_ID,		PERF_SAMPLE_TIME, PERF_SAMPLE_TID,
	};
	uint64_t has = event->attr.sample_type;

	event->in_sample = lay_out(has, sample, ARRAY_SIZE(sample));
	event->in_trailer = lay_out(event->attr.sample_id_all ? has : 0, trailer_backwards,
				    ARRAY_SIZE(trailer_backwards));
}

bool event_has_flag(const struct event *event, unsigned position)
{
	uint64_t flags = load_u64(&event->attr, ATTR_FLAGS_OFFSET / sizeof(flags));

	return flags >> (HOST_IS_BIG_ENDIAN ? 63 - position : position) & 1;
}

bool event_name_means(const char *name, const char *full_name)
{
	if (!starts_with(full_name, name))
		return false;

	char next = full_name[strlen(name)];

	return !next || next == ':' || ends_with(name, "/") || (next == '/' && strchr(name, '/'));
}

size_t event_group_size(const struct recording_info *info, const struct event *event)
{
	size_t end = event->index;

	while (end < info->events.count && info->events.items[end]->leader == event)
		end++;
	return end - event->index;
}

static bool is_probe(const struct event *event)
{
	struct probe_text probe;

	return probe_text_scan(slice_of(event->name), &probe) && probe.kind != PROBE_MEMORY;
}

/*
 * A page fault, a tracepoint, a probe and a breakpoint on code are at their own instruction. Only
 * hardware can be precise, though the kernel takes a request for that from any event.
 */
static bool event_skids(const struct event *event)
{
	const struct perf_event_attr *attr = &event->attr;

	switch (attr->type) {
	case PERF_TYPE_BREAKPOINT:
		return attr->bp_type != HW_BREAKPOINT_X;
	case PERF_TYPE_SOFTWARE:
		return event_is_clock(event);
	case PERF_TYPE_TRACEPOINT:
		return false;
	default:
		return !attr->precise_ip && !is_probe(event);
	}
}

struct error *recording_add_event(struct recording_info *info, const struct perf_event_attr *attr,
				  const char *name, struct event **added)
{
	AUTO(text_free) struct text generic_name = { 0 };

	if (info->events.count == LIMIT_EVENTS)
		return error_new(ERROR_LIMIT, "%s: has more than the limit of %d events",
				 info->path, LIMIT_EVENTS);
	if (!name)
		event_put_generic_name(&generic_name, attr);

	const char *shown = name ?: text_string(&generic_name);
	struct event *event = TRY_ALLOC(arena_new(&info->arena, struct event));

	TRY(text_error(&generic_name));
	event->attr = *attr;
	event->name = TRY_ALLOC(arena_strdup_safe(&info->arena, shown));
	event->is_named = name;
	event->index = info->events.count;
	event->leader = event;
	event->has_branch_counters = attr->branch_sample_type & BRANCH_TYPE_COUNTERS;
	event->skids = event_skids(event);
	event_lay_out_ids(event);
	TRY(vec_push(&info->events, event));
	*added = event;
	return NULL;
}

struct perf_event_attr recording_derived_attr(const struct recording_info *info)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
	};

	vec_for_each(event, &info->events) {
		attr.sample_type |= ((*event)->attr.sample_type & PERF_SAMPLE_CPU) |
				    (event_has_stacks(*event) ? PERF_SAMPLE_CALLCHAIN : 0);
		attr.sample_max_stack = MAX(attr.sample_max_stack, (*event)->attr.sample_max_stack);
	}
	return attr;
}

struct error *recording_derive_event(struct recording_info *info, const char *name,
				     struct event **event)
{
	struct perf_event_attr attr = recording_derived_attr(info);

	vec_for_each(known, &info->events) {
		if ((*known)->is_derived && streq((*known)->name, name)) {
			*event = *known;
			return NULL;
		}
	}
	TRY(recording_add_event(info, &attr, name, event));
	(*event)->is_derived = true;
	info->derived_event_count++;
	return NULL;
}

struct error *recording_name_event(struct recording_info *info, struct event *event,
				   const char *name)
{
	if (!streq(event->name, name)) {
		event->name = TRY_ALLOC(arena_strdup_safe(&info->arena, name));
		event->skids &= !is_probe(event);
	}
	event->is_named = true;
	return NULL;
}

struct error *recording_add_event_id(struct recording_info *info, struct event *event, uint64_t id)
{
	if (recording_event_by_id(info, id))
		return NULL;
	TRY(vec_push(&event->ids, id));
	return table_add(&info->events_by_id, id, event);
}

bool recording_is_of_this_host(const struct recording_info *info)
{
	struct utsname names;

	return !info->hostname ||
	       (uname(&names) == 0 && string_is_safe_form_of(info->hostname, names.nodename));
}

const struct event *recording_event_called(const struct recording_info *info, const char *name)
{
	const struct event *found = NULL;

	vec_for_each(event, &info->events)
		if (!(*event)->is_derived && event_name_means(name, (*event)->name))
			found = *event;
	return found;
}

const struct event *recording_event_by_id(const struct recording_info *info, uint64_t id)
{
	return table_get(&info->events_by_id, id);
}

struct error *recording_add_build_id(struct recording_info *info,
				     const struct recorded_build_id *entry)
{
	struct recorded_build_id copy = *entry;

	copy.path = TRY_ALLOC(arena_strdup(&info->arena, entry->path));
	return vec_push(&info->build_ids, copy);
}

struct error *recording_set_feature(struct recording_info *info, unsigned feature,
				    struct bytes contents)
{
	contents.data = TRY_ALLOC(arena_copy(&info->arena, contents.data, contents.size));
	info->features[feature] = contents;
	return NULL;
}

void recording_info_free(struct recording_info *info)
{
	vec_for_each(event, &info->events)
		vec_free(&(*event)->ids);
	vec_free(&info->events);
	vec_free(&info->command_line);
	vec_free(&info->build_ids);
	vec_free(&info->bpf_code);
	table_free(&info->events_by_id);
	arena_free(&info->arena);
	*info = (struct recording_info){ 0 };
}
