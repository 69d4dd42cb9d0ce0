#include "archive/decode.h"

#include "base/limits.h"
#include "base/text.h"
#include "format/dwarf/cfi/unwind_rule.h"

#define LAST_OBJECT_KIND ENUM_LAST(enum object_kind, OBJECT_FILE, OBJECT_ZIP)
#define LAST_VERDICT ENUM_LAST(enum verdict, VERDICT_NOT_FOUND, VERDICT_VERIFIED)
#define LAST_RECOVERY_KIND ENUM_LAST(enum recovery_kind, RECOVER_UNCHANGED, RECOVER_AT_REGISTER)
#define LAST_CODE_SOURCE ENUM_LAST(enum code_source, CODE_BEST, CODE_RECORDED)
#define LAST_ARCH ENUM_LAST(enum arch, ARCH_UNKNOWN, ARCH_LOONGARCH)
#define ALL_NEEDS (2 * ENUM_LAST(enum need, NEED_SYMBOLS, NEED_CODE) - 1)

uint64_t decode_number(struct decoder *from)
{
	return cursor_uleb128(&from->cursor);
}

uint32_t decode_up_to(struct decoder *from, uint64_t highest)
{
	uint64_t number = decode_number(from);

	from->cursor.overrun |= number > highest;
	return number > highest ? 0 : (uint32_t)number;
}

struct bytes decode_bytes(struct decoder *from)
{
	struct cursor taken = cursor_split(&from->cursor, decode_number(from));

	return (struct bytes){ taken.next, taken.left };
}

const char *decode_string(struct decoder *from)
{
	uint32_t offset = decode_up_to(from, from->strings.size ? from->strings.size - 1 : 0);

	return offset ? (const char *)from->strings.data + offset : NULL;
}

const char *decode_printable(struct decoder *from, const char *otherwise)
{
	const char *string = decode_string(from);

	return string && string_is_safe(string) ? string : otherwise;
}

static struct build_id decode_build_id(struct decoder *from)
{
	struct bytes bytes = decode_bytes(from);

	return bytes.size ? build_id_from_bytes(bytes.data, bytes.size) : (struct build_id){ 0 };
}

struct identity decode_identity(struct decoder *from)
{
	struct identity identity = { .kind = decode_up_to(from, LAST_OBJECT_KIND) };

	identity.path = decode_string(from) ?: "";
	identity.build_id = decode_build_id(from);
	identity.major = decode_up_to(from, UINT32_MAX);
	identity.minor = decode_up_to(from, UINT32_MAX);
	identity.inode = decode_number(from);
	identity.inode_generation = decode_number(from);
	identity.is_32_bit = decode_number(from);
	identity.pid = (int32_t)decode_up_to(from, UINT32_MAX);
	identity.mapping.start.value = decode_number(from);
	identity.mapping.offset.value = decode_number(from);
	identity.mapping.size = decode_number(from);
	identity.reference_symbol = decode_string(from);
	identity.reference_address.value = decode_number(from);
	return identity;
}

struct source_verdict decode_verdict(struct decoder *from)
{
	struct source_verdict source = { .kind = decode_printable(from, "source") };

	source.path = decode_printable(from, "");
	source.verdict = decode_up_to(from, LAST_VERDICT);
	source.reason = decode_printable(from, "");
	source.remedy = decode_printable(from, NULL);
	source.is_forced = decode_number(from);
	source.used_for = decode_up_to(from, ALL_NEEDS);
	source.build_id = decode_build_id(from);
	return source;
}

struct segment decode_segment(struct decoder *from)
{
	struct segment segment = { .offset.value = decode_number(from) };

	segment.start.value = decode_number(from);
	segment.size = decode_number(from);
	return segment;
}

struct symbol decode_symbol(struct decoder *from)
{
	struct symbol symbol = { .name = decode_string(from) };

	symbol.offset.value = decode_number(from);
	symbol.size = decode_number(from);
	symbol.version = decode_number(from);
	symbol.is_plt = decode_number(from);
	symbol.is_label = decode_number(from);
	return symbol;
}

struct error *decode_lines(struct decoder *from, struct source_lines *lines)
{
	while (from->cursor.left && lines->levels.count <= LIMIT_INLINE_DEPTH) {
		struct source_line level = { .function = decode_string(from) };

		level.file = decode_string(from);
		level.line = decode_up_to(from, UINT32_MAX);
		level.column = decode_up_to(from, UINT32_MAX);
		TRY(vec_push(&lines->levels, level));
	}
	return NULL;
}

void decode_source_stamp(struct decoder *from, struct source_line *line)
{
	line->built_by = decode_number(from);

	struct bytes md5 = decode_bytes(from);

	line->md5 = md5.size == SOURCE_MD5_SIZE ? md5.data : NULL;
}

static struct register_recovery decode_recovery(struct decoder *from)
{
	struct register_recovery recovery = { .kind = (uint8_t)decode_up_to(from,
									    LAST_RECOVERY_KIND) };

	recovery.target = (uint8_t)decode_up_to(from, UNWIND_REGISTERS - 1);
	recovery.source = (uint8_t)decode_up_to(from, UINT8_MAX);
	recovery.offset = (int32_t)decode_up_to(from, UINT32_MAX);
	recovery.expression_size = (uint8_t)decode_up_to(from, UINT8_MAX);
	recovery.expression = cursor_take(&from->cursor, recovery.expression_size);
	return recovery;
}

struct error *decode_unwind_rule(struct decoder *from, struct arena *arena,
				 const struct unwind_rule **result)
{
	struct unwind_rule *rule = TRY_ALLOC(arena_new(arena, struct unwind_rule));

	rule->return_register = (uint8_t)decode_up_to(from, UNWIND_REGISTERS - 1);
	rule->is_outermost = decode_number(from);
	rule->is_signal_frame = decode_number(from);
	rule->cfa = decode_recovery(from);
	rule->saved_count = (uint8_t)decode_up_to(from, UNWIND_REGISTERS);

	struct register_recovery *saved =
		TRY_ALLOC(arena_array(arena, (size_t)rule->saved_count + 1, sizeof(*saved)));

	for (size_t i = 0; i < rule->saved_count; i++)
		saved[i] = decode_recovery(from);
	rule->saved = saved;
	rule->switches_stack = from->cursor.left && decode_number(from);
	rule->ends_function = from->cursor.left && decode_number(from);
	*result = from->cursor.overrun ? NULL : rule;
	return NULL;
}

void decode_code(struct decoder *from, uint64_t skipped, const struct code_request *request,
		 struct code_read *result)
{
	struct code_read read = { .source = decode_up_to(from, LAST_CODE_SOURCE) };

	read.path = decode_printable(from, "");
	read.arch = decode_up_to(from, LAST_ARCH);
	read.is_thumb = decode_number(from);
	read.is_current = decode_number(from);
	read.section = decode_printable(from, NULL);
	read.section_offset = decode_number(from) + (read.section ? skipped : 0);

	struct bytes code = decode_bytes(from);
	struct bytes relocated = decode_bytes(from);

	if (from->cursor.overrun || skipped >= code.size)
		return;
	read.size = MIN(request->size, code.size - (size_t)skipped);
	memcpy(request->buffer, code.data + skipped, read.size);
	if (request->relocated && relocated.size == code.size)
		memcpy(request->relocated, relocated.data + skipped, read.size);
	*result = read;
}
