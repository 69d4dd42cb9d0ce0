#include "format/dwarf/section.h"

#include <libdeflate.h>
#include <stdio.h>
#include <zstd.h>

#include "base/pages.h"
#include "format/dwarf/relocations.h"
#include "format/elf/decompress.h"

enum section_compression {
	COMPRESSION_NONE,
	COMPRESSION_ZLIB, /* ZLIB and ZSTD have their ELFCOMPRESS_ values */
	COMPRESSION_ZSTD,
	COMPRESSION_UNKNOWN,
};

struct stored_section {
	enum section_compression compression;
	struct bytes bytes;
	uint64_t full_size;
};

const struct elf_section *debug_section_find(const struct elf_file *file, const char *name)
{
	const struct elf_section *section = elf_file_section(file, name);
	char old_name[32];

	if (!section) {
		snprintf(old_name, sizeof(old_name), ".z%s", name + 1);
		section = elf_file_section(file, old_name);
	}
	return section && section->data.size ? section : NULL;
}

static struct stored_section read_storage(const struct elf_file *file,
					  const struct elf_section *section)
{
	struct cursor cursor = elf_cursor(file, section->data);
	struct stored_section stored = { .full_size = section->data.size };

	if (section->header.sh_flags & SHF_COMPRESSED) {
		uint32_t type = cursor_u32(&cursor);

		stored.compression =
			type && type < COMPRESSION_UNKNOWN ? type : COMPRESSION_UNKNOWN;
		cursor_take(&cursor, file->is_64_bit ? 4 : 0); /* reserved */
		stored.full_size = elf_read_word(file, &cursor);
		elf_read_word(file, &cursor); /* the alignment */
	} else if (starts_with(section->name, ".z")) {
		stored.compression = COMPRESSION_ZLIB;
		cursor_take(&cursor, strlen("ZLIB"));
		cursor.swap = !HOST_IS_BIG_ENDIAN;
		stored.full_size = cursor_u64(&cursor);
	}
	stored.bytes = (struct bytes){ cursor.next, cursor.left };
	return stored;
}

/* Faulting all pages in at once is cheaper, but is done only if the claimed size is plausible. */
static uint8_t *allocate_for(const struct stored_section *stored)
{
	const uint64_t usual_expansion = 16;

	if (stored->full_size / usual_expansion <= stored->bytes.size)
		return calloc_resident(1, stored->full_size);
	return malloc(stored->full_size);
}

static struct error *expand(const struct stored_section *stored, uint8_t *to, bool *is_whole)
{
	struct bytes from = stored->bytes;

	if (stored->compression == COMPRESSION_NONE) {
		memcpy(to, from.data, from.size);
		*is_whole = true;
	} else if (stored->compression == COMPRESSION_ZLIB) {
		struct libdeflate_decompressor *zlib = TRY_ALLOC(libdeflate_alloc_decompressor());

		*is_whole =
			libdeflate_zlib_decompress(zlib, from.data, from.size, to,
						   stored->full_size, NULL) == LIBDEFLATE_SUCCESS;
		libdeflate_free_decompressor(zlib);
	} else if (stored->compression == COMPRESSION_ZSTD) {
		ZSTD_DCtx *zstd = TRY_ALLOC(ZSTD_createDCtx());

		*is_whole = ZSTD_decompressDCtx(zstd, to, stored->full_size, from.data,
						from.size) == stored->full_size;
		ZSTD_freeDCtx(zstd);
	}
	return NULL;
}

struct error *debug_section_load(const struct elf_file *file, const char *name,
				 const struct link_addr *section_addresses,
				 struct debug_section *result)
{
	return debug_section_read(file, debug_section_find(file, name), section_addresses, result);
}

struct error *debug_section_read(const struct elf_file *file, const struct elf_section *section,
				 const struct link_addr *section_addresses,
				 struct debug_section *result)
{
	*result = (struct debug_section){ 0 };
	if (!section)
		return NULL;

	/* Split DWARF has no relocations, and may have thousands of sections to search for them. */
	const struct elf_section *relocations =
		ends_with(section->name, ".dwo") ? NULL : debug_relocations_of(file, section);
	struct stored_section stored = read_storage(file, section);

	if (stored.compression == COMPRESSION_NONE && !relocations) {
		result->bytes = stored.bytes;
		return NULL;
	}
	if (!stored.full_size || stored.full_size > expansion_limit(stored.bytes.size))
		return NULL;

	AUTO_FREE uint8_t *copy = TRY_ALLOC(allocate_for(&stored));
	bool is_usable = false;

	TRY(expand(&stored, copy, &is_usable));
	if (is_usable && relocations)
		is_usable = debug_relocations_apply(file, relocations, section_addresses, copy,
						    stored.full_size);
	if (is_usable) {
		result->bytes = (struct bytes){ copy, stored.full_size };
		result->copy = TAKE(copy);
	}
	return NULL;
}

void debug_section_free(struct debug_section *section)
{
	free(section->copy);
	*section = (struct debug_section){ 0 };
}

uint64_t lowest_code_address(const struct elf_file *file)
{
	uint64_t lowest = UINT64_MAX;

	vec_for_each(section, &file->sections)
		if (section->header.sh_flags & SHF_EXECINSTR)
			lowest = MIN(lowest, section->header.sh_addr);
	return file->header.e_type == ET_REL || lowest == UINT64_MAX ? 0 : lowest;
}
