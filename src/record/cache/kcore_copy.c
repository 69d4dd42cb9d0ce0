#include "record/cache/kcore_copy.h"

#include <errno.h>
#include <link.h>
#include <stdio.h>

#include "base/output_file.h"
#include "base/remove_tree.h"
#include "base/sort.h"
#include "object/kernel/generated_code.h"
#include "object/kernel/layout.h"
#include "record/cache/kernel_lists.h"

#define PAGE (4 * KIB)
#define GENERATED_CODE_SIZE (64 * KIB) /* at least, since its end is only measured */
#define MAX_CODE_SIZE (1 * GIB)

struct kcore_extent {
	uint64_t start, end;
};

struct kcore_extents {
	VEC(struct kcore_extent) list;
};

static struct error *open_kcore(const char *root, struct kcore *kcore)
{
	struct error *error = kcore_open(root, "/proc/kcore", kcore);

	return error ? error_wrap(error, "the kernel's code needs root, CONFIG_PROC_KCORE and "
					 "no kernel lockdown")
		     : NULL;
}

struct error *kcore_check(const char *root)
{
	AUTO(kcore_close) struct kcore kcore = { 0 };

	return open_kcore(root, &kcore);
}

/* Adds a range, rounded out to whole pages and clipped to what the kcore has. */
static struct error *add_extent(const struct kcore *kcore, struct runtime_addr start, uint64_t size,
				struct kcore_extents *extents)
{
	const struct mapping *range = kcore_range_at(kcore, start);

	if (!range || size > MAX_CODE_SIZE)
		return NULL;

	uint64_t first = MAX(start.value & ~(uint64_t)(PAGE - 1), range->start.value);
	uint64_t wanted = align_up(start.value - first + size, PAGE);
	uint64_t available = range->size - (first - range->start.value);

	return vec_push(&extents->list,
			(struct kcore_extent){ first, first + MIN(wanted, available) });
}

static struct error *add_generated_code(const struct kcore *kcore, const struct kallsyms *kallsyms,
					struct kcore_extents *extents)
{
	AUTO(vec_free) struct generated_code code = { 0 };

	TRY(generated_code_list(kallsyms, kcore, &code));
	vec_for_each(function, &code.functions)
		TRY(add_extent(kcore, function->start, MAX(function->size, GENERATED_CODE_SIZE),
			       extents));
	return NULL;
}

static struct error *merge(struct kcore_extents *extents)
{
	struct kcore_extent *all = extents->list.items;
	size_t kept = 0;

	TRY(sort_by_key(all, extents->list.count, sizeof(*all)));
	vec_for_each(extent, &extents->list) {
		if (kept && extent->start <= all[kept - 1].end)
			all[kept - 1].end = MAX(all[kept - 1].end, extent->end);
		else
			all[kept++] = *extent;
	}
	extents->list.count = kept;
	return NULL;
}

static struct error *find_code(const struct kernel_lists *lists, const struct kcore *kcore,
			       struct kcore_extents *extents)
{
	AUTO(kernel_layout_free) struct kernel_layout layout = { 0 };
	struct kernel_layout_options where = {
		.root = lists->root,
		.parsed = &lists->kallsyms,
		.skip_modules = true,
	};

	TRY(kernel_layout_read(&where, &layout));
	if (layout.size)
		TRY(add_extent(kcore, layout.start, layout.size, extents));
	if (!extents->list.count)
		return error_new(ERROR_NOT_FOUND,
				 "kallsyms does not say where the code is in %s; "
				 "check kernel.kptr_restrict",
				 kcore->file.path);
	vec_for_each(module, &lists->modules.modules)
		TRY(add_extent(kcore, module->start, module->size, extents));
	TRY(add_generated_code(kcore, &lists->kallsyms, extents));
	return merge(extents);
}

static struct error *put_headers(const struct kcore *kcore, const struct kcore_extents *extents,
				 struct text *image)
{
	ElfW(Ehdr) header;

