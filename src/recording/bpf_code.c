#include "recording/bpf_code.h"

#include <linux/bpf.h>
#include <linux/btf.h>

#include "recording/features.h"

#define LONGEST_STRING KIB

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
static struct cursor strings_of_btf(const struct recording_info *info, uint32_t id)
{
	struct cursor feature = feature_cursor(info, FEATURE_BPF_BTF);

	for (uint32_t count = cursor_u32(&feature); count && feature.left; count--) {
		uint32_t stored_id = cursor_u32(&feature);
		struct cursor btf = cursor_split(&feature, cursor_u32(&feature));
		struct btf_header header;

		if (stored_id != id || btf.left < sizeof(header))
			continue;
		memcpy(&header, btf.next, sizeof(header));
		cursor_take(&btf, (uint64_t)header.hdr_len + header.str_off);
		return cursor_split(&btf, header.magic == BTF_MAGIC ? header.str_len : 0);
	}
	return (struct cursor){ 0 };
}

static void put_string(struct text *text, struct cursor strings, uint32_t offset)
{
	cursor_take(&strings, offset);
	if (strings.left)
		text_put(text, strings.next,
			 strnlen((const char *)strings.next, MIN(strings.left, LONGEST_STRING)));
	text_put_char(text, '\0');
}

void bpf_code_put_lines(const struct recording_info *info, const struct recorded_bpf_code *function,
			struct text *lines)
{
	struct cursor strings = strings_of_btf(info, function->btf_id);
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
