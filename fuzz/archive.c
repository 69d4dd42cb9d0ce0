/*
 * The input is an archive at any of its layers, since mutations seldom survive the outer ones: the
 * whole file, the tar inside it, or only the member `objects`, which then goes with ./perf.data.
 */
#include "archive/archive.h"

#include <zstd.h>

#include "base/cursor.h"
#include "base/remove_tree.h"
#include "fuzz/harness.h"

static struct error *use_objects(struct bytes objects, typeof(&print_script) view)
{
	AUTO(stored_recording_close) struct stored_recording stored = { 0 };
	struct session_options options = options_under("root");

	TRY(archive_reader_open(objects, "input", &stored.answers));
	TRY(reader_open("perf.data", &fuzz_reader_options, &stored.reader));
	options.search.interposer = archive_reader_interposer(stored.answers);
	return view(reader_source(stored.reader), options);
}

static struct error *use_archive(struct bytes archive)
{
	AUTO(stored_recording_close) struct stored_recording stored = { 0 };
	struct session_options options = options_under("root");

	replace_file("input", archive);
	accept_error(archive_extract("input", "extracted", NULL));
	TRY(remove_tree(NULL, "extracted"));
	TRY(stored_recording_open("input", &fuzz_reader_options, &stored));
	options.search.interposer = archive_reader_interposer(stored.answers);
	return print_script(reader_source(stored.reader), options);
}

static struct error *use_tar(struct bytes tar)
{
	size_t room = ZSTD_compressBound(tar.size);
	AUTO_FREE uint8_t *archive = TRY_ALLOC(malloc(room));

	return use_archive(
		(struct bytes){ archive, ZSTD_compress(archive, room, tar.data, tar.size, 1) });
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct bytes input = { data, size };
	struct cursor head = cursor_over(data, size, false), name = head;

	if (cursor_u32(&head) == ZSTD_MAGICNUMBER) {
		accept_error(use_archive(input));
	} else if (streq(cursor_string(&name), ARCHIVE_MANIFEST)) {
		accept_error(use_tar(input));
	} else {
		accept_error(use_objects(input, print_script));
		accept_error(use_objects(input, explain_and_annotate));
	}
	return 0;
}
