#include "format/elf/abridged.h"

#include "format/go/go_module.h"

#define ALIGNMENT 8
/* An offset beyond the end of any copy, so that an omitted section has no bytes. */
#define NOWHERE UINT32_MAX

#define SIZE_OF(file, type) ((file)->is_64_bit ? sizeof(Elf64_##type) : sizeof(Elf32_##type))

/* Sets a member of the header that lies `at` bytes into the copy. */
#define SET(file, copy, at, type, member, value)                                         \
	((file)->is_64_bit ? (void)(((Elf64_##type *)((copy)->data + (at)))->member =    \
					    (typeof((Elf64_##type){ 0 }.member))(value)) \
			   : (void)(((Elf32_##type *)((copy)->data + (at)))->member =    \
					    (typeof((Elf32_##type){ 0 }.member))(value)))

static bool is_needed(const struct elf_section *section)
{
	static const char *const prefixes[] = {
		".plt",	   ".iplt",	   ".got",	    ".eh_frame",
		".sframe", ".debug_frame", ".zdebug_frame", ".gnu_debug",
	};

	switch (section->header.sh_type) {
	case SHT_SYMTAB:
	case SHT_SYMTAB_SHNDX:
	case SHT_DYNSYM:
	case SHT_STRTAB:
	case SHT_NOTE:
	case SHT_GO_TABLE:
		return true;
	case SHT_REL:
	case SHT_RELA:
		return section->header.sh_flags & SHF_ALLOC;
	default:
		for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
			if (starts_with(section->name, prefixes[i]))
				return true;
		return false;
	}
}

/* Drops the relative relocations, which come first, name nothing, and can be a tenth of a file. */
static struct bytes needed_part(const struct elf_file *file, const struct elf_section *section)
{
	size_t count = ends_with(section->name, ".dyn") ? elf_relocation_count(file, section) : 0;
	size_t relative = 0;

	if (!count)
		return section->data;
	for (uint32_t type = elf_relocation_at(file, section, 0).type; relative < count;
	     relative++) {
		struct elf_relocation each = elf_relocation_at(file, section, relative);

		if (each.symbol || each.type != type)
			break;
	}

	size_t skipped = relative * (section->data.size / count);

	return (struct bytes){ section->data.data + skipped, section->data.size - skipped };
}

/* Appends bytes at an aligned offset, and returns that offset. */
static size_t put_aligned(struct text *copy, struct bytes bytes)
{
	size_t start = (size_t)align_up(copy->size, ALIGNMENT);

	text_repeat(copy, '\0', start - copy->size);
	text_put(copy, bytes.data, bytes.size);
	return start;
}

static struct error *too_large(const struct elf_file *file)
{
	return error_new(ERROR_LIMIT, "%s: its tables are too large", file->path);
}

static struct error *put_section(const struct elf_file *file, const struct elf_section *section,
				 struct text *copy, size_t header_at)
{
	if (section->header.sh_type == SHT_NULL || section->header.sh_type == SHT_NOBITS)
		return NULL;
	if (!is_needed(section)) {
		SET(file, copy, header_at, Shdr, sh_type,
		    section->header.sh_flags & SHF_ALLOC ? SHT_OMITTED : SHT_NULL);
		SET(file, copy, header_at, Shdr, sh_offset, NOWHERE);
		return NULL;
	}

	struct bytes part = needed_part(file, section);

	/* Only sections that overlap could add up to more than the file. */
	if (copy->size + part.size > MIN(2 * file->image.size, (size_t)INT32_MAX))
		return too_large(file);

	size_t start = put_aligned(copy, part);

	TRY(text_error(copy));
	SET(file, copy, header_at, Shdr, sh_offset, start);
	SET(file, copy, header_at, Shdr, sh_size, part.size);
	return NULL;
}

/* The parts of a Go table lie amid a program's data, so they get a new section, the last. */
static struct error *put_go_table(const struct elf_file *file, const struct go_table *table,
				  struct text *copy, size_t header_at)
{
	size_t start = put_aligned(copy, (struct bytes){ 0 });

	go_table_put_copy(copy, table);
	TRY(text_error(copy));
	SET(file, copy, 0, Ehdr, e_shnum, file->sections.count + 1);
	SET(file, copy, header_at, Shdr, sh_type, SHT_GO_TABLE);
	SET(file, copy, header_at, Shdr, sh_offset, start);
	SET(file, copy, header_at, Shdr, sh_size, copy->size - start);
	return copy->size > INT32_MAX ? too_large(file) : NULL;
}

struct error *elf_file_abridge(const struct elf_file *file, struct text *copy)
{
	size_t segment_size = SIZE_OF(file, Phdr), section_size = SIZE_OF(file, Shdr);
	struct bytes segments =
		elf_file_bytes(file, file->header.e_phoff, file->segments.count * segment_size);
	struct bytes sections =
		elf_file_bytes(file, file->header.e_shoff, file->sections.count * section_size);

	if (file->is_swapped || !sections.size || (file->segments.count && !segments.size))
		return error_new(ERROR_UNSUPPORTED, "%s: its headers cannot be copied", file->path);
	put_aligned(copy, elf_file_bytes(file, 0, SIZE_OF(file, Ehdr)));

	size_t segments_at = put_aligned(copy, segments), sections_at = put_aligned(copy, sections);
	struct go_table go;
	bool adds_go = !elf_file_is_abridged(file) && file->sections.count + 1 < SHN_LORESERVE &&
		       go_table_find(file, &go);

	text_repeat(copy, '\0', adds_go ? section_size : 0);
	TRY(text_error(copy));
	SET(file, copy, 0, Ehdr, e_phoff, segments_at);
	SET(file, copy, 0, Ehdr, e_shoff, sections_at);
	/* Only PT_LOAD headers stay: the others would lead a reader to bytes that have moved. */
	for (size_t i = 0; i < file->segments.count; i++)
		if (file->segments.items[i].p_type != PT_LOAD)
			SET(file, copy, segments_at + i * segment_size, Phdr, p_type, PT_NULL);
	for (size_t i = 0; i < file->sections.count; i++)
		TRY(put_section(file, &file->sections.items[i], copy,
				sections_at + i * section_size));
	return adds_go ? put_go_table(file, &go, copy, sections_at + sections.size) : NULL;
}
