#include "format/elf/elf_layout.h"

#define MAX_LOADS 256
/* No file is this long, so no recorded map reaches the offsets from here on. */
#define BEYOND_ANY_FILE (1ULL << 56)

static const uint64_t page_sizes[] = { 4 * KIB, 16 * KIB, 64 * KIB };

bool elf_file_is_debug_only(const struct elf_file *file)
{
	bool lacks_code = false;

	vec_for_each(section, &file->sections) {
		if (!(section->header.sh_flags & SHF_EXECINSTR))
			continue;
		if (section->header.sh_type != SHT_NOBITS)
			return false;
		lacks_code = true;
	}
	return lacks_code;
}

static struct error *add_load(struct elf_layout *layout, uint64_t offset, uint64_t address,
			      uint64_t file_size, uint64_t memory_size, bool is_code)
{
	struct elf_load load = {
		.segment = { FILE_OFFSET(offset), LINK_ADDR(address), file_size },
		.memory_size = MAX(memory_size, file_size),
		.stored_at = offset,
		.is_code = is_code,
	};

	return layout->loads.count < MAX_LOADS ? vec_push(&layout->loads, load) : NULL;
}

/* Guesses a debug file's offsets: each segment takes the next one aligned like its address. */
static struct error *infer_loads(const struct elf_file *file, struct elf_layout *layout)
{
	uint64_t offset = 0;

	vec_for_each(header, &file->segments) {
		if (header->p_type != PT_LOAD)
			continue;
		offset += (header->p_vaddr - offset) % MAX(header->p_align, 1U);
		TRY(add_load(layout, offset, header->p_vaddr, header->p_memsz, header->p_memsz,
			     header->p_flags & PF_X));
		if (header->p_flags & PF_W)
			break; /* how much of it was in the file is not known */
		offset += header->p_memsz;
	}
	return NULL;
}

static struct error *read_loads(const struct elf_file *file, struct elf_layout *layout)
{
	vec_for_each(header, &file->segments) {
		if (header->p_type == PT_LOAD)
			TRY(add_load(layout, header->p_offset, header->p_vaddr, header->p_filesz,
				     header->p_memsz, header->p_flags & PF_X));
	}
	return NULL;
}

/* Takes the loads from the sections, since old `perf inject --jit` wrote no segments. */
static struct error *load_sections(const struct elf_file *file, struct elf_layout *layout)
{
	vec_for_each(section, &file->sections) {
		if (section->header.sh_flags & SHF_ALLOC)
			TRY(add_load(layout, section->header.sh_offset, section->header.sh_addr,
				     section->data.size, section->data.size,
				     section->header.sh_flags & SHF_EXECINSTR));
	}
	return NULL;
}

static uint64_t memory_size_of(const struct elf_file *file)
{
	uint64_t start = UINT64_MAX, end = 0;

	vec_for_each(header, &file->segments) {
		if (header->p_type == PT_LOAD) {
			start = MIN(start, header->p_vaddr);
			end = MAX(end, header->p_vaddr + header->p_memsz);
		}
	}
	return start < end ? end - start : 0;
}

struct error *elf_layout_read(const struct elf_file *file, struct elf_layout *layout)
{
	*layout = (struct elf_layout){ .memory_size = memory_size_of(file),
				       .is_fixed = file->header.e_type == ET_EXEC };
	if (file->header.e_type != ET_EXEC && file->header.e_type != ET_DYN)
		return NULL;
	if (!file->segments.count)
		return load_sections(file, layout);
	return elf_file_is_debug_only(file) ? infer_loads(file, layout) : read_loads(file, layout);
}

void elf_layout_free(struct elf_layout *layout)
{
	vec_free(&layout->loads);
}

static struct segment in_memory(const struct elf_load *load)
{
	return (struct segment){ load->segment.offset, load->segment.start, load->memory_size };
}

struct segment elf_layout_segment_at(const struct elf_layout *layout, struct file_offset offset)
{
	struct segment found = { 0 };

	/* The offsets of one segment's .bss may be real ones of the next, which then wins. */
	vec_for_each(load, &layout->loads) {
		struct segment whole = in_memory(load);

		if (segment_has_offset(&load->segment, offset))
			return load->segment;
		if (segment_has_offset(&whole, offset))
			found = whole;
	}
	return found;
}

