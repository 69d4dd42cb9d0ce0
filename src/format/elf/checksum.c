#include "format/elf/checksum.h"

#include <endian.h>
#include <errno.h>
#include <gelf.h>
#include <libdeflate.h>

#define CHUNK_SIZE (64 * KIB)
#define MAX_SUMMED_SIZE (1 * GIB)
#define CODE_MASK 0xffffffU
#define ADLER_SEED 1
#define NT_GO_BUILD_ID 4

DEFINE_AUTO(elf_end, Elf)

/* Go's build id is four hashes of 20 characters, joined by slashes. A shorter id is user-chosen. */
struct go_note {
	Elf32_Nhdr header;
	char name[4], id[4 * 20 + 3];
};

struct checksum_parts {
	uint32_t code, whole;
};

static struct error *add_range(const struct file *file, uint64_t start, uint64_t end,
			       uint32_t (*add)(uint32_t, const void *, size_t), uint32_t *sum)
{
	AUTO_FREE uint8_t *chunk = TRY_ALLOC(malloc(CHUNK_SIZE));

	for (uint64_t offset = start; offset < end; offset += CHUNK_SIZE) {
		size_t size = (size_t)MIN(end - offset, (uint64_t)CHUNK_SIZE);

		TRY(file_read_at(file, offset, chunk, size));
		*sum = add(*sum, chunk, size);
	}
	return NULL;
}

struct error *file_crc32(const struct file *file, uint32_t *crc)
{
	*crc = 0;
	return add_range(file, 0, (uint64_t)file->status.st_size, libdeflate_crc32, crc);
}

static struct error *sum_contents(const struct file *file, Elf *elf, const GElf_Ehdr *header,
				  struct checksum_parts *sums)
{
	/* The first segment may begin with the headers, which `strip` rewrites. */
	uint64_t done = header->e_ehsize + (uint64_t)header->e_phnum * header->e_phentsize;
	GElf_Phdr segment;

	if ((uint64_t)file->status.st_size > MAX_SUMMED_SIZE)
		return error_new(ERROR_LIMIT, "%s: it has no build-id, and is larger than 1 GiB",
				 file->path);
	sums->code = ADLER_SEED;
	for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
		uint64_t end = segment.p_offset + segment.p_filesz;

		if (segment.p_type != PT_LOAD || !(segment.p_flags & PF_X))
			continue;
		TRY(add_range(file, MAX(done, segment.p_offset), end, libdeflate_adler32,
			      &sums->code));
		done = MAX(done, end);
	}
	return file_crc32(file, &sums->whole);
}

static bool sum_go_id(const struct file *file, const GElf_Shdr *section,
		      struct checksum_parts *sums)
{
	struct go_note note = { 0 };

	if (section->sh_type != SHT_NOTE || section->sh_size != sizeof(note))
		return false;
	error_free(file_read_at(file, section->sh_offset, &note, sizeof(note)));
	if (note.header.n_type != NT_GO_BUILD_ID || memcmp(note.name, "Go", sizeof("Go")) != 0)
		return false;
	sums->code = libdeflate_adler32(ADLER_SEED, note.id, sizeof(note.id));
	sums->whole =
		libdeflate_crc32(0, note.id, sizeof(note.id)) + (uint32_t)file->status.st_size;
	return true;
}

struct error *checksum_read(const struct file *file, uint64_t *checksum)
{
	AUTO(contents_free) struct contents part = { 0 };

	/* libelf reads a descriptor only from its start. */
	*checksum = 0;
	if (file->offset && (uint64_t)file->status.st_size <= MAX_SUMMED_SIZE)
		TRY(file_load(file, false, &part));
	elf_version(EV_CURRENT);
	errno = 0;

	AUTO(elf_endp)
	Elf *elf = file->offset ? elf_memory((char *)part.data, part.size)
				: elf_begin(file->fd, ELF_C_READ, NULL);
	uint64_t tag = CHECKSUM_TAG_STRIPPED;
	struct checksum_parts sums = { 0 };
	bool is_go = false;
	GElf_Ehdr header;
	GElf_Shdr section;

	if (!gelf_getehdr(elf, &header) || (header.e_type != ET_EXEC && header.e_type != ET_DYN))
		return error_if_starved();
	for (size_t i = 1; gelf_getshdr(elf_getscn(elf, i), &section); i++) {
		if (section.sh_type == SHT_SYMTAB)
			tag = CHECKSUM_TAG;
		is_go = is_go || sum_go_id(file, &section, &sums);
	}
	if (!is_go)
		TRY(sum_contents(file, elf, &header, &sums));
	TRY(error_if_starved());
	*checksum = tag << 56 | (uint64_t)(sums.code & CODE_MASK) << 32 | sums.whole;
	return NULL;
}

bool checksum_is_stripped_from(uint64_t stripped, uint64_t other)
{
	return stripped >> 56 == CHECKSUM_TAG_STRIPPED && !((stripped ^ other) >> 32 & CODE_MASK);
}

struct build_id checksum_cache_id(uint64_t checksum)
{
	uint64_t bytes = htobe64(checksum);

	return build_id_from_bytes(&bytes, checksum ? sizeof(bytes) : 0);
}
