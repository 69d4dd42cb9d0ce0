#include "output/dump/header.h"

#include <inttypes.h>

#include "base/clock.h"
#include "output/dump/attributes.h"
#include "recording/features.h"

/* The state of printing one feature section. `cursor` holds its unread bytes. */
struct feature_printer {
	struct text *text;
	const struct recording_info *info;
	struct cursor cursor;
	const char *label;
};

/* Reads a 32-bit count and loops that many times, or until the section's bytes run out. */
#define for_each_entry(printer)                                                                \
	for (uint32_t left_ = cursor_u32(&(printer)->cursor); left_ && (printer)->cursor.left; \
	     left_--)

static void copy_string(struct feature_printer *printer, const char *after)
{
	text_put_safe(printer->text, cursor_feature_string(&printer->cursor));
	text_puts(printer->text, after);
}

/* Copies the section's next string, padded to `width` as by text_put_padded(). */
static void copy_column(struct feature_printer *printer, int width)
{
	const char *string = cursor_feature_string(&printer->cursor);

	if (string_is_safe(string))
		text_put_padded(printer->text, string, width);
	else
		text_put_safe(printer->text, string);
	text_put_char(printer->text, ' ');
}

static void print_date(struct text *text, const char *label, time_t time, bool is_numeric)
{
	char date[64] = "";
	struct tm local;

	if (localtime_r(&time, &local))
		strftime(date, sizeof(date), is_numeric ? "%F %T" : "%a %b %e %T %Y", &local);
	text_printf(text, "# %s: %s", label, date);
}

static void print_label(struct feature_printer *printer)
{
	text_printf(printer->text, "# %s\n", printer->label);
}

static void print_string(struct feature_printer *printer)
{
	text_printf(printer->text, "# %s : ", printer->label);
	copy_string(printer, "\n");
}

static void print_cpu_counts(struct feature_printer *printer)
{
	uint32_t available = cursor_u32(&printer->cursor);

	text_printf(printer->text, "# nrcpus online : %u\n# nrcpus avail : %u\n",
		    cursor_u32(&printer->cursor), available);
}

static void print_memory(struct feature_printer *printer)
{
	text_printf(printer->text, "# total memory : %" PRIu64 " kB\n",
		    cursor_u64(&printer->cursor));
}

static void print_command_line(struct feature_printer *printer)
{
	text_puts(printer->text, "# cmdline : ");
	for_each_entry(printer)
		copy_string(printer, " ");
	text_put_char(printer->text, '\n');
}

static void print_events(struct feature_printer *printer)
{
	vec_for_each(each, &printer->info->events) {
		const struct event *event = *each;

		text_printf(printer->text, "# event : name = %s, , ", event->name);
		for (size_t i = 0; i < event->ids.count; i++)
			text_printf(printer->text, "%s%" PRIu64, i ? ", " : "id = { ",
				    event->ids.items[i]);
		text_puts(printer->text, event->ids.count ? " }, " : "");
		attributes_print(printer->text, event, " = ");
		text_put_char(printer->text, '\n');
	}
}

static void print_cpu_topology(struct feature_printer *printer)
{
	static const char *const levels[] = { "sockets", "threads" };

	for (size_t i = 0; i < ARRAY_SIZE(levels); i++) {
		for_each_entry(printer) {
			text_printf(printer->text, "# sibling %s : ", levels[i]);
			copy_string(printer, "\n");
		}
	}
	for (uint32_t cpu = 0; cpu < printer->info->cpu_count && printer->cursor.left >= 8; cpu++) {
		int32_t core = (int32_t)cursor_u32(&printer->cursor);

		text_printf(printer->text, "# CPU %u: Core ID %d, Socket ID %d\n", cpu, core,
			    (int32_t)cursor_u32(&printer->cursor));
	}
}

static void print_numa_topology(struct feature_printer *printer)
{
	for_each_entry(printer) {
		uint32_t node = cursor_u32(&printer->cursor);
		uint64_t total = cursor_u64(&printer->cursor);

		text_printf(printer->text,
			    "# node%u meminfo  : total = %" PRIu64 " kB, free = %" PRIu64 " kB\n",
			    node, total, cursor_u64(&printer->cursor));
		text_printf(printer->text, "# node%u cpu list : ", node);
		copy_string(printer, "\n");
	}
}

static void print_pmus(struct feature_printer *printer)
{
	const char *separator = "";

	text_puts(printer->text, "# pmu mappings: ");
	for_each_entry(printer) {
		uint32_t type = cursor_u32(&printer->cursor);

		text_puts(printer->text, separator);
		copy_string(printer, " = ");
		text_put_unsigned(printer->text, type, 0);
		separator = ", ";
	}
	text_put_char(printer->text, '\n');
}

