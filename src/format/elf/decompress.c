#include "format/elf/decompress.h"

#define ZLIB_CONST
#include <lzma.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "base/limits.h"

#define STEP_SIZE (256 * KIB)
#define XZ_MEMORY_LIMIT (256 * MIB) /* `xz -9` needs 65 MiB */

/* The output buffer grows as data comes, since a size that the input declares may be false. */
struct decompressor_output {
	const char *name;
	size_t limit;
	struct text text;
};

static struct error *check_limit(const struct decompressor_output *output)
{
	if (output->text.size <= output->limit)
		return NULL;
	return error_new(ERROR_LIMIT, "%s: expands beyond the limit of %zu bytes", output->name,
			 output->limit);
}

/* Yields room for STEP_SIZE bytes. */
static struct error *make_room(struct decompressor_output *output, uint8_t **room)
{
	TRY(check_limit(output));
	if (!text_reserve(&output->text, STEP_SIZE))
		return error_no_memory();
	*room = (uint8_t *)output->text.data + output->text.size;
	return NULL;
}

static struct error *damaged(const struct decompressor_output *output, const char *format)
{
	return error_new(ERROR_BAD_INPUT, "%s: its %s data is damaged or cut short", output->name,
			 format);
}

static struct error *expand_xz(struct bytes input, struct decompressor_output *output)
{
	AUTO(lzma_end) lzma_stream stream = { .next_in = input.data, .avail_in = input.size };
	lzma_ret status = lzma_stream_decoder(&stream, XZ_MEMORY_LIMIT, 0);

	while (status == LZMA_OK) {
		TRY(make_room(output, &stream.next_out));
		stream.avail_out = STEP_SIZE;
		status = lzma_code(&stream, LZMA_FINISH);
		output->text.size += STEP_SIZE - stream.avail_out;
	}
	if (status == LZMA_MEM_ERROR)
		return error_no_memory();
	return status == LZMA_STREAM_END ? NULL : damaged(output, "xz");
}

DEFINE_AUTO(ZSTD_freeDCtx, ZSTD_DCtx)

static struct error *expand_zstd(struct bytes input, struct decompressor_output *output)
{
	AUTO(ZSTD_freeDCtxp) ZSTD_DCtx *context = ZSTD_createDCtx();
	ZSTD_inBuffer in = { input.data, input.size, 0 };

	if (!context)
		return error_no_memory();
	for (;;) {
		uint8_t *room = NULL;

		TRY(make_room(output, &room));

		ZSTD_outBuffer out = { room, STEP_SIZE, 0 };
		size_t wanted = ZSTD_decompressStream(context, &out, &in);

		output->text.size += out.pos;
		if (!wanted && in.pos == in.size)
			return NULL;
		if (ZSTD_getErrorCode(wanted) == ZSTD_error_memory_allocation)
			return error_no_memory();
		if (ZSTD_isError(wanted) || (in.pos == in.size && out.pos < out.size))
			return damaged(output, "zstd");
	}
}

static struct error *expand_gzip(struct bytes input, struct decompressor_output *output)
{
	AUTO(inflateEnd)
	z_stream stream = { .next_in = input.data,
			    .avail_in = (uInt)MIN(input.size, (size_t)UINT32_MAX) };
	int status = inflateInit2(&stream, MAX_WBITS + 16); /* 16: with gzip's header */

	while (status == Z_OK) {
		TRY(make_room(output, &stream.next_out));
		stream.avail_out = STEP_SIZE;
		status = inflate(&stream, Z_NO_FLUSH);
		output->text.size += STEP_SIZE - stream.avail_out;
	}
	if (status == Z_MEM_ERROR)
		return error_no_memory();
	return status == Z_STREAM_END ? NULL : damaged(output, "gzip");
}

static const struct compression_format {
	const char *magic;
	struct error *(*expand)(struct bytes input, struct decompressor_output *output);
} formats[] = {
	{ "\3757zXZ", expand_xz },
	{ "\x28\xb5\x2f\xfd", expand_zstd },
	{ "\x1f\x8b", expand_gzip },
};

static const struct compression_format *format_of(struct bytes data)
{
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		size_t length = strlen(formats[i].magic);

		if (data.size >= length && memcmp(data.data, formats[i].magic, length) == 0)
			return &formats[i];
	}
	return NULL;
}

bool is_compressed(struct bytes data)
{
	return format_of(data);
}

size_t expansion_limit(size_t stored_size)
{
	uint64_t by_ratio = LIMIT_FREE_EXPANSION + (uint64_t)stored_size * LIMIT_EXPANSION;

	return (size_t)MIN(by_ratio, LIMIT_DECOMPRESSED_SIZE);
}

struct error *decompress(const char *name, struct bytes data, size_t limit,
			 struct contents *contents)
{
	const struct compression_format *format = format_of(data);
	struct decompressor_output output = { .name = name, .limit = limit };

	*contents = (struct contents){ 0 };
	if (!format)
		return error_new(ERROR_BAD_INPUT, "%s: not xz, zstd or gzip data", name);

	struct error *error = format->expand(data, &output) ?: check_limit(&output);

	if (error)
		text_free(&output.text);
	else
		*contents = (struct contents){ (uint8_t *)output.text.data, output.text.size };
	return error;
}
