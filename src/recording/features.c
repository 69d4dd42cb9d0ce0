#include "recording/features.h"

#include <limits.h>
#include <stdio.h>

#include "base/limits.h"
#include "recording/bpf_code.h"
#include "recording/read/swap.h"
#include "recording/tracing_data.h"

const char *cursor_feature_string(struct cursor *cursor)
{
	struct cursor padded = cursor_split(cursor, cursor_u32(cursor));

	return cursor_string(&padded);
}

struct error *features_add_event(struct recording_info *info, struct bytes stored, struct bytes ids)
{
	struct cursor id_list = cursor_over(ids.data, ids.size, info->is_swapped);
	struct perf_event_attr attr = { 0 };
	struct event *event;

	memcpy(&attr, stored.data, MIN(stored.size, sizeof(attr)));
	if (info->is_swapped)
		swap_attr(&attr);
	TRY(recording_add_event(info, &attr, NULL, &event));
	if (!info->is_swapped) {
		stored.data = TRY_ALLOC(arena_copy(&info->arena, stored.data, stored.size));
		event->recorded_attr = stored;
	}
	while (id_list.left >= sizeof(uint64_t))
		TRY(recording_add_event_id(info, event, cursor_u64(&id_list)));
	return NULL;
}

static struct error *add_build_id(struct recording_info *info, uint16_t misc, bool has_pid,
				  struct cursor body)
{
	struct recorded_build_id entry = { .mode = cpu_mode_of(misc) };

	entry.pid = has_pid ? (int32_t)cursor_u32(&body) : -1;

	const void *id = cursor_take(&body, BUILD_ID_RECORDED_MAX);
	size_t size = cursor_u8(&body);

	cursor_take(&body, 3);
	entry.path = cursor_string(&body);
	if (body.overrun)
		return NULL;
	if (!(misc & MISC_BUILD_ID_SIZE) || size > BUILD_ID_RECORDED_MAX)
		size = BUILD_ID_RECORDED_MAX;
	entry.id = build_id_from_bytes(id, size);
	return recording_add_build_id(info, &entry);
}

struct error *features_add_build_id(struct recording_info *info, uint16_t misc, struct cursor body)
{
	return add_build_id(info, misc, true, body);
}

/* Before Linux 2.6.35 entries had no pid, so the first one's name comes that much sooner. */
static bool entries_have_pids(struct cursor table)
{
	cursor_take(&table, RECORD_HEADER_SIZE + align_up(BUILD_ID_RECORDED_MAX, sizeof(uint64_t)));
	return !streq(cursor_string(&table), "[kernel.kallsyms]");
}

static struct error *decode_build_ids(struct recording_info *info, struct cursor table)
{
	bool has_pids = entries_have_pids(table);

	while (table.left) {
		cursor_u32(&table);

		uint16_t misc = cursor_u16(&table);
		uint64_t size = cursor_u16(&table);

		TRY(add_build_id(info, misc, has_pids,
				 cursor_split(&table, size - RECORD_HEADER_SIZE)));
	}
	return NULL;
}

/* Leaves `string` alone if the recorded one is empty. */
static struct error *decode_string(struct recording_info *info, struct cursor *cursor,
				   const char **string)
{
	const char *recorded = cursor_feature_string(cursor);

	if (*recorded)
		*string = TRY_ALLOC(arena_strdup_safe(&info->arena, recorded));
	return NULL;
}

static struct error *decode_command_line(struct recording_info *info, struct cursor cursor)
{
	for (uint32_t count = cursor_u32(&cursor); count && cursor.left; count--) {
		const char *word = "";

		TRY(decode_string(info, &cursor, &word));
		TRY(vec_push(&info->command_line, word));
	}
	return NULL;
}

static struct error *decode_event_names(struct recording_info *info, struct cursor cursor)
{
	uint32_t count = cursor_u32(&cursor);
	uint32_t attr_size = cursor_u32(&cursor);

	for (size_t i = 0; i < MIN(count, info->events.count); i++) {
		cursor_take(&cursor, attr_size);

		uint32_t id_count = cursor_u32(&cursor);
		const char *name = cursor_feature_string(&cursor);

		cursor_take_array(&cursor, id_count, sizeof(uint64_t));
		if (*name)
			TRY(recording_name_event(info, info->events.items[i], name));
	}
	return NULL;
}

/* The kernel writes branch counters for every event of a group if any member asks. */
static void share_branch_counters(struct event *const *group, size_t size)
{
	bool any_asks = false;

	for (size_t i = 0; i < size; i++)
		any_asks |= group[i]->has_branch_counters;
	for (size_t i = 0; i < size; i++)
		group[i]->has_branch_counters = any_asks;
}

