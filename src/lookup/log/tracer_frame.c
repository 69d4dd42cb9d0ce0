#include "lookup/log/tracer_frame.h"

#include "lookup/log/kernel_frame.h"

#define NAME_CHARACTERS DECIMALS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_.$"

static bool take_name(struct slice *rest, struct query *query)
{
	*query = (struct query){ .name = slice_take_while(rest, NAME_CHARACTERS) };
	query->text = query->name;
	return query->name.size && !is_one_of(*query->name.data, DECIMALS);
}

static void take_module(struct slice *rest, struct query *query)
{
	kernel_frame_take_module(query, *rest);
	*rest = slice_trim(slice_between(slice_end(query->text), slice_end(*rest)), " ", "");
	if (slice_is(query->module, "kernel")) /* as bcc calls it */
		query->module = (struct slice){ 0 };
}

/* "    vfs_write+248", perhaps after the address, and in hex as from bcc */
static bool parse_stack_line(struct slice rest, struct query *query)
{
	uint64_t address;

	if (!slice_take_while(&rest, " \t").size)
		return false;
	if (slice_starts_with(rest, "ffff"))
		scan_hex(&rest, &address);
	if (!take_name(&rest, query) || !slice_skip(&rest, "+"))
		return false;

	bool is_hex = slice_skip(&rest, "0x");
	struct slice digits = slice_take_while(&rest, is_hex ? HEXADECIMALS : DECIMALS);

	if (!(is_hex ? scan_hex : scan_decimal)(&digits, &query->offset))
		return false;
	query->text = slice_between(query->text.data, rest.data);
	take_module(&rest, query);
	return !rest.size || slice_is(rest, "([kernel.kallsyms])");
}

/* " => vfs_write", "12.345678: vfs_write <-ksys_write", or " 0)  |  vfs_write() {" */
static bool parse_function(struct slice line, struct query *query)
{
	const char *bar = memrchr(line.data, '|', line.size);
	struct slice rest = slice_trim(line, " ", "");
	const char *follower = "";

	if (bar && slice_find(slice_between(line.data, bar), ") ")) {
		rest = slice_trim(slice_between(bar + 1, slice_end(line)), " ", "");
		follower = "()";
	} else if (slice_find(line, " <-") && slice_skip_past(&rest, "] ") &&
		   slice_skip_past(&rest, ": ")) {
		follower = "<-";
	} else if (!slice_skip(&rest, "=> ")) {
		return false;
	}
	if (!take_name(&rest, query))
		return false;
	take_module(&rest, query);
	return follower[0] ? slice_starts_with(rest, follower) : !rest.size;
}

/* "    0x7f3a4c029d90" */
static bool parse_user_address(struct slice line, struct query *query)
{
	struct slice word = slice_trim(line, " \t", "");

	*query = (struct query){ .text = word };
	return slice_starts_with(word, "0x") && scan_hex(&word, &query->address) && !word.size &&
	       query->address <= INT64_MAX;
}

bool tracer_frame_parse(struct slice line, struct log_frame *frame)
{
	if (parse_stack_line(line, &frame->query))
		frame->form = FORM_UNSIZED;
	else if (parse_function(line, &frame->query))
		frame->form = FORM_FUNCTION;
	else if (parse_user_address(line, &frame->query))
		frame->form = FORM_NAMELESS;
	else
		return false;
	return true;
}

bool announces_tracer(struct slice line)
{
	return slice_starts_with(line, "# tracer: ") || slice_find(line, ": <stack trace>") ||
	       (slice_starts_with(line, "Attach") && slice_find(line, " probe")) ||
	       (slice_starts_with(line, "@") && slice_find(line, "[") && !slice_find(line, "]"));
}
