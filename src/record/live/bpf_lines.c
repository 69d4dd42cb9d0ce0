#include "record/live/bpf_lines.h"

#include <bpf/bpf.h>
#include <unistd.h>

#include "base/limits.h"
#include "recording/bpf_code.h"

/* perf refuses a struct that is newer than its own, so we store it as Linux 5.0 had it. */
#define STORED_INFO_SIZE (offsetof(struct bpf_prog_info, prog_tags) + sizeof(uint64_t))

static struct error *add_btf(struct bpf_lines *lines, int fd, uint32_t id)
{
	struct bpf_btf_info info = { 0 };
	uint32_t info_size = sizeof(info);

	if (bpf_obj_get_info_by_fd(fd, &info, &info_size) || !info.btf_size)
		return NULL;

	uint32_t size = info.btf_size;
	AUTO_FREE uint8_t *btf = TRY_ALLOC(calloc(1, size));

	info = (struct bpf_btf_info){ .btf = (uintptr_t)btf, .btf_size = size };
	if (bpf_obj_get_info_by_fd(fd, &info, &info_size))
		return NULL;
	text_put(&lines->btf, (uint32_t[]){ id, size }, 2 * sizeof(uint32_t));
	text_put(&lines->btf, btf, size);
	return table_add(&lines->kept_btf, id, lines);
}

static struct error *keep_btf(struct bpf_lines *lines, uint32_t id)
{
	int fd = table_get(&lines->kept_btf, id) ? -1 : bpf_btf_get_fd_by_id(id);

	if (fd < 0)
		return NULL;

	struct error *error = add_btf(lines, fd, id);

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
		.nr_func_info = functions,
		.func_info_rec_size = sizeof(struct bpf_func_info),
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
		{ &info.func_info, functions * sizeof(struct bpf_func_info) }, /* perf needs it */
		{ &info.jited_func_lens, functions * sizeof(uint32_t) },
	};
	uint32_t info_size = STORED_INFO_SIZE;
	size_t size = 0;

	if (!count || !functions || sizes->nr_func_info != functions ||
	    lines->programs.size + lines->btf.size > LIMIT_BPF_LINES)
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

	const uint64_t kinds = BPF_ARRAY_STARTS | BPF_ARRAY_SIZES | BPF_ARRAY_FUNCTIONS |
			       BPF_ARRAY_LINES | BPF_ARRAY_LINE_ADDRESSES | BPF_ARRAY_TAGS;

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
	return store_list(info, FEATURE_BPF_BTF, (uint32_t)lines->kept_btf.count, &lines->btf);
}

void bpf_lines_free(struct bpf_lines *lines)
{
	text_free(&lines->programs);
	text_free(&lines->btf);
	table_free(&lines->kept_btf);
}
