/* The records are those of PKWARE's APPNOTE.TXT, section 4.3. */
#include "format/zip.h"

#include <elf.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>

#include "base/cursor.h"
#include "base/limits.h"
#include "base/proc_maps.h"

enum {
	ZIP_LOCAL_MAGIC = 0x04034b50,
	ZIP_CENTRAL_MAGIC = 0x02014b50,
	ZIP_END_MAGIC = 0x06054b50,
	ZIP64_END_MAGIC = 0x06064b50,
	ZIP64_LOCATOR_MAGIC = 0x07064b50,

	ZIP_LOCAL_SIZE = 30,
	ZIP_END_SIZE = 22,
	ZIP64_END_SIZE = 56,
	ZIP64_LOCATOR_SIZE = 20,
	/* The end records, and the longest comment after them. */
	ZIP_TAIL_SIZE = ZIP64_END_SIZE + ZIP64_LOCATOR_SIZE + ZIP_END_SIZE + UINT16_MAX,

	ZIP64_EXTRA_ID = 1,
	ZIP_IS_ENCRYPTED = 1 << 0,
	ZIP_METHOD_STORED = 0,
};

struct zip_directory {
	uint64_t start, size; /* in the file; `size` is 0 if the file is no zip */
	uint64_t prefix_size; /* what the zip's own offsets leave out */
	uint8_t *records;
};

struct zip_entry {
	struct slice name; /* in the directory's records */
	uint64_t header_offset, size;
	bool is_stored;
};

static void directory_close(struct zip_directory *directory)
{
	free(directory->records);
}

static struct cursor zip_cursor(const uint8_t *data, size_t size)
{
	return cursor_over(data, size, HOST_IS_BIG_ENDIAN);
}

static struct error *damaged(const struct file *zip, const char *part, uint64_t offset)
{
	return error_new(ERROR_BAD_INPUT, "%s: the zip's %s at offset %#" PRIx64 " is damaged",
			 zip->path, part, offset);
}

/* Reads the end record at `at` in the tail, which begins at `tail_offset` in the file. */
static bool read_end(struct bytes tail, uint64_t tail_offset, size_t at,
		     struct zip_directory *directory)
{
	struct cursor end = zip_cursor(tail.data + at, tail.size - at);

	if (cursor_u32(&end) != ZIP_END_MAGIC)
		return false;
	cursor_take(&end, 4 * sizeof(uint16_t)); /* disks and counts */

	uint64_t size = cursor_u32(&end), stated_start = cursor_u32(&end);
	size_t wide_size = ZIP64_END_SIZE + ZIP64_LOCATOR_SIZE;

	cursor_take(&end, cursor_u16(&end)); /* the comment */
	if (at >= wide_size) {
		struct cursor wide = zip_cursor(tail.data + at - wide_size, wide_size);
		uint32_t magic = cursor_u32(&wide);

		cursor_take(&wide, ZIP64_END_SIZE - sizeof(magic) - 2 * sizeof(uint64_t));

		uint64_t wide_directory_size = cursor_u64(&wide), wide_start = cursor_u64(&wide);

		if (magic == ZIP64_END_MAGIC && cursor_u32(&wide) == ZIP64_LOCATOR_MAGIC) {
			size = wide_directory_size;
			stated_start = wide_start;
			at -= wide_size;
		}
	}

	/* The directory lies just before the end records, wherever they say that it does. */
	uint64_t start = tail_offset + at - size;

	if (end.overrun || !size || size > tail_offset + at || stated_start > start)
		return false;
	*directory = (struct zip_directory){ start, size, start - stated_start };
	return true;
}

static struct error *locate_directory(const struct file *zip, struct zip_directory *directory)
{
	uint64_t file_size = (uint64_t)zip->status.st_size;
	size_t size = (size_t)MIN(file_size, (uint64_t)ZIP_TAIL_SIZE);

	if (size < ZIP_END_SIZE)
		return NULL;

	AUTO_FREE uint8_t *tail = TRY_ALLOC(malloc(size));

	TRY(file_read_at(zip, file_size - size, tail, size));
	for (const uint8_t *end = tail + size - ZIP_END_SIZE + 1;
	     (end = memrchr(tail, ZIP_END_MAGIC & UINT8_MAX, (size_t)(end - tail)));)
		if (read_end((struct bytes){ tail, size }, file_size - size, (size_t)(end - tail),
			     directory))
			break;
	return NULL;
}