struct segment elf_layout_segment_of(const struct elf_layout *layout, struct link_addr address)
{
	vec_for_each(load, &layout->loads) {
		struct segment whole = in_memory(load);

		if (segment_has_address(&whole, address))
			return whole;
	}
	return (struct segment){ 0 };
}

static bool is_placed_as(const struct elf_layout *layout, const struct elf_load *load,
			 const struct mapping *mapping)
{
	return !layout->is_fixed ||
	       offset_to_link(&load->segment, mapping->offset).value == mapping->start.value;
}

bool elf_layout_allows(const struct elf_layout *layout, const struct mapping *mapping)
{
	vec_for_each(load, &layout->loads) {
		if (segment_has_offset(&load->segment, mapping->offset) ||
		    load->segment.offset.value - mapping->offset.value < mapping->size)
			return true;
	}
	return false;
}

static bool maps_pages_of(const struct mapping *mapping, uint64_t offset, uint64_t size)
{
	for (size_t i = 0; i < ARRAY_SIZE(page_sizes); i++) {
		uint64_t lead = offset % page_sizes[i];

		if (mapping->offset.value == offset - lead &&
		    mapping->size == align_up(lead + size, page_sizes[i]))
			return true;
	}
	return false;
}

bool elf_layout_explains(const struct elf_layout *layout, const struct mapping *mapping,
			 bool is_code)
{
	vec_for_each(load, &layout->loads) {
		uint64_t offset = load->segment.offset.value;
		/* Loaders reserve room for everything by mapping the first segment too long. */
		bool is_reservation = load == layout->loads.items &&
				      maps_pages_of(mapping, offset, layout->memory_size);

		/* For some old programs the first map, and all others, are made executable. */
		if ((load->is_code || !is_code || !offset) && is_placed_as(layout, load, mapping) &&
		    (is_reservation || maps_pages_of(mapping, offset, load->segment.size)))
			return true;
	}
	return false;
}

bool elf_layout_explains_but_for_end(const struct elf_layout *layout, const struct mapping *code)
{
	const struct elf_load *first = layout->loads.items;

	if (layout->is_fixed || !layout->loads.count || !first->is_code ||
	    first->segment.offset.value || code->offset.value)
		return false;
	vec_for_each(last, &layout->loads) {
		uint64_t end = last->segment.start.value + last->memory_size;

		if (maps_pages_of(code, 0, end - first->segment.start.value))
			return true;
	}
	return code->size > layout->memory_size;
}

/* Finds how far the mapped copy has moved this load in its file. False if the map cannot tell. */
static bool find_shift(const struct elf_layout *layout, const struct elf_load *load,
		       const struct mapping *code, uint64_t *shift)
{
	const struct segment *segment = &load->segment;

	if (layout->is_fixed) {
		struct runtime_addr start = RUNTIME_ADDR(segment->start.value);

		*shift = runtime_to_offset(code, start).value - segment->offset.value;
		return mapping_has_address(code, start) ||
		       segment_has_address(segment, LINK_ADDR(code->start.value));
	}
	/* A segment keeps its size and its place within a page, and the first stays first. */
	for (size_t i = 0; code->offset.value && i < ARRAY_SIZE(page_sizes); i++) {
		uint64_t lead = segment->offset.value % page_sizes[i];

		*shift = code->offset.value + lead - segment->offset.value;
		if (code->size == align_up(lead + segment->size, page_sizes[i]))
			return true;
	}
	return false;
}

bool elf_layout_follow(struct elf_layout *layout, const struct mapping *code)
{
	const struct elf_load *mapped = NULL;
	uint64_t shift = 0, found;

	vec_for_each(load, &layout->loads) {
		if (!load->is_code || !find_shift(layout, load, code, &found))
			continue;
		if (mapped && found != shift)
			return false;
		mapped = load;
		shift = found;
	}
	/* The other segments' offsets are unknown, but their symbols still name addresses. */
	vec_for_each(load, &layout->loads)
		if (shift)
			load->segment.offset.value += load == mapped ? shift : BEYOND_ANY_FILE;
	return mapped;
}
