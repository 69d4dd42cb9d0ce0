#include "recording/feature_encoding.h"

#include <limits.h>

enum {
	ATTR_SIZE_OF_PERF_6_1 = 128
};

void put_record_header(struct text *out, uint32_t type, uint16_t misc, size_t size)
{
	struct record_header header = { type, misc, (uint16_t)(sizeof(header) + size) };

	text_put(out, &header, sizeof(header));
}

void put_padded(struct text *out, const void *data, size_t size, size_t alignment)
{
	text_put(out, data, size);
	text_repeat(out, '\0', (size_t)align_up(size, alignment) - size);
}

static struct bytes attr_bytes(const struct event *event)
{
	if (event->recorded_attr.data)
		return event->recorded_attr;
	return (struct bytes){ (const uint8_t *)&event->attr, sizeof(event->attr) };
}

size_t stored_attr_size(const struct recording_info *info)
{
	size_t size = ATTR_SIZE_OF_PERF_6_1;

	vec_for_each(event, &info->events) {
		struct bytes attr = attr_bytes(*event);

		for (size_t i = size; i < MIN(attr.size, KIB); i++)
			size = attr.data[i] ? i + 1 : size;
	}
	return (size_t)align_up(size, sizeof(uint64_t));
}

void put_attr(struct text *out, const struct event *event, size_t size)
{
	struct bytes attr = attr_bytes(event);
	size_t start = offsetof(struct perf_event_attr, config), end = MIN(attr.size, size);

	put_u32(out, event->attr.type);
	put_u32(out, (uint32_t)size);
	text_put(out, attr.data + start, end - start);
	text_repeat(out, '\0', size - end);
}

void put_event_ids(struct text *out, const struct event *event)
{
	text_put(out, event->ids.items, event->ids.count * sizeof(uint64_t));
}

void put_build_id(struct text *out, const struct recorded_build_id *entry)
{
	struct {
		int32_t pid;
		uint8_t id[BUILD_ID_RECORDED_MAX], size, reserved[3];
	} body = { .pid = entry->pid, .size = MIN(entry->id.size, BUILD_ID_RECORDED_MAX) };
	size_t length = strnlen(entry->path, PATH_MAX - STRING_ALIGNMENT);
	/* The extra four bytes make the record's size a multiple of 8. */
	size_t room = (size_t)align_up(length + 1, STRING_ALIGNMENT) + sizeof(uint32_t);

	memcpy(body.id, entry->id.bytes, body.size);
	put_record_header(out, RECORD_HEADER_BUILD_ID, (uint16_t)(entry->mode | MISC_BUILD_ID_SIZE),
			  sizeof(body) + room);
	text_put(out, &body, sizeof(body));
	text_put(out, entry->path, length);
	text_repeat(out, '\0', room - length);
}

bool put_feature_string(struct text *out, const char *string)
{
	if (string) {
		put_u32(out, (uint32_t)align_up(strlen(string) + 1, STRING_ALIGNMENT));
		put_padded(out, string, strlen(string) + 1, STRING_ALIGNMENT);
	}
	return string;
}

static bool put_command_line(struct text *out, const struct recording_info *info)
{
	put_u32(out, (uint32_t)info->command_line.count);
	vec_for_each(word, &info->command_line)
		put_feature_string(out, *word);
	return info->command_line.count;
}

static bool put_events(struct text *out, const struct recording_info *info)
{
	size_t attr_size = stored_attr_size(info);

	put_u32(out, (uint32_t)info->events.count);
	put_u32(out, (uint32_t)attr_size);
	vec_for_each(event, &info->events) {
		put_attr(out, *event, attr_size);
		put_u32(out, (uint32_t)(*event)->ids.count);
		put_feature_string(out, (*event)->name);
		put_event_ids(out, *event);
	}
	return true;
}

static bool put_groups(struct text *out, const struct recording_info *info)
{
	uint32_t count = 0;

	vec_for_each(event, &info->events)
		count += event_group_size(info, *event) > 1;
	put_u32(out, count);
	vec_for_each(each, &info->events) {
		const struct event *event = *each;
		size_t size = event_group_size(info, event);

		if (size > 1) {
			put_feature_string(out, event->group_name ?: ANONYMOUS_GROUP);
			put_u32(out, (uint32_t)event->index);
			put_u32(out, (uint32_t)size);
		}
	}
	return count;
}

/* Encodes a feature from the info's members. It may have appended bytes even if it fails. */
static bool put_member(struct text *out, const struct recording_info *info, unsigned feature)
{
	switch (feature) {
	case FEATURE_TRACING_DATA:
		text_put(out, info->tracing_data.data, info->tracing_data.size);
		return info->tracing_data.size;
	case FEATURE_BUILD_ID:
		vec_for_each(entry, &info->build_ids)
			put_build_id(out, entry);
		return info->build_ids.count;
	case FEATURE_HOSTNAME:
		return put_feature_string(out, info->hostname);
	case FEATURE_OSRELEASE:
		return put_feature_string(out, info->release);
	case FEATURE_VERSION:
		return put_feature_string(out, info->tool_version);
	case FEATURE_ARCH:
		return put_feature_string(out, info->arch ? arch_name(info->arch) : NULL);
	case FEATURE_NRCPUS:
		put_u32(out, info->cpu_count);
		put_u32(out, info->cpu_count);
		return info->cpu_count;
	case FEATURE_CMDLINE:
		return put_command_line(out, info);
	case FEATURE_EVENT_DESC:
		return put_events(out, info);
	case FEATURE_GROUP_DESC:
		return put_groups(out, info);
	case FEATURE_SAMPLE_TIME:
		put_u64(out, info->first_sample_time);
		put_u64(out, info->last_sample_time);
		return info->last_sample_time;
	default:
		return false;
	}
}

bool put_feature(struct text *out, const struct recording_info *info, unsigned feature)
{
	struct bytes stored = info->features[feature];
	size_t start = out->size;

	/* These features describe how another file stored its records, so they are not copied. */
	if (feature == FEATURE_COMPRESSED || feature == FEATURE_DIR_FORMAT ||
	    feature == FEATURE_AUXTRACE)
		return false;
	if (stored.data && feature != FEATURE_BUILD_ID && feature != FEATURE_EVENT_DESC) {
		text_put(out, stored.data, stored.size);
		return true;
	}
	if (put_member(out, info, feature))
		return true;
	out->size = start;
	return false;
}
