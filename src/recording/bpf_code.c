#include "recording/bpf_code.h"

#include <endian.h>
#include <linux/bpf.h>
#include <linux/btf.h>

#include "base/scan.h"
#include "base/text.h"
#include "recording/features.h"

#define LONGEST_STRING KIB
#define NAME_PREFIX "bpf_prog_" /* the tag follows it */

struct stored_program {
	struct bpf_prog_info info;
	uint64_t arrays;
	struct cursor data;
};

static struct cursor stored_array(const struct stored_program *program, enum stored_bpf_array which,
				  uint64_t offset, uint64_t size)
{
	struct cursor data = program->data;

	cursor_take(&data, offset);
	return cursor_split(&data, program->arrays & which ? size : 0);
}

static struct bytes rest_of(struct cursor cursor)
{
	return (struct bytes){ cursor.next, cursor.left };
}

static struct error *add_functions(struct recording_info *recording,
				   const struct stored_program *program)
{
	const struct bpf_prog_info *info = &program->info;
	uint64_t count = info->nr_jited_ksyms;
	struct cursor code =
		stored_array(program, BPF_ARRAY_CODE, info->jited_prog_insns, info->jited_prog_len);
	struct cursor starts = stored_array(program, BPF_ARRAY_STARTS, info->jited_ksyms,
					    count * sizeof(uint64_t));
	struct cursor sizes = stored_array(program, BPF_ARRAY_SIZES, info->jited_func_lens,
					   count * sizeof(uint32_t));
	struct cursor tags = stored_array(program, BPF_ARRAY_TAGS, info->prog_tags,
					  (uint64_t)info->nr_prog_tags * BPF_TAG_SIZE);
	struct recorded_bpf_code function = { .program_id = info->id, .btf_id = info->btf_id };

	if (info->line_info_rec_size == sizeof(struct bpf_line_info) &&
	    info->jited_line_info_rec_size == sizeof(uint64_t) &&
	    info->nr_line_info == info->nr_jited_line_info) {
		function.lines =
			rest_of(stored_array(program, BPF_ARRAY_LINES, info->line_info,
					     info->nr_line_info * sizeof(struct bpf_line_info)));
		function.line_addresses = rest_of(
			stored_array(program, BPF_ARRAY_LINE_ADDRESSES, info->jited_line_info,
				     info->nr_line_info * sizeof(uint64_t)));
	}
	while (starts.left && sizes.left) {
		const void *tag = cursor_take(&tags, BPF_TAG_SIZE);

		function.start = RUNTIME_ADDR(cursor_u64(&starts));
		function.size = cursor_u32(&sizes);
		function.code = rest_of(cursor_split(&code, function.size));
		memcpy(function.tag, tag ?: info->tag, BPF_TAG_SIZE);
		TRY(vec_push(&recording->bpf_code, function));
	}
	return NULL;
}

struct error *bpf_code_decode(struct recording_info *info, struct cursor feature)
{
	for (uint32_t count = cursor_u32(&feature); count && !info->is_swapped; count--) {
		uint32_t size = cursor_u32(&feature);
		uint32_t data_size = cursor_u32(&feature);
		struct stored_program program = { .arrays = cursor_u64(&feature) };
		const void *stored = cursor_take(&feature, size);

		program.data = cursor_split(&feature, data_size);
		if (feature.overrun)
			break;
		memcpy(&program.info, stored, MIN(size, sizeof(program.info)));
		TRY(add_functions(info, &program));
	}
	return NULL;
}

/* Lines need only the strings of a program's BTF. */
static struct error *index_strings(struct bpf_code_index *index)
{
	struct cursor feature = feature_cursor(index->info, FEATURE_BPF_BTF);

	for (uint32_t count = cursor_u32(&feature); count && feature.left; count--) {
		uint32_t id = cursor_u32(&feature);
		struct cursor btf = cursor_split(&feature, cursor_u32(&feature));
		struct btf_header header;

		if (btf.left < sizeof(header) || table_get(&index->strings, id))
			continue;
		memcpy(&header, btf.next, sizeof(header));
		cursor_take(&btf, (uint64_t)header.hdr_len + header.str_off);
		btf = cursor_split(&btf, header.magic == BTF_MAGIC ? header.str_len : 0);
		TRY(table_add(&index->strings, id,
			      TRY_ALLOC(arena_copy(&index->arena, &btf, sizeof(btf)))));
	}
	return NULL;
}

