#include "format/kernel/kcore.h"

#include <elf.h>
#include <endian.h>

#include "base/cursor.h"

/* How far before _stext the kernel's range may begin: arm64's .head.text. */
#define MAX_HEAD_SIZE (64 * KIB)
#define MAX_NOTES_SIZE (16 * MIB)
#define MAX_SEGMENTS MIB

/* The header is parsed by hand: libelf would map or measure a file that claims to be terabytes. */
struct kcore_header {
	bool is_64_bit, is_swapped;
	uint16_t type, machine, entry_size;
	uint32_t entry_count;
	uint64_t table_offset, sections_offset;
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
	header->sections_offset = take_word(&cursor, header);
	cursor_u32(&cursor); /* e_flags */
	cursor_u16(&cursor); /* e_ehsize */
	header->entry_size = cursor_u16(&cursor);
	header->entry_count = cursor_u16(&cursor);

	if (memcmp(data, "KDUMP", strlen("KDUMP")) == 0 ||
	    memcmp(data, "makedumpfile", strlen("makedumpfile")) == 0)
		return error_new(ERROR_UNSUPPORTED,
				 "%s: makedumpfile compressed or flattened it; only an ELF vmcore "
				 "serves, as from makedumpfile -E",
				 file->path);
	if (memcmp(data, ELFMAG, SELFMAG) != 0 || header->type != ET_CORE ||
	    header->entry_size != (header->is_64_bit ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr)))
		return error_new(ERROR_BAD_INPUT, "%s: not an ELF core file", file->path);
	if (header->entry_count != PN_XNUM || !header->is_64_bit)
		return NULL;

	/* A count that does not fit is kept in the first section's header. */
	TRY(file_read_at(file, header->sections_offset + offsetof(Elf64_Shdr, sh_info), data,
			 sizeof(uint32_t)));
	header->entry_count = load_u32(data, header->is_swapped);
	if (header->entry_count > MAX_SEGMENTS)
		return error_new(ERROR_BAD_INPUT, "%s: it claims %u segments", file->path,
				 header->entry_count);
	return NULL;
}

static struct error *read_notes(struct kcore *kcore, const struct kcore_header *header,
				struct mapping segment)
{
	size_t size = (size_t)MIN(segment.size, MAX_NOTES_SIZE);
	AUTO_FREE uint8_t *data = TRY_ALLOC(calloc(1, size + 1));

	TRY(error_tolerate(file_read_at(&kcore->file, segment.offset.value, data, size)));
	for (struct cursor notes = cursor_over(data, size, header->is_swapped); notes.left;) {
		uint32_t name_size = cursor_u32(&notes);
		uint32_t text_size = cursor_u32(&notes);

		cursor_u32(&notes); /* the type */

		struct cursor name = cursor_split(&notes, align_up(name_size, 4));
		struct cursor text = cursor_split(&notes, align_up(text_size, 4));

		if (text.left && streq(cursor_string(&name), "VMCOREINFO"))
			kcore->info = vmcoreinfo_parse(
				(struct slice){ (const char *)text.next, text_size }, kcore->arch);
	}
	return NULL;
}

static struct error *add_segment(struct kcore *kcore, const struct kcore_header *header,
				 struct cursor entry, struct mapping *notes)
{
	uint32_t type = cursor_u32(&entry);
	struct mapping range;

	if (header->is_64_bit)
		cursor_u32(&entry); /* p_flags */
	range.offset = FILE_OFFSET(take_word(&entry, header));
	range.start = RUNTIME_ADDR(take_word(&entry, header));

	struct runtime_addr physical = RUNTIME_ADDR(take_word(&entry, header));

	range.size = take_word(&entry, header);
	if (type == PT_NOTE && !notes->size)
		*notes = range;
	if (type != PT_LOAD)
		return NULL;
	TRY(vec_push(&kcore->ranges, range));
	range.start = physical;
	return physical.value == UINT64_MAX ? NULL : vec_push(&kcore->physical_ranges, range);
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
	struct mapping notes = { 0 };

