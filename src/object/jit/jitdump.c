#include "object/jit/jitdump.h"

#include <elf.h>

#include "base/table.h"

#define JITDUMP_MAGIC 0x4a695444
#define HEADER_SIZE 40
#define RECORD_HEADER_SIZE 16
#define FLAG_CYCLE_TIMES 1
#define SAME_FILE_AS_BEFORE "\xff"
#define MAX_LINES_OF_ONE_LOAD 65536

/* V8 marks the header's padding so. Its lines' addresses are too high by an ELF header's size. */
#define V8_MARK 0xdeadbeef

enum record_type {
	JIT_CODE_LOAD,
	JIT_CODE_MOVE,
	JIT_CODE_DEBUG_INFO,
};

struct parser {
	struct arena *arena;
	struct code_history *history;
	uint64_t line_bias;
	struct table awaiting_load; /* details with only lines, by the code's address */
	struct table loaded;	    /* details, by the code's index */
};

static void parser_free(struct parser *parser)
{
	table_free(&parser->awaiting_load);
	table_free(&parser->loaded);
}

static struct jit_details *take_from(struct table *table, uint64_t key)
{
	struct jit_details *details = table_get(table, key);

	if (details)
		table_remove(table, key, details);
	return details;
}

static struct error *read_debug_info(struct parser *parser, struct cursor body)
{
	uint64_t address = cursor_u64(&body);
	uint64_t count = cursor_u64(&body);
	struct jit_details *details =
		take_from(&parser->awaiting_load, address)
			?: TRY_ALLOC(arena_new(parser->arena, struct jit_details));

	*details = (struct jit_details){
		.lines = body,
		.line_count = MIN(count, MAX_LINES_OF_ONE_LOAD),
		.line_origin = address + parser->line_bias,
	};
	return table_add(&parser->awaiting_load, address, details);
}

static void skip_thread_and_mapping(struct cursor *body)
{
	cursor_take(body, 2 * sizeof(uint32_t) + sizeof(uint64_t));
}

static struct error *read_load(struct parser *parser, uint64_t time, struct cursor body)
{
	skip_thread_and_mapping(&body);

	struct runtime_addr start = RUNTIME_ADDR(cursor_u64(&body));
	uint64_t size = cursor_u64(&body);
	uint64_t index = cursor_u64(&body);
	const char *name = cursor_string(&body);

	if (body.overrun)
		return NULL;

	struct jit_details *details =
		take_from(&parser->awaiting_load, start.value)
			?: TRY_ALLOC(arena_new(parser->arena, struct jit_details));
	const uint8_t *code = cursor_take(&body, size);

	details->name = *name ? name : NULL;
	details->code = (struct bytes){ code, code ? size : 0 };
	take_from(&parser->loaded, index);
	TRY(table_add(&parser->loaded, index, details));
	return code_history_add(parser->history, (struct jit_code){ .time = time,
								    .start = start,
								    .size = size,
								    .name = details->name,
								    .details = details });
}

static struct error *read_move(struct parser *parser, uint64_t time, struct cursor body)
{
	skip_thread_and_mapping(&body);

	struct runtime_addr from = RUNTIME_ADDR(cursor_u64(&body));
	struct runtime_addr to = RUNTIME_ADDR(cursor_u64(&body));
	uint64_t size = cursor_u64(&body);
	const struct jit_details *details = table_get(&parser->loaded, cursor_u64(&body));

	if (body.overrun)
		return NULL;
	TRY(code_history_add(parser->history, (struct jit_code){ time, from, size }));
	return code_history_add(parser->history,
				(struct jit_code){ .time = time,
						   .start = to,
						   .size = size,
						   .name = details ? details->name : NULL,
						   .details = details });
}

static struct error *read_records(struct parser *parser, struct cursor log)
{
	while (log.left) {
		uint32_t type = cursor_u32(&log);
		uint64_t size = cursor_u32(&log);
		uint64_t time = cursor_u64(&log);
		struct cursor body = cursor_split(&log, size - RECORD_HEADER_SIZE);

		if (log.overrun)
			break;
		if (type == JIT_CODE_LOAD)
			TRY(read_load(parser, time, body));
		else if (type == JIT_CODE_MOVE)
			TRY(read_move(parser, time, body));
		else if (type == JIT_CODE_DEBUG_INFO)
			TRY(read_debug_info(parser, body));
	}
	return code_history_finish(parser->history);
}

struct error *jitdump_parse(const char *name, struct bytes data, struct arena *arena,
			    struct jitdump_header *header, struct code_history *history)
{
	AUTO(parser_free) struct parser parser = { .arena = arena, .history = history };
	struct cursor log = cursor_over(data.data, data.size, false);
	uint32_t magic = cursor_u32(&log);

	log.swap = magic != JITDUMP_MAGIC;
	if (log.swap && __builtin_bswap32(magic) != JITDUMP_MAGIC)
		return error_new(ERROR_BAD_INPUT, "%s: not a jitdump", name);
	cursor_u32(&log); /* the version: all so far read the same */

	uint64_t header_size = cursor_u32(&log);
	uint16_t machine = (uint16_t)cursor_u32(&log);

	header->arch = arch_from_elf(machine, true);
	if (cursor_u32(&log) == V8_MARK)
		parser.line_bias =
			arch_is_32_bit(header->arch) ? sizeof(Elf32_Ehdr) : sizeof(Elf64_Ehdr);
	cursor_take(&log, sizeof(uint32_t) + sizeof(uint64_t)); /* the pid and the time */
	header->has_cycle_times = cursor_u64(&log) & FLAG_CYCLE_TIMES;
	cursor_take(&log, header_size - HEADER_SIZE);
	if (log.overrun)
		return error_new(ERROR_BAD_INPUT, "%s: its header is damaged or cut short", name);
	return read_records(&parser, log);
}

struct source_line jitdump_line_at(const struct jit_details *details, uint64_t offset)
{
	struct cursor entries = details->lines;
	struct source_line found = { 0 };
	const char *file = NULL;
	uint64_t nearest = 0;

	for (uint64_t i = 0; i < details->line_count; i++) {
		uint64_t start = cursor_u64(&entries) - details->line_origin;
		uint32_t line = cursor_u32(&entries);

		cursor_u32(&entries); /* a discriminator or a column, as the compiler likes */

		const char *name = cursor_string(&entries);

		if (entries.overrun)
			break;
		if (!streq(name, SAME_FILE_AS_BEFORE))
			file = name;
		if (start <= offset && start >= nearest) {
			nearest = start;
			found = (struct source_line){ details->name, file, line };
		}
	}
	return found;
}