static void print_groups(struct feature_printer *printer)
{
	vec_for_each(event, &printer->info->events) {
		if (event_group_size(printer->info, *event) > 1) {
			text_puts(printer->text, "# group: ");
			group_print(printer->text, printer->info, *event);
			text_put_char(printer->text, '\n');
		}
	}
}

static void print_caches(struct feature_printer *printer)
{
	text_puts(printer->text, "# CPU cache info:\n");
	cursor_u32(&printer->cursor); /* the version */
	for_each_entry(printer) {
		text_printf(printer->text, "#  L%u ", cursor_u32(&printer->cursor));
		cursor_take_array(&printer->cursor, 3,
				  sizeof(uint32_t)); /* line size, sets, ways */
		copy_column(printer, -15);	     /* the kind */
		copy_column(printer, 8);	     /* the size */
		text_put_char(printer->text, '[');
		copy_string(printer, "]\n");
	}
}

static void print_sample_times(struct feature_printer *printer)
{
	uint64_t first = printer->info->first_sample_time, last = printer->info->last_sample_time;

	text_printf(printer->text, "# time of first sample : %" PRIu64 ".%06" PRIu64 "\n",
		    first / NS_PER_SECOND, first % NS_PER_SECOND / NS_PER_US);
	text_printf(printer->text, "# time of last sample : %" PRIu64 ".%06" PRIu64 "\n",
		    last / NS_PER_SECOND, last % NS_PER_SECOND / NS_PER_US);
	text_printf(printer->text, "# sample duration : %10.3f ms\n",
		    (double)(last - first) / NS_PER_MS);
}

static void print_clock_resolution(struct feature_printer *printer)
{
	uint64_t nanoseconds = cursor_u64(&printer->cursor);

	text_printf(printer->text, "# clockid frequency: %" PRIu64 " MHz\n",
		    nanoseconds ? 1000 / nanoseconds : 0);
}

static void print_directory_version(struct feature_printer *printer)
{
	text_printf(printer->text, "# directory data version : %" PRIu64 "\n",
		    cursor_u64(&printer->cursor));
}

static void print_bpf_code(struct feature_printer *printer)
{
	vec_for_each(function, &printer->info->bpf_code)
		text_printf(printer->text, "# bpf_prog_info %u: addr %#" PRIx64 " size %u\n",
			    function->program_id, function->start.value, function->size);
}

static void print_compression(struct feature_printer *printer)
{
	cursor_u32(&printer->cursor); /* the version */

	const char *method =
		cursor_u32(&printer->cursor) == RECORDING_COMPRESSION_ZSTD ? "Zstd" : "Unknown";
	uint32_t level = cursor_u32(&printer->cursor);

	text_printf(printer->text, "# compressed : %s, level = %u, ratio = %u\n", method, level,
		    cursor_u32(&printer->cursor));
}

static void print_capabilities(struct feature_printer *printer, struct cursor pmu)
{
	const char *separator = "";

	text_puts(printer->text, "# ");
	text_put_safe(printer->text, pmu.next ? cursor_feature_string(&pmu) : "cpu");
	text_puts(printer->text, " pmu capabilities: ");
	for_each_entry(printer) {
		text_puts(printer->text, separator);
		copy_string(printer, "=");
		copy_string(printer, "");
		separator = ", ";
	}
	text_puts(printer->text, *separator ? "\n" : "not available\n");
}

static void print_cpu_capabilities(struct feature_printer *printer)
{
	print_capabilities(printer, (struct cursor){ 0 });
}

/* Each PMU's name comes after its capabilities. */
static void print_pmu_capabilities(struct feature_printer *printer)
{
	for (uint32_t pmus = cursor_u32(&printer->cursor); pmus && printer->cursor.left; pmus--) {
		struct feature_printer start = *printer;

		for_each_entry(printer) {
			cursor_feature_string(&printer->cursor);
			cursor_feature_string(&printer->cursor);
		}
		print_capabilities(&start, printer->cursor);
		cursor_feature_string(&printer->cursor);
	}
}

static void print_clock(struct feature_printer *printer)
{
	static const char *const names[] = {
		[CLOCK_REALTIME] = "realtime",
		[CLOCK_MONOTONIC] = "monotonic",
		[CLOCK_MONOTONIC_RAW] = "monotonic_raw",
		[CLOCK_BOOTTIME] = "boottime",
		[CLOCK_TAI] = "tai",
	};

	cursor_u32(&printer->cursor); /* the version */

	uint32_t clock = cursor_u32(&printer->cursor);
	uint64_t wall = cursor_u64(&printer->cursor);
	uint64_t reading = cursor_u64(&printer->cursor);
	uint64_t microseconds = wall % NS_PER_SECOND / NS_PER_US;
	const char *name = NAME_IN(names, clock, "unknown");

	text_printf(printer->text, "# clockid: %s (%u)\n", name, clock);
	print_date(printer->text, "reference time", (time_t)(wall / NS_PER_SECOND), true);
	text_printf(printer->text,
		    ".%06" PRIu64 " = %" PRIu64 ".%06" PRIu64 " (TOD) = %" PRIu64 ".%09" PRIu64
		    " (%s)\n",
		    microseconds, wall / NS_PER_SECOND, microseconds, reading / NS_PER_SECOND,
		    reading % NS_PER_SECOND, name);
}