	TRY(file_read_at(&kcore->file, 0, &header, sizeof(header)));
	if (header.e_ehsize != sizeof(header) || extents->list.count >= PN_XNUM)
		return error_new(ERROR_UNSUPPORTED, "%s: of another word size or byte order",
				 kcore->file.path);
	header.e_phoff = sizeof(header);
	header.e_phnum = (uint16_t)extents->list.count;
	header.e_shoff = header.e_shnum = header.e_shstrndx = 0;
	text_put(image, &header, sizeof(header));

	size_t start = align_up(sizeof(header) + header.e_phnum * sizeof(ElfW(Phdr)), PAGE);
	size_t offset = start;

	vec_for_each(extent, &extents->list) {
		size_t size = extent->end - extent->start;
		ElfW(Phdr) segment = { .p_type = PT_LOAD,
				       .p_flags = PF_R | PF_W | PF_X,
				       .p_offset = offset,
				       .p_vaddr = extent->start,
				       .p_filesz = size,
				       .p_memsz = size,
				       .p_align = PAGE };

		text_put(image, &segment, sizeof(segment));
		offset += size;
	}
	if (offset > MAX_CODE_SIZE)
		return error_new(ERROR_LIMIT, "%s: more than 1 GiB of code", kcore->file.path);
	text_repeat(image, '\0', start - image->size);
	return text_error(image);
}

static struct error *put_code(const struct kcore *kcore, struct kcore_extent extent,
			      struct text *image)
{
	for (size_t done; extent.start < extent.end; extent.start += done, image->size += done) {
		size_t left = extent.end - extent.start;

		if (!text_reserve(image, left))
			return error_no_memory();
		TRY(kcore_read(kcore, RUNTIME_ADDR(extent.start), image->data + image->size, left,
			       &done));
		if (!done)
			return error_new(ERROR_BAD_INPUT, "%s: cannot read address %#llx",
					 kcore->file.path, (unsigned long long)extent.start);
	}
	return NULL;
}

static struct error *write_text(const char *directory, const char *name, const struct text *text)
{
	TRY(text_error(text));
	return write_private_file(directory, name,
				  (struct bytes){ (const uint8_t *)text->data, text->size });
}

static struct error *write_lists(const char *directory, const struct kernel_lists *lists)
{
	const struct contents *kallsyms = &lists->kallsyms_text, *modules = &lists->modules_text;
	AUTO(text_free) struct text ids = { 0 };

	TRY(write_private_file(directory, "kallsyms",
			       (struct bytes){ kallsyms->data, kallsyms->size }));
	TRY(write_private_file(directory, "modules",
			       (struct bytes){ modules->data, modules->size }));
	module_ids_print(&ids, &lists->ids);
	return lists->ids.list.count ? write_text(directory, MODULE_IDS_FILE, &ids) : NULL;
}

static struct error *fill(const char *root, const char *directory)
{
	AUTO(kcore_close) struct kcore kcore = { 0 };
	AUTO(kernel_lists_free) struct kernel_lists lists = { 0 };
	AUTO(vec_free) struct kcore_extents extents = { 0 };
	AUTO(text_free) struct text image = { 0 };

	TRY(open_kcore(root, &kcore));
	TRY(kernel_lists_read(root, &lists));
	TRY(find_code(&lists, &kcore, &extents));
	TRY(put_headers(&kcore, &extents, &image));
	vec_for_each(extent, &extents.list)
		TRY(put_code(&kcore, *extent, &image));
	TRY(module_ids_end(root, &lists.ids));
	TRY(write_lists(directory, &lists));
	return write_text(directory, "kcore", &image);
}

struct error *kcore_copy(const char *root, const char *directory)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const char *name = path_base_name(directory);
	/* The draft has a hidden name, so that no reader takes it for a finished copy. */
	char *draft = TRY_ALLOC(
		arena_printf(&arena, "%.*s.%s.XXXXXX", (int)(name - directory), directory, name));

	if (!mkdtemp(draft))
		return error_system(errno, "cannot create %s", directory);

	struct error *error = fill(root, draft);

	if (!error && rename(draft, directory) != 0)
		error = error_system(errno, "cannot create %s", directory);
	return error_first(error, remove_tree(NULL, draft));
}
