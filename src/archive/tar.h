/*
 * Reads and writes a zstd stream of ustar members, as `tar --zstd` does. Only regular files matter
 * to us. libarchive would do too, but it loads a dozen libraries at every start.
 *
 * A zeroed tar_writer or tar_reader counts as closed.
 */
#pragma once

#include <time.h>
#include <zstd.h>

#include "base/file.h"
#include "base/notifier.h"

enum {
	TAR_BLOCK = 512,
	TAR_NAME_SIZE = 100
};

struct tar_member {
	char name[TAR_NAME_SIZE + 1]; /* empty at the end of the archive */
	uint64_t size;
	time_t modified;
	bool is_regular;
};

struct tar_writer {
	struct sink *out;
	ZSTD_CCtx *compressor;
	uint64_t position;
	const struct notifier *notifier; /* for progress; may be set after opening */
};

/* Compresses on `jobs` threads. The output is the same for any number of them. */
MUST_CHECK struct error *tar_writer_open(struct tar_writer *tar, struct sink *out, unsigned jobs);
MUST_CHECK struct error *tar_add_bytes(struct tar_writer *tar, const char *name, time_t modified,
				       const struct text *contents);
MUST_CHECK struct error *tar_add_file(struct tar_writer *tar, const char *name,
				      const struct file *file);
MUST_CHECK struct error *tar_writer_finish(struct tar_writer *tar);
void tar_writer_close(struct tar_writer *tar);

struct tar_reader {
	const struct file *file;
	ZSTD_DCtx *decompressor;
	ZSTD_inBuffer input;
	uint64_t file_position, position, unread; /* `unread` is of the current member */
	bool frame_is_complete;
	const struct notifier *notifier; /* for progress; may be set after opening */
};

/* Whether the file begins as a zstd stream does. */
bool file_is_zstd(const struct file *file);

MUST_CHECK struct error *tar_reader_open(struct tar_reader *tar, const struct file *file);
/* Moves on to the next member. On reaching the end, it checks the stream's checksum. */
MUST_CHECK struct error *tar_next(struct tar_reader *tar, struct tar_member *member);
/* Writes the current member's contents to `sink`, or skips them if `sink` is NULL. */
MUST_CHECK struct error *tar_copy(struct tar_reader *tar, struct sink *sink);
void tar_reader_close(struct tar_reader *tar);
