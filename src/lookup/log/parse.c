#include "lookup/log/parse.h"

#include "base/hash.h"
#include "base/limits.h"
#include "lookup/log/cpu_state.h"
#include "lookup/log/kernel_frame.h"
#include "lookup/log/lines.h"
#include "lookup/log/prefix.h"
#include "lookup/log/program_frame.h"
#include "lookup/log/tracer_frame.h"

#define LONGEST_REPORT (32 * KIB)

struct batch_parser {
	struct log_parser *log;
	struct log_batch *batch;
	struct log_entry *entry;

	size_t first_state;   /* of this report */
	struct log_frame map; /* what arm64 said of a program's fault in this report */
};

static bool begins_report(struct slice line)
{
	static const char *const marks[] = {
		"[ cut here ]",	       "BUG: ",	      "WARNING: ",    "INFO: ",
		"Unable to handle",    "[ end trace", "segfault at ", "traps: ",
		"unhandled exception", "ERROR: "
	};

	for (size_t i = 0; i < ARRAY_SIZE(marks); i++)
		if (slice_find(line, marks[i]))
			return true;
	return false;
}

size_t size_of_whole_reports(struct slice lines)
{
	struct slice rest = lines;
	size_t size = lines.size;

	if (lines.size > LONGEST_REPORT) {
		rest = slice_between(slice_end(lines) - LONGEST_REPORT, slice_end(lines));
		take_log_line(&rest, '\n');
	}
	while (rest.size) {
		struct slice line = take_log_line(&rest, '\n');

		if (begins_report(line))
			size = slice_find(line, "[ end trace") ? lines.size
							       : (size_t)(line.data - lines.data);
	}
	return size;
}

static void begin_report(struct batch_parser *parser)
{
	parser->log->report = MAX(parser->log->report, parser->log->boot) + 1;
	parser->first_state = parser->batch->states.count;
	parser->map.map_size = 0;
}

static void begin_boot(struct batch_parser *parser, const struct logged_kernel *kernel)
{
	parser->log->kernel = kernel;
	parser->log->boot = MAX(parser->log->report, parser->log->boot) + 1;
}

static struct error *intern_kernel(struct log_parser *log, const struct logged_kernel *kernel,
				   const struct logged_kernel **known)
{
	uint64_t key = hash_bytes(kernel, sizeof(*kernel));

	table_for_each_match(*known, &log->kernels, key)
		if (memcmp(*known, kernel, sizeof(*kernel)) == 0)
			return NULL;
	if (log->kernels.count == LIMIT_LOGGED_KERNELS)
		return error_new(ERROR_LIMIT, "it is of more than %d kernels",
				 LIMIT_LOGGED_KERNELS);
	*known = TRY_ALLOC(arena_copy(&log->arena, kernel, sizeof(*kernel)));
	return table_add(&log->kernels, key, *known);
}

/* A report names its kernel only after its first frames. */
static void name_earlier_frames(struct batch_parser *parser, uint64_t old_boot)
{
	const struct log_parser *log = parser->log;

	for (size_t i = parser->batch->frames.count; i--;) {
		struct log_frame *frame = &parser->batch->frames.items[i];

		if (frame->boot != old_boot || (frame->kernel && frame->report != log->report))
			break;
		frame->kernel = log->kernel;
		frame->boot = log->boot;
	}
}

static struct error *parse_kernel(struct batch_parser *parser, struct slice line)
{
	struct log_parser *log = parser->log;
	struct logged_kernel named = { 0 };
	const struct logged_kernel *kernel = NULL;
	uint64_t old_boot = log->boot;

	if (kernel_version_of_banner((struct bytes){ (const uint8_t *)line.data, line.size },
				     &named.version)) {
		TRY(intern_kernel(log, &named, &kernel));
		begin_boot(parser, kernel);
	} else if (slice_starts_with(line, "-- Boot ") || slice_starts_with(line, "-- Reboot ")) {
		begin_boot(parser, NULL);
	} else if (slice_find(line, "ainted") && kernel_version_of_heading(line, &named.version)) {
		line = slice_trim(line, "", " ");
		named.build_id = build_id_in_text(slice_between(
			slice_end(slice_trim(line, "", HEXADECIMALS)), slice_end(line)));
		if (named.build_id.size != BUILD_ID_RECORDED_MAX)
			named.build_id = (struct build_id){ 0 };
		TRY(intern_kernel(log, &named, &kernel));
		if (kernel != log->kernel) {
			begin_boot(parser, kernel);
			name_earlier_frames(parser, old_boot);
		}
	}
	return NULL;
}

static struct error *add_frame(struct batch_parser *parser, struct log_frame frame)
{
	frame.kernel = parser->log->kernel;
	frame.boot = parser->log->boot;
	frame.report = parser->log->report;
	parser->entry->frame_count++;
	return vec_push(&parser->batch->frames, frame);
}

static struct slice text_before(const struct batch_parser *parser, struct slice part)
{
	return slice_between(parser->entry->text.data, part.data);
}

