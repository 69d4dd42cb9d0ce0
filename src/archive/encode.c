#include "archive/encode.h"

#include "format/dwarf/cfi/unwind_rule.h"

uint64_t string_pool_add(struct string_pool *strings, const char *string)
{
	struct text *pool = &strings->pool;
	const void *offset;

	if (!string)
		return 0;
	if (!pool->size)
		text_put_char(pool, '\0');

	uint64_t hash = hash_string(string), start = pool->size;

	table_for_each_match(offset, &strings->offsets, hash)
		if (streq(pool->data + (uintptr_t)offset, string))
			return (uintptr_t)offset;

	text_put(pool, string, strlen(string) + 1);
	if (!pool->failed) {
		AUTO(error_freep)
		struct error *error = table_add(&strings->offsets, hash, (void *)(uintptr_t)start);

		pool->failed = error;
	}
	return start;
}

void string_pool_free(struct string_pool *strings)
{
	text_free(&strings->pool);
	table_free(&strings->offsets);
}

void encode_number(struct encoder to, uint64_t number)
{
	text_put_uleb128(to.out, number);
}

void encode_bytes(struct encoder to, struct bytes bytes)
{
	encode_number(to, bytes.size);
	text_put(to.out, bytes.data, bytes.size);
}

void encode_string(struct encoder to, const char *string)
{
	encode_number(to, string_pool_add(to.strings, string));
}

static void encode_build_id(struct encoder to, const struct build_id *id)
{
	encode_bytes(to, (struct bytes){ id->bytes, id->size });
}

void encode_identity(struct encoder to, const struct identity *identity)
{
	encode_number(to, identity->kind);
	encode_string(to, identity->path);
	encode_build_id(to, &identity->build_id);
	encode_number(to, identity->major);
	encode_number(to, identity->minor);
	encode_number(to, identity->inode);
	encode_number(to, identity->inode_generation);
	encode_number(to, identity->is_32_bit);
	encode_number(to, (uint32_t)identity->pid);
	encode_number(to, identity->mapping.start.value);
	encode_number(to, identity->mapping.offset.value);
	encode_number(to, identity->mapping.size);
	encode_string(to, identity->reference_symbol);
	encode_number(to, identity->reference_address.value);
}

void encode_verdict(struct encoder to, const struct source_verdict *source)
{
	encode_string(to, source->kind);
	encode_string(to, source->path);
	encode_number(to, source->verdict);
	encode_string(to, source->reason);
	encode_string(to, source->remedy);
	encode_number(to, source->is_forced);
	encode_number(to, source->used_for);
	encode_build_id(to, &source->build_id);
}

void encode_segment(struct encoder to, const struct segment *segment)
{
	if (!segment->size)
		return;
	encode_number(to, segment->offset.value);
	encode_number(to, segment->start.value);
	encode_number(to, segment->size);
}

void encode_symbol(struct encoder to, const struct symbol *symbol)
{
	if (!symbol->name && !symbol->size)
		return;
	encode_string(to, symbol->name);
	encode_number(to, symbol->offset.value);
	encode_number(to, symbol->size);
	encode_number(to, symbol->version);
	encode_number(to, symbol->is_plt);
	encode_number(to, symbol->is_label);
}

void encode_lines(struct encoder to, const struct source_lines *lines)
{
	vec_for_each(level, &lines->levels) {
		encode_string(to, level->function);
		encode_string(to, level->file);
		encode_number(to, level->line);
		encode_number(to, level->column);
	}
}

void encode_source_stamp(struct encoder to, const struct source_line *line)
{
	if (!line || (!line->md5 && !line->built_by))
		return;
	encode_number(to, line->built_by);
	encode_bytes(to, (struct bytes){ line->md5, line->md5 ? SOURCE_MD5_SIZE : 0 });
}

static void encode_recovery(struct encoder to, const struct register_recovery *recovery)
{
	encode_number(to, recovery->kind);
	encode_number(to, recovery->target);
	encode_number(to, recovery->source);
	encode_number(to, (uint32_t)recovery->offset);
	encode_bytes(to, (struct bytes){ recovery->expression, recovery->expression_size });
}

void encode_unwind_rule(struct encoder to, const struct unwind_rule *rule)
{
	if (!rule)
		return;
	encode_number(to, rule->return_register);
	encode_number(to, rule->is_outermost);
	encode_number(to, rule->is_signal_frame);
	encode_recovery(to, &rule->cfa);
	encode_number(to, rule->saved_count);
	for (size_t i = 0; i < rule->saved_count; i++)
		encode_recovery(to, &rule->saved[i]);
	if (rule->switches_stack || rule->ends_function)
		encode_number(to, rule->switches_stack);
	if (rule->ends_function)
		encode_number(to, true);
}

void encode_code(struct encoder to, const struct code_request *request,
		 const struct code_read *read)
{
	bool is_relocated = request->relocated && memchr(request->relocated, 1, read->size);

	if (!read->size)
		return;
	encode_number(to, read->source);
	encode_string(to, read->path);
	encode_number(to, read->arch);
	encode_number(to, read->is_thumb);
	encode_number(to, read->is_current);
	encode_string(to, read->section);
	encode_number(to, read->section_offset);
	encode_bytes(to, (struct bytes){ request->buffer, read->size });
	encode_bytes(to, (struct bytes){ request->relocated, is_relocated ? read->size : 0 });
}
