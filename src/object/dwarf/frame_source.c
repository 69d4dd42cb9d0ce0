#include "object/dwarf/frame_source.h"

#include "object/dwarf/section.h"

void frame_source_open_eh_frame(const struct elf_file *file, struct frame_source *source)
{
	source->elf = elf_memory((char *)file->image.data, file->image.size);
	source->cfi = source->elf ? dwarf_getcfi_elf(source->elf) : NULL;
}

/*
 * libdw reads .debug_frame only as a part of a whole file's DWARF, all of which it would first
 * decompress, and only from zlib. So it gets an ELF image that holds nothing else.
 */

struct image_writer {
	struct text *image;
	size_t word; /* the only difference between the 32-bit and 64-bit headers */
	bool is_big_endian;
};

static void put_number(const struct image_writer *writer, uint64_t value, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		size_t byte = writer->is_big_endian ? size - 1 - i : i;

		text_put_char(writer->image, (char)(value >> (8 * byte)));
	}
}

static void put_section_header(const struct image_writer *writer, uint32_t name, uint32_t type,
			       uint64_t offset, uint64_t size)
{
	put_number(writer, name, 4);
	put_number(writer, type, 4);
	text_repeat(writer->image, 0, 2 * writer->word); /* flags and address */
	put_number(writer, offset, writer->word);
	put_number(writer, size, writer->word);
	text_repeat(writer->image, 0, 8 + 2 * writer->word); /* links, alignment and entry size */
}

static void put_image(struct text *image, const struct elf_file *file, struct bytes frames)
{
	static const char names[16] = "\0.debug_frame";
	const size_t section_count = 3, names_section = 1;
	size_t header_size = file->is_64_bit ? sizeof(Elf64_Ehdr) : sizeof(Elf32_Ehdr);
	size_t entry_size = file->is_64_bit ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr);
	size_t names_offset = header_size + section_count * entry_size;
	struct image_writer writer = { image, file->is_64_bit ? 8 : 4,
				       file->header.e_ident[EI_DATA] == ELFDATA2MSB };

	text_put(image, file->header.e_ident, EI_NIDENT);
	put_number(&writer, ET_EXEC, 2);
	put_number(&writer, file->header.e_machine, 2);
	put_number(&writer, EV_CURRENT, 4);
	text_repeat(image, 0, 2 * writer.word); /* no entry point or program headers */
	put_number(&writer, header_size, writer.word);
	put_number(&writer, 0, 4);
	put_number(&writer, header_size, 2);
	put_number(&writer, 0, 4);
	put_number(&writer, entry_size, 2);
	put_number(&writer, section_count, 2);
	put_number(&writer, names_section, 2);

	put_section_header(&writer, 0, SHT_NULL, 0, 0);
	put_section_header(&writer, 0, SHT_STRTAB, names_offset, sizeof(names));
	put_section_header(&writer, 1, SHT_PROGBITS, names_offset + sizeof(names), frames.size);
	text_put(image, names, sizeof(names));
	text_put(image, frames.data, frames.size);
}

struct error *frame_source_open_debug_frame(const struct elf_file *file,
					    struct frame_source *source)
{
	AUTO(debug_section_free) struct debug_section frames = { 0 };

	TRY(debug_section_load(file, ".debug_frame", NULL, &frames));
	if (!frames.bytes.size)
		return NULL;
	put_image(&source->image, file, frames.bytes);
	TRY(text_error(&source->image));
	source->elf = elf_memory(source->image.data, source->image.size);
	source->dwarf = source->elf ? dwarf_begin_elf(source->elf, DWARF_C_READ, NULL) : NULL;
	source->cfi = source->dwarf ? dwarf_getcfi(source->dwarf) : NULL;
	return NULL;
}

void frame_source_close(struct frame_source *source)
{
	if (source->dwarf)
		dwarf_end(source->dwarf);
	else
		dwarf_cfi_end(source->cfi);
	elf_end(source->elf);
	text_free(&source->image);
	*source = (struct frame_source){ 0 };
}