static void put_string(struct text *text, struct cursor strings, uint32_t offset)
{
	cursor_take(&strings, offset);
	if (strings.left)
		text_put(text, strings.next,
			 strnlen((const char *)strings.next, MIN(strings.left, LONGEST_STRING)));
	text_put_char(text, '\0');
}

static void put_lines(struct text *lines, const struct recorded_bpf_code *function,
		      struct cursor strings)
{
	struct cursor records = cursor_over(function->lines.data, function->lines.size, false);
	struct cursor addresses =
		cursor_over(function->line_addresses.data, function->line_addresses.size, false);

	while (strings.left && records.left && addresses.left) {
		uint64_t offset = cursor_u64(&addresses) - function->start.value;
		struct bpf_line_info record;

		memcpy(&record, cursor_take(&records, sizeof(record)), sizeof(record));
		if (offset >= function->size)
			continue;
		text_put(lines, (uint32_t[]){ (uint32_t)offset, record.line_col },
			 2 * sizeof(uint32_t));
		put_string(lines, strings, record.file_name_off);
		put_string(lines, strings, record.line_off);
	}
}

/* The functions that had one address and one tag, which is a hash of their instructions. */
struct indexed_bpf_code {
	struct runtime_addr start;
	uint64_t tag;
	struct bytes code, lines;
};

static uint64_t hash_function(struct runtime_addr start, uint64_t tag)
{
	return hash_add(hash_add(0, start.value), tag);
}

static struct indexed_bpf_code *find_indexed(const struct bpf_code_index *index,
					     struct runtime_addr start, uint64_t tag)
{
	struct indexed_bpf_code *each;

	table_for_each_match(each, &index->functions, hash_function(start, tag))
		if (each->start.value == start.value && each->tag == tag)
			break;
	return each;
}

static struct error *index_function(struct bpf_code_index *index,
				    const struct recorded_bpf_code *function)
{
	const struct cursor *strings = table_get(&index->strings, function->btf_id);
	uint64_t tag = be64toh(load_u64(function->tag, 0));
	struct indexed_bpf_code *known = find_indexed(index, function->start, tag);
	AUTO(text_free) struct text lines = { 0 };

	if (strings)
		put_lines(&lines, function, *strings);
	TRY(text_error(&lines));
	if (known) {
		/* The same instructions may come from other lines. */
		if (!lines.size || known->lines.size != lines.size ||
		    memcmp(known->lines.data, lines.data, lines.size) != 0)
			known->lines.size = 0;
		return NULL;
	}
	known = TRY_ALLOC(arena_new(&index->arena, struct indexed_bpf_code));
	*known = (struct indexed_bpf_code){ function->start, tag, function->code };
	known->lines.data = TRY_ALLOC(arena_copy(&index->arena, lines.data, lines.size));
	known->lines.size = lines.size;
	return table_add(&index->functions, hash_function(function->start, tag), known);
}

struct error *bpf_code_find(struct bpf_code_index *index, const struct ksymbol_record *ksymbol,
			    struct bytes *code, struct bytes *lines)
{
	const struct recording_info *info = index->info;
	struct slice name = slice_of(ksymbol->name);
	uint64_t tag;

	if (!index->indexed_count && info->bpf_code.count)
		TRY(index_strings(index));
	while (index->indexed_count < info->bpf_code.count)
		TRY(index_function(index, &info->bpf_code.items[index->indexed_count++]));
	if (!starts_with(ksymbol->name, NAME_PREFIX) ||
	    name.size < strlen(NAME_PREFIX) + 2 * sizeof(tag) ||
	    !scan_hex(&(struct slice){ name.data + strlen(NAME_PREFIX), 2 * sizeof(tag) }, &tag))
		return NULL;

	const struct indexed_bpf_code *found = find_indexed(index, ksymbol->start, tag);

	if (found) {
		*code = found->code;
		*lines = found->lines;
	}
	return NULL;
}

void bpf_code_index_free(struct bpf_code_index *index)
{
	table_free(&index->functions);
	table_free(&index->strings);
	arena_free(&index->arena);
}
