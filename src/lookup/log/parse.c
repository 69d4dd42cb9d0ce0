#include "lookup/log/parse.h"

#include "base/hash.h"
#include "base/limits.h"
#include "lookup/log/kernel_frame.h"
#include "lookup/log/lines.h"
#include "lookup/log/program_frame.h"
#include "lookup/log/tracer_frame.h"

#define LONGEST_REPORT (32 * KIB)

struct batch_parser {
	struct log_parser *log;
	struct log_batch *batch;
	struct log_entry *entry;

	struct cpu_state *state; /* the last of this report, or NULL */
	struct log_frame map;	 /* what arm64 said of a program's fault in this report */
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
	struct slice rest =
		slice_between(slice_end(lines) - MIN(lines.size, LONGEST_REPORT), slice_end(lines));
	size_t size = lines.size;

	take_log_line(&rest, '\n');
	while (rest.size) {
		struct slice line = take_log_line(&rest, '\n');

		size = begins_report(line) ? (size_t)(line.data - lines.data) : size;
	}
	return size;
}

static void begin_report(struct batch_parser *parser)
{
	parser->log->report = MAX(parser->log->report, parser->log->boot) + 1;
	parser->state = NULL;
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

static struct error *add_state(struct batch_parser *parser, enum arch arch)
{
	size_t frame = parser->entry->frame_count ? parser->entry->first_frame + 1 : 0;

	TRY(vec_push(&parser->batch->states, (struct cpu_state){ arch, frame }));
	parser->state = vec_last(&parser->batch->states);
	return NULL;
}

static struct slice text_before(const struct batch_parser *parser, struct slice part)
{
	return slice_between(parser->entry->text.data, part.data);
}

static struct error *parse_oops_frames(struct batch_parser *parser, struct slice line)
{
	struct log_frame frame = { .form = FORM_OOPS };

	for (struct slice rest = line; kernel_frame_find(rest, &frame.query);
	     rest = slice_between(slice_end(frame.query.text), slice_end(line))) {
		struct slice before = slice_trim(text_before(parser, frame.query.text), "", " ");

		if (!parser->entry->frame_count)
			call_trace_add(&parser->log->trace, line, &frame.query);
		frame.is_unreliable = before.size && slice_end(before)[-1] == '?';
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
		/* Each stack stands alone, and begins where the probe or the sample was. */
		if (!log->follows_frame)
			begin_report(parser);
		frame.query.is_program_counter = !log->follows_frame || frame.form == FORM_FUNCTION;
		frame.is_guess = !log->is_of_tracer;
		return add_frame(parser, frame);
	}
	if (slice_find(line, "]: unhandled exception") && program_map_parse(line, &frame))
		parser->map = frame;
	else if (program_frame_parse(line, &frame) || parse_user_pc(parser, line, &frame) ||
		 parse_nameless(parser, line, &frame))
		return add_frame(parser, frame);
	return NULL;
}

static struct error *parse_program_counter(struct batch_parser *parser, struct slice line)
{
	const struct log_entry *entry = parser->entry;
	struct slice label = program_counter_label(line);

	if (slice_is(label, "RIP"))
		return add_state(parser, slice_find(line, "RIP: 0023:") ? ARCH_I386 : ARCH_X86_64);
	if (slice_is(label, "pc"))
		return add_state(parser, ARCH_ARM64);
	if (slice_is_among(label, "EIP PC epc NIP ERA PSW"))
		return add_state(parser, slice_is(label, "EIP") ? ARCH_I386 : ARCH_UNKNOWN);
	/* A 32-bit program's ip has 8 digits, or leading zeros. Its file knows better. */
	if (entry->frame_count && vec_last(&parser->batch->frames)->form == FORM_SEGFAULT)
		return add_state(parser, ARCH_X86_64);
	return NULL;
}

/* "RAX: 0000000000000002", "RSP: 0018:ffffcf6a00453a88", "x9 : ffff80000808a5c4" */
static void parse_registers(struct cpu_state *state, struct slice rest)
{
	const struct calling_convention *convention = convention_of(state->arch);

	while (convention && rest.size) {
		struct slice before = slice_trim(slice_take_until(&rest, ":"), "", " ");
		const char *end = slice_end(before);

		slice_take_while(&rest, ": ");
		if (rest.size > 4 && rest.data[4] == ':')
			slice_cut(&rest, ':');

		struct slice digits = { rest.data, MIN(rest.size, 16) };
		uint64_t value;

		if (digits.size < 16 || !scan_hex(&digits, &value) || digits.size)
			continue;
		for (unsigned reg = 1; reg <= LAST_GENERAL_REGISTER; reg++) {
			const char *name = convention->register_names[reg];
			size_t length = name ? strlen(name) : SIZE_MAX;

			if (length > before.size || state->known_registers & REGISTER_BIT(reg) ||
			    memcmp(end - length, name, length) != 0)
				continue;
			state->registers[reg] = value;
			state->known_registers |= REGISTER_BIT(reg);
		}
	}
}

/* "00 00 <48> 8b 47 28" on x86, and "d503201f (f9401400)" on arm64. A wrap may cut anywhere. */
static bool parse_code_bytes(struct slice rest, size_t unit, struct cpu_state *state)
{
	size_t digit_count = 0, mark_count = 0;

	memset(state->code, 0, sizeof(state->code));
	for (const char *next = rest.data; next < slice_end(rest); next++) {
		size_t byte = digit_count / 2;

		if (*next == (unit == 1 ? '<' : '(')) {
			state->marked = byte;
			mark_count++;
		} else if (hex_digit(*next) >= 0 && byte < sizeof(state->code)) {
			uint8_t *stored = &state->code[byte ^ (unit - 1)];

			*stored = (uint8_t)(*stored << 4 | hex_digit(*next));
			digit_count++;
		} else if (!is_one_of(*next, " \t>)")) {
			return false;
		}
	}
	state->code_size = digit_count / 2 / unit * unit;
	return mark_count == 1 && state->marked % unit == 0 && state->marked < state->code_size;
}

static struct error *parse_code(struct batch_parser *parser, struct slice rest)
{
	bool has_words = memchr(rest.data, '(', rest.size);
	struct cpu_state alone = { has_words ? ARCH_ARM64 : ARCH_X86_64 };
	bool is_alone = !parser->state || parser->state->has_code_line;
	struct cpu_state *state = is_alone ? &alone : parser->state;

	if (!parse_code_bytes(rest, state->arch == ARCH_ARM64 ? 4 : 1, state))
		state->code_size = state->marked = 0;
	if (state->arch == ARCH_UNKNOWN || (is_alone && state->code_size < 16))
		return NULL;
	state->has_code_line = true;
	if (is_alone) {
		TRY(vec_push(&parser->batch->states, alone));
		parser->state = NULL;
	}
	parser->entry->state = parser->batch->states.count;
	return NULL;
}

static struct error *parse_entry(struct batch_parser *parser)
{
	struct log_entry *entry = parser->entry;
	struct slice line = slice_trim(entry->text, "", " \t"), code = line;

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
	TRY(parse_program_counter(parser, line));
	parser->log->follows_frame = entry->frame_count;
	if (entry->frame_count) {
		const char *start = parser->batch->frames.items[entry->first_frame].query.text.data;

		entry->column =
			parser->batch->frames.items[entry->first_frame].form == FORM_SEGFAULT
				? 0
				: (size_t)(start - line.data);
	} else if (slice_skip_past(&code, "Code: ")) {
		entry->column = line.size - code.size - strlen("Code: ");
		TRY(parse_code(parser, code));
	} else if (parser->state) {
		parse_registers(parser->state, line);
	}
	return NULL;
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