/* In source code, "size+0x10/0x20" is followed by more of the statement. */
static bool ends_like_frame(struct slice frame, struct slice line)
{
	struct slice rest = slice_between(slice_end(frame), slice_end(line));

	return !rest.size || slice_starts_with(rest, " (") || slice_starts_with(rest, " <-");
}

static struct error *parse_oops_frames(struct batch_parser *parser, struct slice line)
{
	struct log_frame frame = { .form = FORM_OOPS };
	bool is_log = parser->log->kernel || parser->log->is_of_tracer || has_log_prefix(line);

	/* KASAN and lockdep print variables in the same form. */
	if (parser->log->names_variable || slice_find(line, " key      at:"))
		return NULL;
	for (struct slice rest = line; kernel_frame_find(rest, &frame.query);
	     rest = slice_between(slice_end(frame.query.text), slice_end(line))) {
		struct slice before = slice_trim(text_before(parser, frame.query.text), "", " ");

		if (!parser->entry->frame_count)
			call_trace_add(&parser->log->trace, line, &frame.query);
		frame.is_unreliable = before.size && slice_end(before)[-1] == '?';
		frame.is_guess = !is_log && !ends_like_frame(frame.query.text, line);
		TRY(add_frame(parser, frame));
	}
	return NULL;
}

/* The kernel prints a bare address for code that it has no name for. */
static bool parse_nameless(const struct batch_parser *parser, struct slice line,
			   struct log_frame *frame)
{
	const char *start = slice_find(line, "0xffff");

	if (!start)
		return false;

	struct slice before = slice_trim(slice_between(line.data, start), "", " ");
	struct slice word = slice_between(start, slice_end(line));

	*frame = (struct log_frame){ .query.text = word, .form = FORM_NAMELESS };
	if (!scan_hex(&word, &frame->query.address) || word.size)
		return false;
	return slice_is(program_counter_label(before), "RIP") ||
	       (parser->log->follows_frame &&
		(!before.size || is_one_of(slice_end(before)[-1], "]:")) &&
		(start - slice_end(before) == 2 || !before.size));
}

static bool parse_user_pc(struct batch_parser *parser, struct slice line, struct log_frame *frame)
{
	uint64_t address;

	if (!parser->map.map_size || !slice_skip_past(&line, "pc : ") || !scan_hex(&line, &address))
		return false;
	*frame = parser->map;
	parser->map.map_size = 0;
	return program_map_place(frame, address);
}

static struct error *parse_frames(struct batch_parser *parser, struct slice line)
{
	struct log_parser *log = parser->log;
	struct log_frame frame = { 0 };

	TRY(parse_oops_frames(parser, line));
	if (parser->entry->frame_count)
		return NULL;
	if (tracer_frame_parse(line, &frame)) {
		if (frame.form == FORM_NAMELESS && !log->follows_frame)
			return NULL;
		if (!log->follows_frame) /* each stack stands alone */
			begin_report(parser);
		frame.is_innermost = !log->follows_frame;
		frame.is_guess = !log->is_of_tracer || frame.form == FORM_NAMELESS;
		return add_frame(parser, frame);
	}
	if (slice_find(line, "]: unhandled exception") && program_map_parse(line, &frame))
		parser->map = frame;
	else if (program_frame_parse(line, &frame) || parse_user_pc(parser, line, &frame) ||
		 parse_nameless(parser, line, &frame))
		return add_frame(parser, frame);
	return NULL;
}

static struct error *parse_entry(struct batch_parser *parser)
{
	struct log_entry *entry = parser->entry;
	struct slice line = slice_trim(entry->text, "", " \t");

	entry->first_frame = parser->batch->frames.count;
	if (!line.size) {
		parser->log->follows_frame = false;
		return NULL;
	}
	if (begins_report(line))
		begin_report(parser);
	parser->log->is_of_tracer |= announces_tracer(line);
	TRY(parse_kernel(parser, line));
	TRY(parse_frames(parser, line));
	parser->log->follows_frame = entry->frame_count;
	parser->log->names_variable = slice_find(line, "belongs to the variable:");
	if (entry->frame_count && vec_last(&parser->batch->frames)->form != FORM_SEGFAULT)
		entry->column =
			text_before(parser,
				    parser->batch->frames.items[entry->first_frame].query.text)
				.size;
	return cpu_state_parse(parser->batch, parser->first_state, entry);
}

struct error *log_parse(struct log_parser *log, struct slice lines, struct log_batch *batch)
{
	struct batch_parser parser = { log, batch };

	if (!log->report)
		begin_report(&parser);
	TRY(log_split(lines, &log->line_count, batch));
	vec_for_each(entry, &batch->entries) {
		parser.entry = entry;
		TRY(parse_entry(&parser));
	}
	return NULL;
}

void log_parser_free(struct log_parser *parser)
{
	table_free(&parser->kernels);
	arena_free(&parser->arena);
}

void log_batch_free(struct log_batch *batch)
{
	vec_free(&batch->entries);
	vec_free(&batch->frames);
	vec_free(&batch->states);
	arena_free(&batch->arena);
}