	TRY(file_read_at(&kcore->file, header.table_offset, table, size));
	while (cursor.left)
		TRY(add_segment(kcore, &header, cursor_split(&cursor, header.entry_size), &notes));
	return read_notes(kcore, &header, notes);
}

void kcore_close(struct kcore *kcore)
{
	file_close(&kcore->file);
	vec_free(&kcore->ranges);
	vec_free(&kcore->physical_ranges);
}

const struct mapping *kcore_range_at(const struct kcore *kcore, struct runtime_addr address)
{
	const struct mapping *best = NULL;

	vec_for_each(range, &kcore->ranges)
		if (mapping_has_address(range, address) && (!best || range->size < best->size))
			best = range;
	return best;
}

/* Returns where the file has `size` bytes of physical memory. Its size is 0 if it lacks any. */
static struct mapping physical_range(const struct kcore *kcore, uint64_t start, uint64_t size)
{
	vec_for_each(range, &kcore->physical_ranges)
		if (mapping_has_address(range, RUNTIME_ADDR(start)) &&
		    size <= range->size - (start - range->start.value))
			return (struct mapping){ RUNTIME_ADDR(start),
						 runtime_to_offset(range, RUNTIME_ADDR(start)),
						 size };
	return (struct mapping){ 0 };
}

static uint64_t read_table_entry(const struct kcore *kcore, uint64_t table, uint64_t index)
{
	uint64_t entry;
	struct mapping place = physical_range(kcore, table + index * sizeof(entry), sizeof(entry));
	AUTO(error_freep)
	struct error *error =
		place.size ? file_read_at(&kcore->file, place.offset.value, &entry, sizeof(entry))
			   : NULL;

	return place.size && !error ? le64toh(entry) : 0;
}

/* Returns the rest of the page that holds the address, by the kernel's page tables. */
static struct mapping walk_tables(const struct kcore *kcore, struct runtime_addr address)
{
	const uint64_t valid = 1 << 0, arm64_table = 1 << 1, x86_large_page = 1 << 7;
	const struct page_tables *tables = &kcore->info.tables;

	if (!tables->address_bits || ~address.value >> tables->address_bits)
		return (struct mapping){ 0 };

	unsigned step = tables->page_shift - 3, shift = tables->page_shift;
	uint64_t left = address.value & ((UINT64_C(1) << tables->address_bits) - 1);
	uint64_t next = tables->root, page_size = UINT64_C(1) << tables->page_shift;

	while (shift + step < tables->address_bits)
		shift += step;
	for (;; shift -= step) {
		uint64_t entry = read_table_entry(kcore, next, left >> shift);
		uint64_t span = UINT64_C(1) << shift;

		if (!(entry & valid))
			return (struct mapping){ 0 };
		next = entry & tables->address_mask;
		left &= span - 1;
		if (span == page_size ||
		    (kcore->arch == ARCH_ARM64 ? !(entry & arm64_table) : entry & x86_large_page))
			return physical_range(kcore, (next & ~(span - 1)) + left,
					      page_size - left % page_size);
	}
}

bool kcore_has_kernel_at(const struct kcore *kcore, struct runtime_addr reference)
{
	const struct mapping *range = kcore_range_at(kcore, reference);

	if (kcore->info.stext)
		return kcore->info.stext - reference.value <= MAX_HEAD_SIZE;
	return range && reference.value - range->start.value <= MAX_HEAD_SIZE;
}

struct error *kcore_read(const struct kcore *kcore, struct runtime_addr address, void *buffer,
			 size_t size, size_t *done)
{
	const struct mapping *range = kcore_range_at(kcore, address);

	*done = 0;
	do {
		struct mapping piece =
			range ? (struct mapping){ address, runtime_to_offset(range, address),
						  range->size -
							  (address.value - range->start.value) }
			      : walk_tables(kcore, RUNTIME_ADDR(address.value + *done));
		size_t wanted = (size_t)MIN(size - *done, piece.size);
		struct error *error = file_read_at(&kcore->file, piece.offset.value,
						   (char *)buffer + *done, wanted);

		if (error || !wanted)
			return error_tolerate(error);
		*done += wanted;
	} while (!range);
	return NULL;
}
