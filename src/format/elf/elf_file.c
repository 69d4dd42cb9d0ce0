#include "format/elf/elf_file.h"

#include <errno.h>

#include "format/elf/decompress.h"
#include "format/zip.h"

/* This much of a note section holds the build-id, which linkers put among the first notes. */
#define NOTES_READ_SIZE (4 * KIB)
#define MAX_NOTE_READS 64
/* Linkers put the build-id within this much of the start of a program. */
#define HEAD_SIZE (16 * KIB)

DEFINE_AUTO(elf_end, Elf)

static struct error *not_elf(const char *path)
{
	return error_new(ERROR_BAD_INPUT, "%s: " NOT_ELF_REASON, path);
}

struct bytes elf_file_bytes(const struct elf_file *file, uint64_t offset, uint64_t size)
{
	if (offset > file->image.size || size > file->image.size - offset)
		return (struct bytes){ 0 };
	return (struct bytes){ file->image.data + offset, size };
}

struct bytes elf_string_table(const struct elf_file *file, size_t section)
{
	if (section >= file->sections.count)
		return (struct bytes){ 0 };

	struct bytes table = file->sections.items[section].data;
	const uint8_t *last = table.size ? memrchr(table.data, '\0', table.size) : NULL;

	return (struct bytes){ table.data, last ? (size_t)(last - table.data) + 1 : 0 };
}

/* A file whose section headers are lost or damaged still has its segments, and the reverse. */
static struct error *read_sections(struct elf_file *file, Elf *elf)
{
	size_t count, names_section;

	errno = 0;
	if (elf_getshdrnum(elf, &count) || elf_getshdrstrndx(elf, &names_section))
		return error_if_starved();
	for (size_t i = 0; i < count; i++) {
		struct elf_section section = { 0 };
		const GElf_Shdr *header = gelf_getshdr(elf_getscn(elf, i), &section.header);

		if (!header) {
			TRY(error_if_starved());
			break;
		}
		if (header->sh_type != SHT_NOBITS && header->sh_type != SHT_NULL)
			section.data = elf_file_bytes(file, header->sh_offset, header->sh_size);
		TRY(vec_push(&file->sections, section));
	}

	struct bytes names = elf_string_table(file, names_section);

	vec_for_each(section, &file->sections)
		section->name = elf_string_at(names, section->header.sh_name);
	return NULL;
}

static struct error *read_segments(struct elf_file *file, Elf *elf)
{
	size_t count;
	GElf_Phdr segment;

	errno = 0;
	if (elf_getphdrnum(elf, &count))
		return error_if_starved();
	for (size_t i = 0; i < MIN(count, UINT16_MAX); i++) {
		if (!gelf_getphdr(elf, (int)i, &segment))
			return error_if_starved();
		TRY(vec_push(&file->segments, segment));
	}
	return NULL;
}

static struct build_id id_in_notes(struct bytes notes)
{
	return build_id_from_notes((struct bytes){ notes.data, MIN(notes.size, NOTES_READ_SIZE) });
}

/* Sections are tried first: a debug file keeps its program's segments, whose offsets are stale. */
static struct build_id find_build_id(const struct elf_file *file)
{
	struct build_id id = { 0 };

	vec_for_each(section, &file->sections) {
		if (!id.size && section->header.sh_type == SHT_NOTE)
			id = id_in_notes(section->data);
	}
	vec_for_each(segment, &file->segments) {
		if (!id.size && segment->p_type == PT_NOTE)
			id = id_in_notes(
				elf_file_bytes(file, segment->p_offset, segment->p_filesz));
	}
	return id;
}

static struct error *expand_image(struct elf_file *file)
{
	struct bytes stored = { file->image.data, file->image.size };
	struct contents expanded;

	if (!is_compressed(stored))
		return NULL;
	TRY(decompress(file->path, stored, expansion_limit(stored.size), &expanded));
	contents_free(&file->image);
	file->image = expanded;
	return NULL;
}

static struct error *read_headers(struct elf_file *file)
{
	elf_version(EV_CURRENT);
	errno = 0;

	AUTO(elf_endp) Elf *elf = elf_memory((char *)file->image.data, file->image.size);

	if (!gelf_getehdr(elf, &file->header))
		return error_if_starved() ?: not_elf(file->path);
	file->is_64_bit = file->header.e_ident[EI_CLASS] == ELFCLASS64;
	file->is_swapped = (file->header.e_ident[EI_DATA] == ELFDATA2MSB) != HOST_IS_BIG_ENDIAN;
	file->arch = arch_from_elf(file->header.e_machine, file->is_64_bit);
	TRY(read_sections(file, elf));
	TRY(read_segments(file, elf));
	file->build_id = find_build_id(file);
	return NULL;
}

struct error *elf_file_init_from_memory(struct elf_file *file, const char *name,
					struct contents *image)
{
	*file = (struct elf_file){ .image = *image };
	*image = (struct contents){ 0 };
	file->path = TRY_ALLOC(strdup(name));
	TRY(expand_image(file));
	return read_headers(file);
}

