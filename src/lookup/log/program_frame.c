#include "lookup/log/program_frame.h"

static bool take_hex(struct slice *rest, uint64_t *value)
{
	slice_skip(rest, "0x");

	struct slice digits = slice_take_while(rest, HEXADECIMALS);

	return scan_hex(&digits, value);
}

static struct slice after_last(struct slice text, char character)
{
	const char *found = memrchr(text.data, character, text.size);

	return found ? slice_between(found + 1, slice_end(text)) : text;
}

/* " in libx.so[START+SIZE]", or since Linux 6.10 " in libx.so[OFFSET,START+SIZE]" */
bool program_map_parse(struct slice rest, struct log_frame *frame)
{
	struct query *query = &frame->query;

	if (!slice_skip_past(&rest, " in "))
		return false;
	*frame = (struct log_frame){ .query = { .module = slice_take_until(&rest, "["),
						.is_address = true,
						.is_program_counter = true },
				     .form = FORM_SEGFAULT };
	if (!slice_skip(&rest, "[") || !take_hex(&rest, &query->address))
		return false;
	frame->file_offset = query->address;
	frame->has_file_offset = slice_skip(&rest, ",") && take_hex(&rest, &query->address);
	if (!slice_skip(&rest, "+") || !take_hex(&rest, &frame->map_size) ||
	    !slice_skip(&rest, "]"))
		return false;
	query->text = slice_between(query->module.data, rest.data);
	return query->module.size;
}

bool program_map_place(struct log_frame *frame, uint64_t program_counter)
{
	frame->query.address = program_counter - frame->query.address;
	return frame->query.address < frame->map_size;
}

/* "segfault at 0 ip 00007f3a4c000139 sp ...", or "traps: a[1] trap int3 ip:7f3a4c000139 sp:..." */
static bool parse_fault(struct slice line, struct log_frame *frame)
{
	struct slice rest = line;
	uint64_t address;

	if (!(slice_skip_past(&rest, "]: segfault at") || slice_skip_past(&rest, "traps: ")) ||
	    !(slice_skip_past(&rest, "ip:") || slice_skip_past(&rest, "ip ")) ||
	    !take_hex(&rest, &address) || !program_map_parse(rest, frame))
		return false;
	frame->query.is_program_counter = !slice_find(line, "trap int3");
	return program_map_place(frame, address);
}

static bool is_numbered(struct slice line)
{
	return slice_skip_past(&line, "#") && slice_take_while(&line, DECIMALS).size &&
	       slice_skip(&line, " ");
}

/* "#1 0x55d0c0a011a8 in main (/usr/bin/prog+0x11a8) (BuildId: 1f2e...)" */
static bool parse_sanitizer(struct slice line, struct log_frame *frame)
{
	struct slice rest = line, id = line;
	const char *plus = NULL;

	while (slice_skip_past(&rest, "+0x"))
		plus = rest.data - strlen("+0x");
	if (!plus || !slice_find(slice_between(line.data, plus), " (") || !is_numbered(line))
		return false;

	struct slice path = after_last(slice_between(line.data, plus), '(');

	/* It prints an address within the call, not the one after it. */
	*frame = (struct log_frame){
		.query = { .module = path, .is_address = true, .is_program_counter = true },
		.form = FORM_SANITIZER,
	};
	if (!path.size || !take_hex(&rest, &frame->query.address) || !slice_skip(&rest, ")"))
		return false;
	frame->query.text = slice_between(path.data, rest.data - 1);
	if (slice_skip_past(&id, "(BuildId: "))
		frame->query.build_id = slice_take_while(&id, HEXADECIMALS);
	return true;
}

/* Takes "[0x55d0c0a01234]" off the end. No program lies in the first pages. */
static bool take_runtime_address(struct slice *line, uint64_t *address)
{
	struct slice rest = after_last(*line, '[');
	const char *start = rest.data;

	if (start == line->data || !slice_starts_with(rest, "0x") || !take_hex(&rest, address) ||
	    !slice_is(rest, "]") || *address < 64 * KIB)
		return false;
	*line = slice_trim(slice_between(line->data, start - 1), "", " ");
	return true;
}

/* "./prog(+0x1234)[0x55d0c0a01234]", "./prog(main+0x12) [0x401146]", or "./prog[0x401146]" */
static bool parse_backtrace(struct slice line, struct log_frame *frame)
{
	struct slice before = line, inside = { 0 };
	struct query *query = &frame->query;

	*frame = (struct log_frame){ .form = FORM_BACKTRACE };

	bool has_address = take_runtime_address(&before, &query->address);

	if (before.size && slice_end(before)[-1] == ')' && slice_find(before, "(")) {
		inside = slice_trim(after_last(before, '('), "", ")");
		before = slice_between(before.data, inside.data - 1);
	}

	/* A path may hold spaces, but one that has no folder cannot be told from a prefix. */
	const char *slash = slice_find(before, "/");
	const char *start =
		after_last(slash ? slice_between(before.data, slash) : before, ' ').data;

	query->module = slice_trim(slice_between(start, slice_end(before)), "\t", "");
	query->text = slice_between(query->module.data, slice_end(line));
	if (!inside.size) {
		query->is_address = frame->is_guess = true;
		return has_address;
	}
	query->name = slice_take_until(&inside, "+");
	query->is_address = !query->name.size;
	frame->is_guess = !has_address && !query->is_address;
	return query->module.size && slice_skip(&inside, "+0x") &&
	       take_hex(&inside, query->is_address ? &query->address : &query->offset) &&
	       !inside.size;
}

bool program_frame_parse(struct slice line, struct log_frame *frame)
{
	return parse_fault(line, frame) || parse_backtrace(line, frame) ||
	       parse_sanitizer(line, frame);
}
