#include "object/kernel/vmlinux.h"

#include "object/kernel/root.h"
#include "object/kernel/symbols.h"

enum {
	MAX_BANNER_SIZE = 512
};

const struct elf_section *vmlinux_section_at(const struct elf_file *vmlinux,
					     struct link_addr address)
{
	vec_for_each(section, &vmlinux->sections)
		if (section->header.sh_flags & SHF_ALLOC && section->header.sh_addr &&
		    address.value - section->header.sh_addr < section->header.sh_size)
			return section;
	return NULL;
}

/* What we look for is global, and globals follow the locals. */
static size_t first_global(const struct elf_file *vmlinux)
{
	const struct elf_section *table = elf_file_section_of_type(vmlinux, SHT_SYMTAB);

	return table ? table->header.sh_info : 0;
}

struct landmarks vmlinux_landmarks(const struct elf_file *vmlinux)
{
	struct elf_symbols symbols = elf_file_symbols(vmlinux, SHT_SYMTAB);
	const struct elf_section *head = elf_file_section(vmlinux, ".head.text");
	const struct elf_section *text = elf_file_section(vmlinux, ".text");
	struct landmarks marks = { 0 };

	for (size_t i = first_global(vmlinux); i < symbols.count; i++) {
		struct elf_symbol symbol = elf_symbol_at(&symbols, i);
		/* Not touching the other names spares a cache miss each. */
		uint64_t *mark = symbol.size ? NULL : landmark_named(&marks, symbol.name);

		if (mark)
			*mark = symbol.value;
	}
	if (symbols.count || !text)
		return marks;
	/* An image unpacked from vmlinuz has no symbols, but still has code. */
	marks.text = MIN(text->header.sh_addr, head ? head->header.sh_addr : UINT64_MAX);
	if (head)
		marks.stext = text->header.sh_addr;
	return marks;
}

struct segment vmlinux_placement(const struct object *kernel, const struct elf_file *vmlinux)
{
	struct landmarks marks = vmlinux_landmarks(vmlinux);
	struct objection already_judged = { 0 };

	return (struct segment){ FILE_OFFSET(kernel->identity.reference_address.value),
				 LINK_ADDR(check_reference(kernel, &marks, &already_judged)) };
}

static struct bytes banner_of(const struct elf_file *vmlinux)
{
	struct elf_symbols symbols = elf_file_symbols(vmlinux, SHT_SYMTAB);

	for (size_t i = first_global(vmlinux); i < symbols.count; i++) {
		struct elf_symbol symbol = elf_symbol_at(&symbols, i);

		if (!streq(symbol.name, "linux_banner") || !elf_symbol_is_loaded(vmlinux, &symbol))
			continue;

		const struct elf_section *section = &vmlinux->sections.items[symbol.section];
		uint64_t at = symbol.value - section->header.sh_addr;

		if (at < section->data.size)
			return (struct bytes){ section->data.data + at,
					       (size_t)MIN(section->data.size - at,
							   (uint64_t)MAX_BANNER_SIZE) };
	}
	return (struct bytes){ 0 };
}

static bool marks_differ(uint64_t ours, uint64_t theirs, uint64_t slide)
{
	return ours && theirs && ours + slide != theirs;
}

static void check_witness(const struct listing *witness, const struct landmarks *marks,
			  uint64_t reference, struct objection *objection)
{
	const struct landmarks *listed = &witness->snapshot->kallsyms.landmarks;
	uint64_t slide = witness->placement.start.value - reference;

	if (marks_differ(marks->etext, listed->etext, slide) ||
	    marks_differ(marks->edata, listed->edata, slide) ||
	    marks_differ(marks->end, listed->end, slide))
		object_to(objection, NULL, "its sections are not those of %s",
			  witness->snapshot->kallsyms_file.shown);
}

static struct error *examine(struct file_search *search, const struct candidate *candidate,
			     struct objection *objection)
{
	const struct object *kernel = search->object;
	const struct elf_file *vmlinux = candidate->file;
	const struct build_id *id = recorded_build_id(kernel);
	const char *release;

	if (build_ids_differ(id, &vmlinux->build_id))
		return NULL;
	if (vmlinux->header.e_type != ET_EXEC && vmlinux->header.e_type != ET_DYN)
		object_to(objection, NULL, "it is not a linked kernel");

	struct landmarks marks = vmlinux_landmarks(vmlinux);
	uint64_t reference = check_reference(kernel, &marks, objection);

	if (id && vmlinux->build_id.size)
		return NULL;
	TRY(banner_release(banner_of(vmlinux), &search->arena, &release));
	check_release(kernel->system->release, release, objection);
	if (search->witness)
		check_witness(search->witness, &marks, reference, objection);
	if (!check_text_length(kernel, &marks, reference, objection) && !search->witness &&
	    !candidate->root && !candidate->is_vouched_for && !(release && kernel->system->release))
		object_to(objection, "if it is the recorded kernel, pass it as --vmlinux",
			  "nothing in the recording ties it to this file");
	return NULL;
}

static struct error *place(const struct file_search *search, struct placed_code *placed)
{
	struct segment placement = vmlinux_placement(search->object, placed->file);

	vec_for_each(section, &placed->file->sections)
		TRY(vec_push(
			&placed->sections,
			section_is_code(section)
				? link_to_offset(&placement, LINK_ADDR(section->header.sh_addr))
				: UNPLACED));
	return NULL;
}

static struct error *list_installed(struct file_search *search, const char *release)
{
	static const struct {
		const char *before, *after;
		bool is_packaged, is_long_shot;
	} places[] = {
		{ "/boot/vmlinux-", "" },
		{ "/usr/lib/debug/boot/vmlinux-", "", true },
		{ "/lib/modules/", "/build/vmlinux" },
		{ "/usr/lib/debug/lib/modules/", "/vmlinux", false, true },
		{ "/usr/lib/debug/boot/vmlinux-", ".debug", false, true },
	};
	struct candidate candidate = { .kind = "vmlinux",
				       .root = search->object->system->file_root };

	candidate.is_long_shot = true;
	TRY(file_search_add(search, candidate, "/boot/vmlinux"));
	for (size_t i = 0; release && i < ARRAY_SIZE(places); i++) {
		candidate.suggests_package = places[i].is_packaged;
		candidate.is_long_shot = places[i].is_long_shot;
		TRY(file_search_add(search, candidate, "%s%s%s", places[i].before, release,
				    places[i].after));
	}
	return NULL;
}

static struct error *list(struct file_search *search)
{
	const struct system *system = search->object->system;
	const struct search_options *options = &system->catalog->options;
	struct candidate outside = { .kind = "vmlinux", .is_long_shot = true };

	if (options->ignore_vmlinux)
		return NULL;
	if (system->named.vmlinux)
		TRY(file_search_add(search,
				    (struct candidate){ .kind = "vmlinux", .is_vouched_for = true },
				    "%s", system->named.vmlinux));
	if (options->module_dir)
		TRY(file_search_add(search, outside, "%s/vmlinux", options->module_dir));
	if (system->has_root && !system->file_root)
		TRY(file_search_add(search, outside, "vmlinux"));
	if (system->has_root)
		TRY(list_installed(search, search->sources->release));
	return file_search_add_by_id(search, "vmlinux", "vmlinux");
}

const struct file_search_ops vmlinux_search_ops = { list, examine, place, "--vmlinux" };
