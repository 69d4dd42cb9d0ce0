#include "record/live/bpf_lines.h"

#include <bpf/bpf.h>
#include <linux/btf.h>
#include <unistd.h>

#include "base/limits.h"
#include "recording/bpf_code.h"

/* perf refuses a struct that is newer than its own, so we store it as Linux 5.0 had it. */
#define STORED_INFO_SIZE (offsetof(struct bpf_prog_info, prog_tags) + sizeof(uint64_t))

static struct error *add_strings(struct bpf_lines *lines, int fd, uint32_t id)
{
	struct bpf_btf_info info = { 0 };
	uint32_t info_size = sizeof(info);
	struct btf_header header;

	if (bpf_obj_get_info_by_fd(fd, &info, &info_size) || info.btf_size < sizeof(header))
		return NULL;

	AUTO_FREE uint8_t *btf = TRY_ALLOC(calloc(1, info.btf_size));
	struct cursor all = cursor_over(btf, info.btf_size, false);

	info = (struct bpf_btf_info){ .btf = (uintptr_t)btf, .btf_size = info.btf_size };
	if (bpf_obj_get_info_by_fd(fd, &info, &info_size))
		return NULL;
	memcpy(&header, btf, sizeof(header));
	cursor_take(&all, (uint64_t)header.hdr_len + header.str_off);

	struct cursor strings = cursor_split(&all, header.str_len);

	/* The types are many times larger, and lines do not refer to them. */
	header = (struct btf_header){ BTF_MAGIC, BTF_VERSION, .hdr_len = sizeof(header),
				      .str_len = (uint32_t)strings.left };
	text_put(&lines->strings, (uint32_t[]){ id, header.hdr_len + header.str_len },
		 2 * sizeof(uint32_t));
	text_put(&lines->strings, &header, sizeof(header));
	text_put(&lines->strings, strings.next, strings.left);
	return table_add(&lines->kept_btf, id, lines);
}

static struct error *keep_btf(struct bpf_lines *lines, uint32_t id)
{
	int fd = table_get(&lines->kept_btf, id) ? -1 : bpf_btf_get_fd_by_id(id);

	if (fd < 0)
		return NULL;

	struct error *error = add_strings(lines, fd, id);

	close(fd);
	return error;
}

struct error *bpf_lines_add(struct bpf_lines *lines, int fd, const struct bpf_prog_info *sizes)
{
	uint32_t functions = sizes->nr_jited_ksyms, count = sizes->nr_jited_line_info;
	struct bpf_prog_info info = {
		.nr_jited_ksyms = functions,
		.nr_jited_func_lens = functions,
		.nr_prog_tags = functions,
		.nr_line_info = count,
		.line_info_rec_size = sizeof(struct bpf_line_info),
		.nr_jited_line_info = count,
		.jited_line_info_rec_size = sizeof(uint64_t),
	};
	const struct {
		__u64 *pointer;
		size_t size;
	} arrays[] = {
		{ &info.jited_ksyms, functions * sizeof(uint64_t) },
		{ &info.prog_tags, (size_t)functions * BPF_TAG_SIZE },
		{ &info.jited_line_info, count * sizeof(uint64_t) },
		{ &info.line_info, count * sizeof(struct bpf_line_info) },
		{ &info.jited_func_lens, functions * sizeof(uint32_t) },
	};
	uint32_t info_size = STORED_INFO_SIZE;
	size_t size = 0;

	if (!count || !functions || lines->programs.size + lines->strings.size > LIMIT_BPF_LINES)
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(arrays); size += arrays[i++].size)
		*arrays[i].pointer = size;

	AUTO_FREE uint8_t *data = TRY_ALLOC(calloc(1, size));

	for (size_t i = 0; i < ARRAY_SIZE(arrays); i++)
		*arrays[i].pointer += (uintptr_t)data;
	if (bpf_obj_get_info_by_fd(fd, &info, &info_size))
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(arrays); i++) {
		if (!*arrays[i].pointer) /* kptr_restrict hides it */
			return NULL;
		*arrays[i].pointer -= (uintptr_t)data;
	}

	const uint64_t kinds = BPF_ARRAY_STARTS | BPF_ARRAY_SIZES | BPF_ARRAY_LINES |
			       BPF_ARRAY_LINE_ADDRESSES | BPF_ARRAY_TAGS;

	text_put(&lines->programs, (uint32_t[]){ STORED_INFO_SIZE, (uint32_t)size },
		 2 * sizeof(uint32_t));
	text_put(&lines->programs, &kinds, sizeof(kinds));
	text_put(&lines->programs, &info, STORED_INFO_SIZE);
	text_put(&lines->programs, data, size);
	lines->program_count++;
	return keep_btf(lines, info.btf_id);
}

static struct error *store_list(struct recording_info *info, enum feature feature, uint32_t count,
				const struct text *entries)
{
	AUTO(text_free) struct text list = { 0 };

	text_put(&list, &count, sizeof(count));
	text_put(&list, entries->data, entries->size);
	TRY(error_first(text_error(entries), text_error(&list)));
	return recording_set_feature(info, feature,
				     (struct bytes){ (uint8_t *)list.data, list.size });
}

struct error *bpf_lines_store(const struct bpf_lines *lines, struct recording_info *info)
{
	if (!lines->program_count)
		return NULL;
	TRY(store_list(info, FEATURE_BPF_PROG_INFO, lines->program_count, &lines->programs));
	return store_list(info, FEATURE_BPF_BTF, (uint32_t)lines->kept_btf.count, &lines->strings);
}

void bpf_lines_free(struct bpf_lines *lines)
{
	text_free(&lines->programs);
	text_free(&lines->strings);
	table_free(&lines->kept_btf);
}
