#include "lookup/log/cpu_state.h"

#include "lookup/log/kernel_frame.h"

#define REGISTER_LINES 12 /* at most, from a program counter to its last register */
#define MOST_MIXED_STATES 64

/* A kernel may say who printed a line: "[ T246]" for a task, and "[ C1]" for a CPU. */
static uint64_t caller_of(struct slice line)
{
	uint64_t number;

	if (!slice_skip_past(&line, "]["))
		return 0;

	struct slice tag = slice_trim(slice_take_until(&line, "]"), " ", "");
	bool is_cpu = slice_skip(&tag, "C");

	return (is_cpu || slice_skip(&tag, "T")) && scan_decimal(&tag, &number)
		       ? 2 * number + is_cpu + 1
		       : 0;
}

static struct cpu_state *last_state(const struct log_batch *batch, size_t first_state,
				    uint64_t caller)
{
	size_t count = batch->states.count;

	/* Another caller's heading does not end this one's report. */
	if (caller)
		first_state = count - MIN(count, MOST_MIXED_STATES);
	while (count > first_state && batch->states.items[count - 1].caller != caller &&
	       batch->states.count - count < MOST_MIXED_STATES)
		count--;
	return count > first_state && batch->states.items[count - 1].caller == caller
		       ? &batch->states.items[count - 1]
		       : NULL;
}

static bool lacks_registers(const struct cpu_state *state)
{
	uint8_t last = DWARF_REGISTER(state->arch == ARCH_ARM64 ? 0 : 15);

	return !(state->known_registers & REGISTER_BIT(last));
}

static struct error *add_state(struct log_batch *batch, const struct log_entry *entry,
			       enum arch arch)
{
	struct cpu_state state = { arch, entry->frame_count ? entry->first_frame + 1 : 0,
				   entry->number, caller_of(entry->text) };
	struct cpu_state *other = last_state(batch, 0, state.caller);
	bool is_of_program = state.frame && form_is_of_program(vec_last(&batch->frames)->form);

	/* With no call trace between them, two CPUs print at once, and their lines look alike. */
	if (other && !is_of_program && other->frame && lacks_registers(other) &&
	    state.line - other->line <= REGISTER_LINES &&
	    entry->first_frame - other->frame <= (arch == ARCH_ARM64)) {
		state.is_mixed = other->is_mixed = true;
		other->known_registers = 0;
		if (!other->has_code_line)
			state.frame = other->frame = 0;
	}
	return vec_push(&batch->states, state);
}

/* "RAX: 0000000000000002", "RSP: 0018:ffffcf6a00453a88", "x9 : ffff80000808a5c4" */
static void parse_registers(struct cpu_state *state, struct slice rest)
{
	const struct calling_convention *convention = convention_of(state->arch);

	while (convention && !state->is_mixed && rest.size) {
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
			size_t length = name ? strlen(name) : 0;

			if (!name || length > before.size ||
			    state->known_registers & REGISTER_BIT(reg) ||
			    memcmp(end - length, name, length) != 0)
				continue;
			state->registers[reg] = value;
			state->known_registers |= REGISTER_BIT(reg);
		}
	}
}

/*
 * "00 00 <48> 8b 47 28" on x86, and "d503201f (f9401400)" on arm64. A wrap may cut it anywhere, and
 * another message may follow.
 */
static bool parse_code_bytes(struct slice rest, struct cpu_state *state)
{
	size_t unit = state->arch == ARCH_ARM64 ? 4 : 1, digit_count = 0, mark_count = 0;
	struct slice code = slice_take_while(&rest, HEXADECIMALS " \t<>()");

	if (rest.size)
		code = slice_trim(code, "", HEXADECIMALS);
	for (const char *next = code.data; next < slice_end(code); next++) {
		size_t byte = digit_count / 2;

		if (*next == (unit == 1 ? '<' : '(')) {
			state->marked = byte;
			mark_count++;
		} else if (hex_digit(*next) >= 0 && byte < sizeof(state->code)) {
			uint8_t *stored = &state->code[byte ^ (unit - 1)];

			*stored = (uint8_t)(*stored << 4 | hex_digit(*next));
			digit_count++;
		}
	}
	state->code_size = digit_count / 2 / unit * unit;
	if (mark_count == 1 && state->marked % unit == 0 && state->marked < state->code_size)
		return true;
	state->code_size = state->marked = 0;
	return !digit_count; /* the kernel says in words that it could not read the code */
}

static struct error *parse_code(struct log_batch *batch, struct cpu_state *state,
				struct log_entry *entry, struct slice rest)
{
	struct cpu_state alone = { slice_find(rest, "(") ? ARCH_ARM64 : ARCH_X86_64,
				   .caller = UINT64_MAX };

	if (!state || state->has_code_line)
		state = &alone;
	state->has_code_line = state->arch != ARCH_UNKNOWN && parse_code_bytes(rest, state);
	if (!state->has_code_line || (state == &alone && state->code_size < 16))
		return NULL;
	if (state == &alone)
		TRY(vec_push(&batch->states, alone));
	entry->state =
		state == &alone ? batch->states.count : (size_t)(state - batch->states.items) + 1;
	return NULL;
}

struct error *cpu_state_parse(struct log_batch *batch, size_t first_state, struct log_entry *entry)
{
	struct slice line = entry->text, label = program_counter_label(line), code = line;

	if (slice_is(label, "RIP"))
		return add_state(batch, entry,
				 slice_find(line, "RIP: 0023:") ? ARCH_I386 : ARCH_X86_64);
	if (slice_is(label, "pc"))
		return add_state(batch, entry, ARCH_ARM64);
	if (slice_is_among(label, "EIP PC epc NIP ERA PSW"))
		return add_state(batch, entry, slice_is(label, "EIP") ? ARCH_I386 : ARCH_UNKNOWN);
	/* The line does not tell a 32-bit program, but its file does. */
	if (entry->frame_count && vec_last(&batch->frames)->form == FORM_SEGFAULT)
		return add_state(batch, entry, ARCH_X86_64);

	struct cpu_state *state = last_state(batch, first_state, caller_of(line));

	if (slice_skip_past(&code, "Code:")) {
		entry->column = line.size - code.size - strlen("Code:");
		return parse_code(batch, state, entry, code);
	}
	if (state && !entry->frame_count && entry->number - state->line <= 4 * REGISTER_LINES)
		parse_registers(state, line);
	return NULL;
}
