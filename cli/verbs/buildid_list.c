#include <elf.h>
#include <inttypes.h>

#include "cli/common.h"
#include "cli/console.h"
#include "format/elf/elf_file.h"
#include "object/kernel/layout.h"
#include "object/names.h"
#include "record/sampled_objects.h"

struct buildid_list_options {
	bool with_hits, kernel, kernel_maps;
};

static void print_entry(struct text *text, const struct build_id *id, const char *path)
{
	text_printf(text, "%-40s ", build_id_hex(id).text);
	text_put_safe(text, path);
	text_put_char(text, '\n');
}

static void print_map(struct text *text, const struct build_id *id, struct runtime_addr start,
		      uint64_t size, const char *path)
{
	text_printf(text, "%s %16" PRIx64 " %16" PRIx64 " ", build_id_hex(id).text, start.value,
		    start.value + size);
	text_put_safe(text, path);
	text_put_char(text, '\n');
}

static struct error *list_kernel(struct text *text, const char *root, bool with_maps)
{
	AUTO(kernel_layout_free) struct kernel_layout layout = { 0 };

	TRY(kernel_layout_read(&(struct kernel_layout_options){ .root = root }, &layout));
	if (!layout.build_id.size)
		return error_new(ERROR_NOT_FOUND,
				 "%s/sys/kernel/notes: is missing or has no build-id", root ?: "");
	if (!with_maps) {
		text_printf(text, "%s\n", build_id_hex(&layout.build_id).text);
		return NULL;
	}
	print_map(text, &layout.build_id, layout.start, layout.size, HOST_KERNEL_NAME);
	vec_for_each(module, &layout.modules)
		print_map(text, &module->build_id, module->start, module->size, module->path);
	return NULL;
}

/*
 * Leaves `file` open only if it is an ELF file. Any other path goes to the reader of recordings,
 * which reports what is wrong with it.
 */
static struct error *open_if_elf(const char *path, struct file *file)
{
	char magic[SELFMAG] = "";

	if (!streq(path, "-"))
		TRY(error_tolerate(file_open(NULL, path, file)));
	if (file->path)
		TRY(error_tolerate(file_read_at(file, 0, magic, sizeof(magic))));
	if (memcmp(magic, ELFMAG, SELFMAG) != 0)
		file_close(file);
	return NULL;
}

static struct error *list_elf(struct text *text, const struct file *file)
{
	struct build_id id;

	TRY(elf_read_build_id(file, &id));
	if (!id.size)
		return error_new(ERROR_NOT_FOUND, "%s: this ELF file has no build-id", file->path);
	text_printf(text, "%s\n", build_id_hex(&id).text);
	return NULL;
}

static bool is_same_entry(const struct object *a, const struct object *b)
{
	const struct build_id *first = &a->identity.build_id, *second = &b->identity.build_id;

	return objects_share_path(a, b) &&
	       (build_id_matches(first, second) || (!first->size && !second->size));
}

/* As in perf, an object without a build-id is listed with blanks in place of the id. */
static void list_objects(struct text *text, struct object_list *list)
{
	const struct object *last = NULL;

	object_list_sort(list);
	vec_for_each(each, &list->objects) {
		if (object_can_have_build_id(*each) && !(last && is_same_entry(last, *each))) {
			last = *each;
			print_entry(text, &last->identity.build_id, last->identity.path);
		}
	}
}

/* Prints the header's build-id table without repeats: old perf lists the vdso for each process. */
static struct error *list_table(struct text *text, const struct recording_info *info)
{
	AUTO(table_free) struct table listed = { 0 };

	vec_for_each(entry, &info->build_ids) {
		uint64_t key = hash_add(hash_string(entry->path),
					hash_bytes(entry->id.bytes, entry->id.size));

		if (table_get(&listed, key))
			continue;
		TRY(table_add(&listed, key, entry));
		print_entry(text, &entry->id, entry->path);
	}
	return NULL;
}

static struct error *list_recording(struct text *text, const struct common_options *common,
				    const char *path, bool with_hits)
{
	AUTO(input_close) struct input input = { 0 };
	AUTO(object_list_free) struct object_list sampled = { 0 };

	TRY(common_open_input(common, path, &input));
	/*
	 * The records must be read for a pipe, which may give a build-id at any point, and for a
	 * recording from a newer perf, which keeps the ids only in its mmap records.
	 */
	if (with_hits || input.info->is_pipe || !input.info->build_ids.count) {
		TRY(common_start_input(
			common, (struct resolve_options){ .stacks = true, .no_demangle = true },
			&input));
		TRY(find_sampled_objects(input.session, &sampled));
	}
	if (!with_hits && input.info->build_ids.count)
		return list_table(text, input.info);
	list_objects(text, &sampled);
	return NULL;
}

static struct error *list(struct text *text, const struct invocation *invocation)
{
	const struct buildid_list_options *options = invocation->options;
	const struct common_options *common = invocation->common;
	const char *path = invocation->arguments[0];
	AUTO(file_close) struct file elf = { 0 };
	size_t files = invocation->argument_count + common->inputs.list.count;

	if ((options->kernel || options->kernel_maps) && (files || options->with_hits))
		return error_new(ERROR_USAGE,
				 "-k and -m describe the running kernel, and take no file");
	if (options->kernel || options->kernel_maps)
		return list_kernel(text, common->search.root, options->kernel_maps);
	if (files > 1)
		return error_new(ERROR_USAGE, "it takes one file");
	if (!path)
		TRY(common_input_path(common, &path));
	TRY(open_if_elf(path, &elf));
	return elf.path ? list_elf(text, &elf)
			: list_recording(text, common, path, options->with_hits);
}

static struct error *run(struct invocation *invocation)
{
	AUTO(text_free) struct text text = { 0 };

	TRY(list(&text, invocation));
	return text_flush(&text, console_output());
}

#define OPTION(member) offsetof(struct buildid_list_options, member)

static const struct flag flags[] = {
	{ 'H', "with-hits", FLAG_BOOL, OPTION(with_hits), NULL,
	  "list only the objects that hold a sample or one of its callers" },
	{ 'k', "kernel", FLAG_BOOL, OPTION(kernel), NULL,
	  "print the build-id of the running kernel" },
	{ 'm', "kernel-maps", FLAG_BOOL, OPTION(kernel_maps), NULL,
	  "print the build-ids and addresses of the running kernel and its modules" },
	{ 0 },
};

static const struct verb_example examples[] = {
	{ "perfsym buildid-list", "list the build-ids in perf.data" },
	{ "perfsym buildid-list --with-hits -i server.data",
	  "see which files are needed to name its samples" },
	{ "perfsym buildid-list /usr/bin/ls", "print the build-id of a program" },
	{ "perfsym buildid-list -k", "print the build-id of the running kernel" },
	{ 0 },
};

const struct verb buildid_list_verb = {
	.name = "buildid-list",
	.summary = "list the build-ids in a recording, of an ELF file or of the kernel",
	.synopsis = "[FILE]",
	.description =
		"For a recording, prints its table of build-ids, each with the object's path. If "
		"it has no table, prints the sampled objects, with the ids that its map records "
		"give. Only recorded ids are shown, never those of the files that are here now: "
		"`perfsym inject -b` adds those.\n"
		"FILE is the same as -i FILE, and may be an ELF file.\n",
	.examples = examples,
	.flags = flags,
	.options_size = sizeof(struct buildid_list_options),
	.common_flags = FLAGS_INPUT | FLAGS_SOURCES | FLAGS_FILTERS | FLAGS_DUMP,
	.run = run,
};