static void print_hybrid_topology(struct feature_printer *printer)
{
	text_puts(printer->text, "# hybrid cpu system:\n");
	for_each_entry(printer) {
		text_puts(printer->text, "# ");
		copy_string(printer, " cpu list : ");
		copy_string(printer, "\n");
	}
}

#define FEATURE(name, ...) [FEATURE_##name] = { #name, __VA_ARGS__ }

static const struct {
	const char *name;
	void (*print)(struct feature_printer *printer);
	const char *label;
	bool is_lengthy;
} features[FEATURE_KNOWN_END] = {
	FEATURE(TRACING_DATA, NULL),
	FEATURE(BUILD_ID, NULL),
	FEATURE(HOSTNAME, print_string, "hostname"),
	FEATURE(OSRELEASE, print_string, "os release"),
	FEATURE(VERSION, print_string, "perf version"),
	FEATURE(ARCH, print_string, "arch"),
	FEATURE(NRCPUS, print_cpu_counts),
	FEATURE(CPUDESC, print_string, "cpudesc"),
	FEATURE(CPUID, print_string, "cpuid"),
	FEATURE(TOTAL_MEM, print_memory),
	FEATURE(CMDLINE, print_command_line),
	FEATURE(EVENT_DESC, print_events),
	FEATURE(CPU_TOPOLOGY, print_cpu_topology, .is_lengthy = true),
	FEATURE(NUMA_TOPOLOGY, print_numa_topology, .is_lengthy = true),
	FEATURE(BRANCH_STACK, print_label, "contains samples with branch stack"),
	FEATURE(PMU_MAPPINGS, print_pmus),
	FEATURE(GROUP_DESC, print_groups),
	FEATURE(AUXTRACE, print_label, "contains AUX area data (e.g. instruction trace)"),
	FEATURE(STAT, print_label, "contains stat data"),
	FEATURE(CACHE, print_caches, .is_lengthy = true),
	FEATURE(SAMPLE_TIME, print_sample_times),
	FEATURE(MEM_TOPOLOGY, NULL),
	FEATURE(CLOCKID, print_clock_resolution),
	FEATURE(DIR_FORMAT, print_directory_version),
	FEATURE(BPF_PROG_INFO, print_bpf_code),
	FEATURE(BPF_BTF, NULL),
	FEATURE(COMPRESSED, print_compression),
	FEATURE(CPU_PMU_CAPS, print_cpu_capabilities),
	FEATURE(CLOCK_DATA, print_clock),
	FEATURE(HYBRID_TOPOLOGY, print_hybrid_topology, .is_lengthy = true),
	FEATURE(PMU_CAPS, print_pmu_capabilities),
};

static void print_file_layout(struct text *text, const struct recording_info *info)
{
	if (info->written.tv_sec) {
		print_date(text, "captured on    ", info->written.tv_sec, false);
		text_put_char(text, '\n');
	}
	text_printf(text, "# header version : 1\n");
	text_printf(text, "# data offset    : %" PRIu64 "\n", info->data.offset);
	text_printf(text, "# data size      : %" PRIu64 "\n", info->data.size);
	text_printf(text, "# feat offset    : %" PRIu64 "\n", info->data.offset + info->data.size);
}

static void print_missing_features(struct text *text, const struct recording_info *info)
{
	text_puts(text, "# missing features: ");
	for (unsigned i = FEATURE_TRACING_DATA; i < FEATURE_KNOWN_END; i++)
		if (!info->features[i].data)
			text_printf(text, "%s ", features[i].name);
	text_put_char(text, '\n');
}

void header_print(struct text *text, const struct recording_info *info, bool in_full)
{
	text_puts(text, "# ========\n");
	print_file_layout(text, info);
	for (unsigned i = 0; i < FEATURE_KNOWN_END; i++) {
		/*
		 * The events are listed even without EVENT_DESC, since their attributes are known.
		 */
		if (!features[i].print || (!info->features[i].data && i != FEATURE_EVENT_DESC))
			continue;
		if (features[i].is_lengthy && !in_full)
			text_printf(text, "# %s info available, use -I to display\n",
				    features[i].name);
		else
			features[i].print(
				&(struct feature_printer){ .text = text,
							   .info = info,
							   .cursor = feature_cursor(info, i),
							   .label = features[i].label });
	}
	if (!info->is_pipe)
		print_missing_features(text, info);
	text_puts(text, "# ========\n#\n");
}