struct error *elf_file_init(struct elf_file *file, const struct file *source, bool may_map)
{
	uint8_t magic[EI_NIDENT];
	struct contents image;

	/* A recording may name any file, so check the magic number before loading all of it. */
	*file = (struct elf_file){ 0 };
	if (source->status.st_size < (off_t)sizeof(magic))
		return not_elf(source->path);
	TRY(file_read_at(source, 0, magic, sizeof(magic)));
	if (memcmp(magic, "MZ", 2) == 0)
		return error_new(ERROR_BAD_INPUT, "%s: " PE_FILE_REASON, source->path);
	if (memcmp(magic, ELFMAG, SELFMAG) != 0 &&
	    !is_compressed((struct bytes){ magic, sizeof(magic) }))
		return not_elf(source->path);
	TRY(file_load(source, may_map, &image));
	TRY(elf_file_init_from_memory(file, source->path, &image));
	file->status = source->status;
	file->created = file_birth_time(source);
	return NULL;
}

void elf_file_free(struct elf_file *file)
{
	vec_free(&file->sections);
	vec_free(&file->segments);
	contents_free(&file->image);
	free(file->path);
}

size_t elf_file_memory(const struct elf_file *file)
{
	return file->image.size + vec_bytes(&file->sections) + vec_bytes(&file->segments);
}

struct error *elf_file_from_memory(const char *name, struct contents *image,
				   struct elf_file **result)
{
	AUTO(elf_file_closep) struct elf_file *file = malloc(sizeof(*file));

	*result = NULL;
	if (!file) {
		contents_free(image);
		return error_no_memory();
	}
	TRY(elf_file_init_from_memory(file, name, image));
	*result = TAKE(file);
	return NULL;
}

struct error *elf_file_load(const struct file *source, bool may_map, struct elf_file **result)
{
	*result = NULL;

	AUTO(elf_file_closep) struct elf_file *file = TRY_ALLOC(malloc(sizeof(*file)));

	TRY(elf_file_init(file, source, may_map));
	*result = TAKE(file);
	return NULL;
}

struct error *elf_file_open(const char *root, const char *path, bool may_map,
			    struct elf_file **file)
{
	AUTO(file_close) struct file source = { 0 };

	*file = NULL;
	TRY(file_open_through_zip(root, path, &source));
	return elf_file_load(&source, may_map, file);
}

void elf_file_close(struct elf_file *file)
{
	if (file)
		elf_file_free(file);
	free(file);
}

static struct error *read_notes(const struct file *file, uint64_t offset, uint64_t size,
				struct build_id *id)
{
	uint8_t notes[NOTES_READ_SIZE];

	size = MIN(size, sizeof(notes));
	TRY(file_read_at(file, offset, notes, size));
	*id = build_id_from_notes((struct bytes){ notes, size });
	return NULL;
}

static struct error *read_id_of_whole(const struct file *source, struct build_id *id)
{
	AUTO(elf_file_closep) struct elf_file *file = NULL;
	struct error *error = elf_file_load(source, false, &file);

	if (file)
		*id = file->build_id;
	return error;
}

/* libelf reads a descriptor only from its start, so a part of a file is read into memory. */
static struct error *read_id_of_part(const struct file *part, struct build_id *id)
{
	struct file head = *part;

	*id = (struct build_id){ 0 };
	head.status.st_size = MIN(part->status.st_size, (off_t)HEAD_SIZE);
	TRY(error_tolerate(read_id_of_whole(&head, id)));
	return id->size ? NULL : read_id_of_whole(part, id);
}

struct error *elf_read_build_id(const struct file *file, struct build_id *id)
{
	if (file->offset)
		return read_id_of_part(file, id);
	elf_version(EV_CURRENT);
	errno = 0;

	AUTO(elf_endp) Elf *elf = elf_begin(file->fd, ELF_C_READ, NULL);
	unsigned reads = 0;
	GElf_Shdr section;
	GElf_Phdr segment;

	*id = (struct build_id){ 0 };
	if (elf_kind(elf) != ELF_K_ELF)
		return read_id_of_whole(file, id); /* it may be compressed */
	for (size_t i = 1; !id->size && gelf_getshdr(elf_getscn(elf, i), &section); i++) {
		if (section.sh_type == SHT_NOTE && reads++ < MAX_NOTE_READS)
			TRY(error_tolerate(
				read_notes(file, section.sh_offset, section.sh_size, id)));
	}
	for (int i = 0; !id->size && gelf_getphdr(elf, i, &segment); i++) {
		if (segment.p_type == PT_NOTE && reads++ < MAX_NOTE_READS)
			TRY(error_tolerate(
				read_notes(file, segment.p_offset, segment.p_filesz, id)));
	}
	return id->size ? NULL : error_if_starved();
}

const struct elf_section *elf_file_section(const struct elf_file *file, const char *name)
{
	vec_for_each(section, &file->sections) {
		if (streq(section->name, name))
			return section;
	}
	return NULL;
}

const struct elf_section *elf_file_section_of_type(const struct elf_file *file, uint32_t type)
{
	vec_for_each(section, &file->sections) {
		if (section->header.sh_type == type)
			return section;
	}
	return NULL;
}