struct error *zip_detect(const struct file *file, bool *is_zip)
{
	struct zip_directory directory = { 0 };

	TRY(error_tolerate(locate_directory(file, &directory)));
	*is_zip = directory.size;
	return NULL;
}

static struct error *read_directory(const struct file *zip, struct zip_directory *directory)
{
	TRY(locate_directory(zip, directory));
	if (!directory->size)
		return error_new(ERROR_BAD_INPUT, "%s: not a zip", zip->path);
	if (directory->size > LIMIT_ZIP_DIRECTORY)
		return error_new(ERROR_LIMIT,
				 "%s: the zip's directory is larger than the limit of %d MiB",
				 zip->path, (int)(LIMIT_ZIP_DIRECTORY / MIB));
	directory->records = TRY_ALLOC(malloc((size_t)directory->size));
	return file_read_at(zip, directory->start, directory->records, (size_t)directory->size);
}

/* Returns the zip64 field, which holds in order each number that was too large for its own. */
static struct cursor wide_numbers(struct cursor extras)
{
	while (extras.left) {
		uint16_t id = cursor_u16(&extras);
		struct cursor field = cursor_split(&extras, cursor_u16(&extras));

		if (id == ZIP64_EXTRA_ID)
			return field;
	}
	return extras;
}

static uint64_t widen(uint32_t number, struct cursor *wide)
{
	return number == UINT32_MAX && wide->left ? cursor_u64(wide) : number;
}

/* Returns false at the end of the directory, or at a damaged record. */
static bool next_entry(const struct zip_directory *directory, struct cursor *records,
		       struct zip_entry *entry)
{
	if (cursor_u32(records) != ZIP_CENTRAL_MAGIC)
		return false;
	cursor_take(records, 2 * sizeof(uint16_t)); /* versions */

	uint16_t flags = cursor_u16(records), method = cursor_u16(records);

	cursor_take(records, 2 * sizeof(uint32_t)); /* time and checksum */

	uint32_t stored_size = cursor_u32(records), size = cursor_u32(records);
	uint16_t name_size = cursor_u16(records), extras_size = cursor_u16(records);
	uint16_t comment_size = cursor_u16(records);

	cursor_take(records, 2 * sizeof(uint32_t)); /* disk and attributes */

	uint32_t header_offset = cursor_u32(records);

	entry->name = (struct slice){ cursor_take(records, name_size), name_size };

	struct cursor wide = wide_numbers(cursor_split(records, extras_size));

	entry->size = widen(size, &wide);
	entry->is_stored = widen(stored_size, &wide) == entry->size &&
			   method == ZIP_METHOD_STORED && !(flags & ZIP_IS_ENCRYPTED);
	entry->header_offset = widen(header_offset, &wide) + directory->prefix_size;
	cursor_take(records, comment_size);
	return !records->overrun;
}

/* Finds where an entry's bytes begin, after a header whose padding the directory does not know. */
static struct error *locate_data(const struct file *zip, const struct zip_directory *directory,
				 const struct zip_entry *entry, uint64_t *offset)
{
	uint8_t bytes[ZIP_LOCAL_SIZE];
	struct cursor header = zip_cursor(bytes, sizeof(bytes));

	if (entry->header_offset > directory->start)
		return damaged(zip, "directory", directory->start);
	TRY(file_read_at(zip, entry->header_offset, bytes, sizeof(bytes)));

	uint32_t magic = cursor_u32(&header);

	cursor_take(&header, header.left - 2 * sizeof(uint16_t));
	*offset = entry->header_offset + sizeof(bytes) + cursor_u16(&header);
	*offset += cursor_u16(&header);
	if (magic != ZIP_LOCAL_MAGIC || *offset > directory->start ||
	    entry->size > directory->start - *offset)
		return damaged(zip, "entry", entry->header_offset);
	return NULL;
}

