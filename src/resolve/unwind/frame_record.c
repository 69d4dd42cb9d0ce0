#include "resolve/unwind/frame_record.h"

#include "disasm/encoding.h"
#include "resolve/unwind/state.h"

enum {
	SCANNED_BLOCK_SIZE = 32 * ARM64_INSTRUCTION_SIZE,
	MOST_BLOCKS = 32,
	LONGEST_PROLOGUE = 16, /* in instructions */
};

/* Places that control can reach before anything changes x29 or x30. */
struct reachable_code {
	uint64_t starts[MOST_BLOCKS];
	size_t count;
};

static struct error *read_code(struct object *object, uint64_t offset, uint8_t *buffer,
			       size_t *size)
{
	struct code_request request = {
		.place = { FILE_OFFSET(offset) },
		.time = UINT64_MAX,
		.source = CODE_BEST,
		.buffer = buffer,
		.size = *size,
	};
	struct code_read read;

	TRY(object_read_code(object, &request, &read));
	*size = read.size;
	return NULL;
}

static struct arm64_step step_at(const uint8_t *code)
{
	return arm64_step_of(first_word((struct bytes){ code, ARM64_INSTRUCTION_SIZE }));
}

static void add_start(struct reachable_code *reach, uint64_t start)
{
	for (size_t i = 0; i < reach->count; i++)
		if (reach->starts[i] == start)
			return;
	if (reach->count < MOST_BLOCKS)
		reach->starts[reach->count++] = start;
}

static bool block_returns_or_links(struct reachable_code *reach, uint64_t start, struct bytes code)
{
	for (size_t at = 0; at + ARM64_INSTRUCTION_SIZE <= code.size;
	     at += ARM64_INSTRUCTION_SIZE) {
		struct arm64_step step = step_at(code.data + at);

		if (step.effect == ARM64_RETURNS || step.effect == ARM64_LINKS_RECORD)
			return true;
		if (step.effect == ARM64_JUMPS || step.effect == ARM64_MAY_JUMP)
			add_start(reach, start + at + (uint64_t)step.distance);
		if (step.effect == ARM64_JUMPS || step.effect == ARM64_MAY_CHANGE_FRAME)
			return false;
	}
	if (code.size == SCANNED_BLOCK_SIZE)
		add_start(reach, start + SCANNED_BLOCK_SIZE);
	return false;
}

/* Finding one path is enough, since all paths through an instruction agree about the frame. */
static struct error *returns_or_links_next(const struct mapped_address *location, bool *answer)
{
	struct reachable_code reach = { { location->offset.value }, 1 };

	*answer = false;
	for (size_t i = 0; i < reach.count && !*answer; i++) {
		uint8_t code[SCANNED_BLOCK_SIZE];
		size_t size = sizeof(code);

		TRY(read_code(location->object, reach.starts[i], code, &size));
		*answer = block_returns_or_links(&reach, reach.starts[i],
						 (struct bytes){ code, size });
	}
	return NULL;
}

static struct error *has_just_linked(const struct mapped_address *location, bool *answer)
{
	struct arm64_step step = { ARM64_GOES_ON };

	for (uint64_t back = 1; back <= LONGEST_PROLOGUE && step.effect == ARM64_GOES_ON; back++) {
		uint8_t code[ARM64_INSTRUCTION_SIZE];
		size_t size = sizeof(code);

		TRY(read_code(location->object, location->offset.value - back * size, code, &size));
		if (size < sizeof(code))
			break;
		step = step_at(code);
	}
	*answer = step.effect == ARM64_LINKS_RECORD;
	return NULL;
}

static bool keeps_link_register(const struct unwind_rule *rule)
{
	if (rule->is_signal_frame || rule->return_register != ARM64_LINK_REGISTER)
		return false;
	for (size_t i = 0; i < rule->saved_count; i++)
		if (rule->saved[i].target == ARM64_LINK_REGISTER)
			return false;
	return true;
}

/*
 * The CFI does not say when a saved x29 is replaced. It may also leave out epilogues, and describe
 * a prologue only at its end. The code settles those.
 */
struct error *frame_record_is_missing(const struct mapped_address *location,
				      const struct unwind_rule *rule, bool *is_missing)
{
	bool has_record;

	*is_missing = false;
	if (rule && rule->is_outermost)
		return NULL;
	if (!rule || !keeps_link_register(rule))
		return returns_or_links_next(location, is_missing);
	TRY(has_just_linked(location, &has_record));
	*is_missing = !has_record;
	return NULL;
}
