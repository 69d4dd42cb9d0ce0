#include "format/jit/jitdump.h"

#include <elf.h>

#define JITDUMP_MAGIC 0x4a695444
#define ENTRY_HEADER_SIZE 16
#define FLAG_CYCLE_TIMES 1
#define SAME_FILE_AS_BEFORE "\xff"
#define MAX_LINES_OF_ONE_LOAD 65536

/* V8 puts this in the header's padding. Its line addresses are too high by an ELF header's size. */
#define V8_MARK 0xdeadbeef

enum jitdump_record_type {
	JIT_CODE_LOAD,
	JIT_CODE_MOVE,
	JIT_CODE_DEBUG_INFO,
	JIT_CODE_CLOSE,
	JIT_CODE_UNWINDING_INFO,
};

void jitdump_parser_free(struct jitdump_parser *parser)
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

static struct error *read_debug_info(struct jitdump_parser *parser, struct cursor body)
{
	uint64_t address = cursor_u64(&body);
	uint64_t count = cursor_u64(&body);
	struct jit_details *details =
		take_from(&parser->awaiting_load, address)
			?: TRY_ALLOC(arena_new(parser->arena, struct jit_details));

	*details = (struct jit_details){
		.lines = body,
		.line_count = MIN(count, MAX_LINES_OF_ONE_LOAD),
		.line_base = address + parser->line_bias,
	};
	return table_add(&parser->awaiting_load, address, details);
}

/* The data is .eh_frame and then .eh_frame_hdr, though the specification has them the other way. */
static void read_unwinding_info(struct jitdump_parser *parser, struct cursor body)
{
	uint64_t size = cursor_u64(&body);

	size -= cursor_u64(&body);
	cursor_u64(&body); /* how much of the data is mapped */

	const uint8_t *table = cursor_take(&body, size);

	parser->next_eh_frame = (struct bytes){ table, table ? size : 0 };
	parser->has_unwind_records = true;
}

static void skip_thread_and_mapping(struct cursor *body)
{
	cursor_take(body, 2 * sizeof(uint32_t) + sizeof(uint64_t));
}

static struct error *read_load(struct jitdump_parser *parser, struct time_window came,
			       struct cursor body)
{
	skip_thread_and_mapping(&body);

	struct runtime_addr start = RUNTIME_ADDR(cursor_u64(&body));
	uint64_t size = cursor_u64(&body);
	uint64_t index = cursor_u64(&body);
	const char *name = cursor_string(&body);
	struct bytes eh_frame = parser->next_eh_frame;

	parser->next_eh_frame = (struct bytes){ 0 };
	if (body.overrun)
		return NULL;

	struct jit_details *details =
		take_from(&parser->awaiting_load, start.value)
			?: TRY_ALLOC(arena_new(parser->arena, struct jit_details));
	const uint8_t *code = cursor_take(&body, size);

	details->name = *name ? name : NULL;
	details->code = (struct bytes){ code, code ? size : 0 };
	details->eh_frame = eh_frame;
	details->first_address = start.value;
	details->is_swapped = parser->is_swapped;
	take_from(&parser->loaded, index);
	TRY(table_add(&parser->loaded, index, details));
	return code_history_add(parser->history, (struct jit_code){ .came = came,
								    .start = start,
								    .size = size,
								    .name = details->name,
								    .details = details });
}

static struct error *read_move(struct jitdump_parser *parser, struct time_window came,
			       struct cursor body)
{
	skip_thread_and_mapping(&body);

	struct runtime_addr from = RUNTIME_ADDR(cursor_u64(&body));
	struct runtime_addr to = RUNTIME_ADDR(cursor_u64(&body));
	uint64_t size = cursor_u64(&body);
	const struct jit_details *details = table_get(&parser->loaded, cursor_u64(&body));

	if (body.overrun)
		return NULL;
	TRY(code_history_add(parser->history, (struct jit_code){ came, from, size }));
	return code_history_add(parser->history,
				(struct jit_code){ .came = came,
						   .start = to,
						   .size = size,
						   .name = details ? details->name : NULL,
						   .details = details });
}

static struct error *read_record(struct jitdump_parser *parser, struct cursor *log)
{
	uint32_t type = cursor_u32(log);
	uint64_t size = cursor_u32(log);
	uint64_t time = cursor_u64(log);
	struct cursor body = cursor_split(log, size - ENTRY_HEADER_SIZE);
	struct time_window came =
		parser->is_timed ? (struct time_window){ time, time } : UNKNOWN_WINDOW;

	if (log->overrun)
		return NULL;
	if (type == JIT_CODE_LOAD)
		return read_load(parser, came, body);
	if (type == JIT_CODE_MOVE)
		return read_move(parser, came, body);
	if (type == JIT_CODE_UNWINDING_INFO)
		read_unwinding_info(parser, body);
	return type == JIT_CODE_DEBUG_INFO ? read_debug_info(parser, body) : NULL;
}

bool is_jitdump(struct bytes start)
{
	uint32_t magic = start.size >= sizeof(magic) ? load_u32(start.data, 0) : 0;

	return magic == JITDUMP_MAGIC || __builtin_bswap32(magic) == JITDUMP_MAGIC;
}

static void read_header(struct jitdump_parser *parser, struct cursor *log)
{
	log->swap = false;
	log->swap = parser->is_swapped = cursor_u32(log) != JITDUMP_MAGIC;
	cursor_u32(log); /* the version; all so far have the same layout */

	uint64_t header_size = cursor_u32(log);

	parser->arch = arch_from_elf((uint16_t)cursor_u32(log), true);
	if (cursor_u32(log) == V8_MARK)
		parser->line_bias =
			arch_is_32_bit(parser->arch) ? sizeof(Elf32_Ehdr) : sizeof(Elf64_Ehdr);
	cursor_take(log, sizeof(uint32_t) + sizeof(uint64_t)); /* the pid and the time */
	if (cursor_u64(log) & FLAG_CYCLE_TIMES)
		parser->is_timed = false;
	cursor_take(log, header_size - JITDUMP_HEADER_SIZE);
	parser->has_header = !log->overrun;
}

struct error *jitdump_parse(struct jitdump_parser *parser, struct bytes *data)
{
	struct cursor log = cursor_over(data->data, data->size, parser->is_swapped);

	if (!parser->has_header && is_jitdump(*data))
		read_header(parser, &log);
	while (parser->has_header && !log.overrun) {
		*data = (struct bytes){ log.next, log.left };
		TRY(read_record(parser, &log));
	}
	return NULL;
}

struct source_line jitdump_line_at(const struct jit_details *details, uint64_t offset)
{
	struct cursor entries = details->lines;
	struct source_line found = { 0 };
	const char *file = NULL;
	uint64_t nearest = 0;

	for (uint64_t i = 0; i < details->line_count; i++) {
		uint64_t start = cursor_u64(&entries) - details->line_base;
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