/* Opens the only entry of this name as `entry_file`, which borrows the zip's descriptor. */
static struct error *view_entry(const struct file *zip, const struct zip_directory *directory,
				const char *name, struct file *entry_file)
{
	struct cursor records = zip_cursor(directory->records, (size_t)directory->size);
	AUTO(text_free) struct text text = { 0 };
	struct zip_entry entry = { 0 }, each;
	size_t count = 0;

	text_printf(&text, "%s" ZIP_SEPARATOR "%s", zip->path, name);

	const char *path = text_string(&text);

	TRY(text_error(&text));
	while (next_entry(directory, &records, &each))
		if (slice_is(each.name, name) && !count++)
			entry = each;
	if (!count)
		return error_system(ENOENT, "%s", path);
	if (count > 1)
		return error_new(ERROR_BAD_INPUT, "%s: the zip has %zu entries of that name", path,
				 count);
	if (!entry.is_stored)
		return error_new(ERROR_UNSUPPORTED, "%s: the zip has it compressed or encrypted",
				 path);
	*entry_file = (struct file){ .fd = zip->fd, .status = zip->status };
	entry_file->status.st_size = (off_t)entry.size;
	TRY(locate_data(zip, directory, &entry, &entry_file->offset));
	entry_file->path = TAKE(text.data);
	return NULL;
}

static void become(struct file *zip, struct file entry_file)
{
	free(zip->path);
	*zip = entry_file;
}

static bool is_elf_around(const struct file *entry_file, uint64_t offset)
{
	char magic[SELFMAG] = "";

	error_free(file_read_at(entry_file, 0, magic, sizeof(magic)));
	return memcmp(magic, ELFMAG, SELFMAG) == 0 &&
	       offset - entry_file->offset < (uint64_t)entry_file->status.st_size;
}

static struct error *no_elf_at(const struct file *zip, uint64_t offset)
{
	return error_new(ERROR_BAD_INPUT, "%s: the zip stores no ELF file at offset %#" PRIx64,
			 zip->path, offset);
}

struct error *zip_enter_elf_at(struct file *file, uint64_t offset, const char **name)
{
	AUTO(directory_close) struct zip_directory directory = { 0 };
	struct zip_entry nearest = { 0 }, each;
	struct file entry_file = { 0 };

	TRY(read_directory(file, &directory));
	for (struct cursor records = zip_cursor(directory.records, (size_t)directory.size);
	     next_entry(&directory, &records, &each);)
		if (each.header_offset <= offset && each.header_offset >= nearest.header_offset)
			nearest = each;
	/* The entry must be found again by its path, which must fit in a record. */
	if (!nearest.name.size || nearest.name.size > PATH_MAX / 2 ||
	    memchr(nearest.name.data, '\0', nearest.name.size))
		return no_elf_at(file, offset);

	AUTO_FREE char *wanted = TRY_ALLOC(strndup(nearest.name.data, nearest.name.size));

	TRY(view_entry(file, &directory, wanted, &entry_file));
	if (!is_elf_around(&entry_file, offset)) {
		free(entry_file.path);
		return no_elf_at(file, offset);
	}
	*name = entry_file.path + strlen(file->path) + strlen(ZIP_SEPARATOR);
	become(file, entry_file);
	return NULL;
}

static struct error *enter_by_name(struct file *file, const char *name)
{
	AUTO(directory_close) struct zip_directory directory = { 0 };
	struct file entry_file = { 0 };

	TRY(read_directory(file, &directory));
	TRY(view_entry(file, &directory, name, &entry_file));
	become(file, entry_file);
	return NULL;
}

struct error *file_open_through_zip(const char *root, const char *path, struct file *file)
{
	AUTO(error_freep) struct error *as_plain_file = file_open(root, path, file);

	/* A directory's name may end as the separator begins, so each one is tried. */
	for (const char *end = path; as_plain_file && (end = strstr(end, ZIP_SEPARATOR)); end++) {
		AUTO_FREE char *zip_path = TRY_ALLOC(strndup(path, (size_t)(end - path)));

		TRY(error_tolerate(file_open(root, zip_path, file)));
		if (!file->path)
			continue;

		struct error *error = enter_by_name(file, end + strlen(ZIP_SEPARATOR));

		if (error)
			file_close(file);
		return error;
	}
	return TAKE(as_plain_file);
}

void zip_put_entry_path(struct text *path, const char *zip_path, const char *name)
{
	size_t length = length_unmarked(slice_of(zip_path));

	text_put(path, zip_path, length);
	text_printf(path, ZIP_SEPARATOR "%s%s", name, zip_path + length);
}

const char *zip_entry_suffix(const char *path)
{
	return strstr(path, ZIP_SEPARATOR) ?: path + strlen(path);
}
