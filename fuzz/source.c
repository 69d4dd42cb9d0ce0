/*
 * The input is a file that a sound recording needs: a program, a kallsyms, a jitdump, and so on.
 *
 * Its first byte picks a case, the folder of that number. There `input` is a link to the file to
 * replace under `root`, and `perf.data` is the recording.
 */
#include <stdio.h>
#include <unistd.h>

#include "format/elf/sdt.h"
#include "format/kernel/kallsyms_table.h"
#include "fuzz/harness.h"
#include "object/kernel/layout.h"

struct fuzz_case_paths {
	char input[16], root[16], recording[16];
};

static struct error *read_layout(const char *root)
{
	AUTO(kernel_layout_free) struct kernel_layout layout = { 0 };

	return kernel_layout_read(&(struct kernel_layout_options){ root }, &layout);
}

static struct error *read_markers(const char *path)
{
	AUTO(elf_file_closep) struct elf_file *file = NULL;
	AUTO(vec_free) struct sdt_markers markers = { 0 };

	TRY(elf_file_open(NULL, path, false, &file));
	TRY(sdt_markers_read(file, &markers));
	vec_sort(&markers.list, sdt_marker_compare);
	return NULL;
}

/* A boot table is found only beside the real /proc, and its checksum would stop every mutation. */
static struct error *read_boot_table(struct bytes table)
{
	AUTO(kallsyms_free) struct kallsyms kallsyms = { 0 };
	AUTO(text_free) struct text copy = { 0 };

	TRY(kallsyms_table_parse(table, "table", &kallsyms));
	kallsyms_table_put(&copy, &kallsyms);
	vec_for_each(each, &kallsyms.core.entries)
		if (kallsyms_count_up_to(&kallsyms.core, each->address) >
		    kallsyms.core.entries.count)
			abort();
	return NULL;
}

static struct error *use_sources(const struct fuzz_case_paths *paths)
{
	AUTO(reader_closep) struct reader *reader = NULL;

	TRY(reader_open(paths->recording, &fuzz_reader_options, &reader));
	return explain_and_annotate(reader_source(reader), options_under(paths->root));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct fuzz_case_paths paths;

	if (!size)
		return 0;
	snprintf(paths.input, sizeof(paths.input), "%u/input", data[0]);
	snprintf(paths.root, sizeof(paths.root), "%u/root", data[0]);
	snprintf(paths.recording, sizeof(paths.recording), "%u/perf.data", data[0]);
	if (access(paths.root, F_OK) != 0)
		return 0;

	replace_file(paths.input, (struct bytes){ data + 1, size - 1 });
	accept_error(read_layout(paths.root));
	accept_error(read_markers(paths.input));
	accept_error(read_boot_table((struct bytes){ data + 1, size - 1 }));
	accept_error(use_sources(&paths));
	return 0;
}