static struct error *decode_groups(struct recording_info *info, struct cursor cursor)
{
	size_t ungrouped = 0;

	for (uint32_t count = cursor_u32(&cursor); count; count--) {
		const char *name = cursor_feature_string(&cursor);
		size_t first = cursor_u32(&cursor);
		size_t members = cursor_u32(&cursor);

		if (cursor.overrun || first < ungrouped || first >= info->events.count ||
		    members > info->events.count - first)
			break;

		struct event *leader = info->events.items[first];

		if (*name && !streq(name, ANONYMOUS_GROUP))
			leader->group_name = TRY_ALLOC(arena_strdup_safe(&info->arena, name));
		for (ungrouped = first; ungrouped < first + members; ungrouped++)
			info->events.items[ungrouped]->leader = leader;
		share_branch_counters(info->events.items + first, members);
	}
	return NULL;
}

static struct error *name_tracepoints(struct recording_info *info)
{
	AUTO(tracing_data_free) struct tracing_data tracing = { 0 };
	AUTO(table_free) struct table formats = { 0 };

	TRY(tracing_data_parse(info->tracing_data, &tracing));
	vec_for_each(format, &tracing.files)
		if (format->name.size && !table_get(&formats, format->id))
			TRY(table_add(&formats, format->id, format));

	vec_for_each(each, &info->events) {
		struct event *event = *each;
		const struct format_file *format = table_get(&formats, event->attr.config);
		char name[2 * NAME_MAX];

		if (event->is_named || event->attr.type != PERF_TYPE_TRACEPOINT || !format)
			continue;
		snprintf(name, sizeof(name), "%.*s:%.*s", NAME_MAX - 1, format->system,
			 (int)MIN(format->name.size, NAME_MAX), format->name.data);
		TRY(recording_name_event(info, event, name));
	}
	return NULL;
}

/* Intel's PEBS gives the next instruction, unless at least :pp asks the kernel to correct that. */
static void note_precision(struct recording_info *info, const char *cpu_id)
{
	vec_for_each(event, &info->events)
		(*event)->skids |= starts_with(cpu_id, "GenuineIntel") &&
				   (*event)->attr.precise_ip == 1 &&
				   (*event)->attr.type != PERF_TYPE_SOFTWARE;
}

struct error *features_decode(struct recording_info *info, unsigned feature)
{
	struct cursor cursor = feature_cursor(info, feature);

	switch (feature) {
	case FEATURE_TRACING_DATA:
		info->tracing_data = info->features[feature];
		return name_tracepoints(info);
	case FEATURE_BUILD_ID:
		return decode_build_ids(info, cursor);
	case FEATURE_HOSTNAME:
		return decode_string(info, &cursor, &info->hostname);
	case FEATURE_OSRELEASE:
		return decode_string(info, &cursor, &info->release);
	case FEATURE_VERSION:
		return decode_string(info, &cursor, &info->tool_version);
	case FEATURE_ARCH:
		info->arch = arch_from_name(cursor_feature_string(&cursor));
		vec_for_each(event, &info->events) /* arm64 stops before a watched access */
			(*event)->skids &= info->arch != ARCH_ARM64 ||
					   (*event)->attr.type != PERF_TYPE_BREAKPOINT;
		return NULL;
	case FEATURE_CPUID:
		note_precision(info, cursor_feature_string(&cursor));
		return NULL;
	case FEATURE_CACHE:
		cursor_take_array(&cursor, 3,
				  sizeof(uint32_t)); /* the version, a count and a level */
		info->cache_line_size = cursor_u32(&cursor);
		return NULL;
	case FEATURE_NRCPUS:
		info->cpu_count = cursor_u32(&cursor);
		info->cpu_count = MIN(info->cpu_count, LIMIT_CPUS);
		return NULL;
	case FEATURE_CMDLINE:
		return decode_command_line(info, cursor);
	case FEATURE_EVENT_DESC:
		return decode_event_names(info, cursor);
	case FEATURE_GROUP_DESC:
		return decode_groups(info, cursor);
	case FEATURE_SAMPLE_TIME:
		info->first_sample_time = cursor_u64(&cursor);
		info->last_sample_time = cursor_u64(&cursor);
		return NULL;
	case FEATURE_BPF_PROG_INFO:
		return bpf_code_decode(info, cursor);
	default:
		return NULL;
	}
}
