#include "archive/tar.h"

#include <inttypes.h>
#include <stdio.h>
#include <zstd_errors.h>

#include "base/limits.h"

#define CHUNK_SIZE (128 * KIB)
#define COMPRESSION_LEVEL 7

struct tar_header {
	char name[TAR_NAME_SIZE], mode[8], owner[8], group[8], size[12], modified[12], checksum[8];
	char type, link[100], magic[8], owner_name[32], group_name[32], device[16], prefix[155];
	char padding[12];
};

static uint64_t checksum_of(struct tar_header header)
{
	uint64_t sum = 0;

	memset(header.checksum, ' ', sizeof(header.checksum));
	for (size_t i = 0; i < sizeof(header); i++)
		sum += ((const uint8_t *)&header)[i];
	return sum;
}

/*
 * Writes octal, or big-endian binary behind a marker if the number is too large, as GNU tar does.
 */
static void put_number(char *field, size_t size, uint64_t number)
{
	size_t digits = size - 1; /* a NUL follows them */

	if (number >> 3 * digits == 0) {
		for (size_t i = digits; i--; number >>= 3)
			field[i] = (char)('0' + (number & 7));
		return;
	}
	for (size_t i = size; i--; number >>= 8)
		field[i] = (char)(number & 0xff);
	field[0] = (char)0x80;
}

static uint64_t get_number(const char *field, size_t size)
{
	bool is_binary = field[0] & 0x80;
	uint64_t number = 0;

	for (size_t i = is_binary; i < size; i++) {
		if (is_binary)
			number = number << 8 | (uint8_t)field[i];
		else if (field[i] >= '0' && field[i] <= '7')
			number = number << 3 | (uint64_t)(field[i] - '0');
	}
	return number;
}

struct error *tar_writer_open(struct tar_writer *tar, struct sink *out, unsigned jobs)
{
	*tar = (struct tar_writer){ out, TRY_ALLOC(ZSTD_createCCtx()) };
	ZSTD_CCtx_setParameter(tar->compressor, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
	ZSTD_CCtx_setParameter(tar->compressor, ZSTD_c_checksumFlag, 1);
	/* A libzstd built without threads refuses the parameter, and compresses on this thread. */
	ZSTD_CCtx_setParameter(tar->compressor, ZSTD_c_nbWorkers, (int)jobs);
	return NULL;
}

static struct error *compress(struct tar_writer *tar, const void *data, size_t size,
			      ZSTD_EndDirective step)
{
	ZSTD_inBuffer input = { data, size };
	uint8_t chunk[CHUNK_SIZE];
	size_t pending;

	do {
		ZSTD_outBuffer output = { chunk, sizeof(chunk) };

		pending = ZSTD_compressStream2(tar->compressor, &output, &input, step);
		if (ZSTD_isError(pending))
			return error_no_memory();
		TRY(tar->out->write(tar->out, chunk, output.pos));
	} while (input.pos < size || (step == ZSTD_e_end && pending));
	tar->position += size;
	return NULL;
}

static struct error *pad(struct tar_writer *tar)
{
	static const uint8_t zeros[TAR_BLOCK];

	return compress(tar, zeros, -tar->position % TAR_BLOCK, ZSTD_e_continue);
}

static struct error *begin_member(struct tar_writer *tar, const char *name, uint64_t size,
				  time_t modified)
{
	struct tar_header header = {
		.mode = "0000600",
		.owner = "0000000",
		.group = "0000000",
		.type = '0',
		.magic = { 'u', 's', 't', 'a', 'r', 0, '0', '0' },
	};

	if (snprintf(header.name, sizeof(header.name), "%s", name) >= TAR_NAME_SIZE)
		return error_new(ERROR_LIMIT, "%s: the name is too long for an archive", name);
	put_number(header.size, sizeof(header.size), size);
	put_number(header.modified, sizeof(header.modified), (uint64_t)MAX(modified, 0));
	put_number(header.checksum, sizeof(header.checksum) - 1, checksum_of(header));
	TRY(pad(tar));
	return compress(tar, &header, sizeof(header), ZSTD_e_continue);
}

struct error *tar_add_bytes(struct tar_writer *tar, const char *name, time_t modified,
			    const struct text *contents)
{
	TRY(text_error(contents));
	TRY(begin_member(tar, name, contents->size, modified));
	return compress(tar, contents->data, contents->size, ZSTD_e_continue);
}

struct error *tar_add_file(struct tar_writer *tar, const char *name, const struct file *file)
{
	uint64_t size = (uint64_t)file->status.st_size;
	uint8_t chunk[CHUNK_SIZE];

