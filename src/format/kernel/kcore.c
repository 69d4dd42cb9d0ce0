#include "format/kernel/kcore.h"

#include <elf.h>

#include "base/cursor.h"

/* How far before _stext the kernel's range may begin: arm64's .head.text. */
#define MAX_HEAD_SIZE (64 * KIB)

/* The header is parsed by hand: libelf would map or measure a file that claims to be terabytes. */
struct kcore_header {
	bool is_64_bit, is_swapped;
	uint16_t type, machine, entry_size, entry_count;
	uint64_t table_offset;
};

static uint64_t take_word(struct cursor *cursor, const struct kcore_header *header)
{
	return header->is_64_bit ? cursor_u64(cursor) : cursor_u32(cursor);
}

static struct error *read_header(const struct file *file, struct kcore_header *header)
{
	uint8_t data[sizeof(Elf64_Ehdr)];

	TRY(file_read_at(file, 0, data, sizeof(data)));
	header->is_64_bit = data[EI_CLASS] == ELFCLASS64;
	header->is_swapped = (data[EI_DATA] == ELFDATA2MSB) != HOST_IS_BIG_ENDIAN;

	struct cursor cursor = cursor_over(data, sizeof(data), header->is_swapped);

	cursor_take(&cursor, EI_NIDENT);
	header->type = cursor_u16(&cursor);
	header->machine = cursor_u16(&cursor);
	cursor_u32(&cursor);	    /* e_version */
	take_word(&cursor, header); /* e_entry */
	header->table_offset = take_word(&cursor, header);
	take_word(&cursor, header); /* e_shoff */
	cursor_u32(&cursor);	    /* e_flags */
	cursor_u16(&cursor);	    /* e_ehsize */
	header->entry_size = cursor_u16(&cursor);
	header->entry_count = cursor_u16(&cursor);

	if (memcmp(data, ELFMAG, SELFMAG) != 0 || header->type != ET_CORE ||
	    header->entry_size != (header->is_64_bit ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr)))
		return error_new(ERROR_BAD_INPUT, "%s: not an ELF core file", file->path);
	return NULL;
}

static struct error *add_range(struct kcore *kcore, const struct kcore_header *header,
			       struct cursor entry)
{
	uint32_t type = cursor_u32(&entry);
	struct mapping range;

	if (header->is_64_bit)
		cursor_u32(&entry); /* p_flags */
	range.offset = FILE_OFFSET(take_word(&entry, header));
	range.start = RUNTIME_ADDR(take_word(&entry, header));
	take_word(&entry, header); /* p_paddr */
	range.size = take_word(&entry, header);
	return type == PT_LOAD ? vec_push(&kcore->ranges, range) : NULL;
}

struct error *kcore_open(const char *root, const char *path, struct kcore *kcore)
{
	struct kcore_header header;

	*kcore = (struct kcore){ 0 };
	TRY(file_open(root, path, &kcore->file));
	TRY(read_header(&kcore->file, &header));
	kcore->arch = arch_from_elf(header.machine, header.is_64_bit);

	size_t size = (size_t)header.entry_count * header.entry_size;
	AUTO_FREE uint8_t *table = TRY_ALLOC(malloc(size + 1));
	struct cursor cursor = cursor_over(table, size, header.is_swapped);

	TRY(file_read_at(&kcore->file, header.table_offset, table, size));
	while (cursor.left)
		TRY(add_range(kcore, &header, cursor_split(&cursor, header.entry_size)));
	return NULL;
}

void kcore_close(struct kcore *kcore)
{
	file_close(&kcore->file);
	vec_free(&kcore->ranges);
}

const struct mapping *kcore_range_at(const struct kcore *kcore, struct runtime_addr address)
{
	const struct mapping *best = NULL;

	vec_for_each(range, &kcore->ranges)
		if (mapping_has_address(range, address) && (!best || range->size < best->size))
			best = range;
	return best;
}

bool kcore_has_kernel_at(const struct kcore *kcore, struct runtime_addr reference)
{
	const struct mapping *range = kcore_range_at(kcore, reference);

	return range && reference.value - range->start.value <= MAX_HEAD_SIZE;
}

struct error *kcore_read(const struct kcore *kcore, struct runtime_addr address, void *buffer,
			 size_t size, size_t *done)
{
	const struct mapping *range = kcore_range_at(kcore, address);

	*done = 0;
	if (!range)
		return NULL;

	uint64_t left = range->size - (address.value - range->start.value);
	size_t wanted = (size_t)MIN(size, left);
	struct error *error =
		file_read_at(&kcore->file, runtime_to_offset(range, address).value, buffer, wanted);

	if (!error)
		*done = wanted;
	return error_tolerate(error);
}