	TRY(begin_member(tar, name, size, file->status.st_mtime));
	for (uint64_t done = 0; done < size; done += sizeof(chunk)) {
		size_t part = (size_t)MIN(size - done, sizeof(chunk));

		TRY(file_read_at(file, done, chunk, part));
		TRY(compress(tar, chunk, part, ZSTD_e_continue));
		notify_progress(tar->notifier, "compressing", done + part, size);
	}
	return NULL;
}

struct error *tar_writer_finish(struct tar_writer *tar)
{
	static const uint8_t end_marker[2 * TAR_BLOCK];

	TRY(pad(tar));
	return compress(tar, end_marker, sizeof(end_marker), ZSTD_e_end);
}

void tar_writer_close(struct tar_writer *tar)
{
	ZSTD_freeCCtx(TAKE(tar->compressor));
}

bool file_is_zstd(const struct file *file)
{
	uint8_t magic[4];
	AUTO(error_freep) struct error *error = file_read_at(file, 0, magic, sizeof(magic));

	return !error && memcmp(magic, "\x28\xb5\x2f\xfd", sizeof(magic)) == 0;
}

struct error *tar_reader_open(struct tar_reader *tar, const struct file *file)
{
	*tar = (struct tar_reader){ file, TRY_ALLOC(ZSTD_createDCtx()) };
	tar->input.src = TRY_ALLOC(malloc(CHUNK_SIZE));
	return NULL;
}

static struct error *damaged(const struct tar_reader *tar, const char *cause)
{
	return error_new(ERROR_BAD_INPUT, "%s: damaged before offset %#" PRIx64 ": %s",
			 tar->file->path, tar->file_position - (tar->input.size - tar->input.pos),
			 cause);
}

static struct error *decompress_some(struct tar_reader *tar, ZSTD_outBuffer *output)
{
	uint64_t file_size = (uint64_t)tar->file->status.st_size;
	size_t produced_before = output->pos;

	if (tar->input.pos == tar->input.size) {
		tar->input.size = (size_t)MIN(file_size - tar->file_position, CHUNK_SIZE);
		tar->input.pos = 0;
		TRY(file_read_at(tar->file, tar->file_position, (void *)tar->input.src,
				 tar->input.size));
		tar->file_position += tar->input.size;
		notify_progress(tar->notifier, "unpacking", tar->file_position, file_size);
	}

	size_t status = ZSTD_decompressStream(tar->decompressor, output, &tar->input);

	if (ZSTD_getErrorCode(status) == ZSTD_error_memory_allocation)
		return error_no_memory();
	if (ZSTD_isError(status))
		return damaged(tar, ZSTD_getErrorName(status));
	tar->frame_is_complete = status == 0;
	tar->position += output->pos - produced_before;
	if (!tar->input.size && output->pos == produced_before)
		return damaged(tar, "it is cut short");
	if (tar->position > LIMIT_FREE_EXPANSION + file_size * LIMIT_COMPRESSION_RATIO)
		return error_new(ERROR_LIMIT, "%s: expands to more than %d times its size",
				 tar->file->path, LIMIT_COMPRESSION_RATIO);
	return NULL;
}

static struct error *read_exactly(struct tar_reader *tar, void *buffer, size_t size)
{
	for (ZSTD_outBuffer output = { buffer, size }; output.pos < size;)
		TRY(decompress_some(tar, &output));
	return NULL;
}

struct error *tar_copy(struct tar_reader *tar, struct sink *sink)
{
	uint8_t chunk[CHUNK_SIZE];

	while (tar->unread) {
		size_t part = (size_t)MIN(tar->unread, sizeof(chunk));

		TRY(read_exactly(tar, chunk, part));
		tar->unread -= part;
		if (sink)
			TRY(sink->write(sink, chunk, part));
	}
	return NULL;
}

struct error *tar_next(struct tar_reader *tar, struct tar_member *member)
{
	struct tar_header header;

	TRY(tar_copy(tar, NULL));
	TRY(read_exactly(tar, &header, -tar->position % TAR_BLOCK));
	TRY(read_exactly(tar, &header, sizeof(header)));
	*member = (struct tar_member){ 0 };
	if (!header.name[0]) {
		while (!tar->frame_is_complete)
			TRY(decompress_some(tar, &(ZSTD_outBuffer){ &header, sizeof(header) }));
		return NULL;
	}
	if (get_number(header.checksum, sizeof(header.checksum)) != checksum_of(header))
		return damaged(tar, "no tar header is there");

	memcpy(member->name, header.name, sizeof(header.name));
	member->size = tar->unread = get_number(header.size, sizeof(header.size));
	member->modified = (time_t)get_number(header.modified, sizeof(header.modified));
	member->is_regular = header.type == '0' || !header.type;
	return NULL;
}

void tar_reader_close(struct tar_reader *tar)
{
	ZSTD_freeDCtx(TAKE(tar->decompressor));
	free((void *)TAKE(tar->input.src));
}
