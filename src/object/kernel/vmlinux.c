#include "object/kernel/vmlinux.h"

#include "object/kernel/root.h"

static struct error *load_landmarks(void *marks, const void *vmlinux)
{
	*(struct kernel_landmarks *)marks = vmlinux_landmarks(vmlinux);
	return NULL;
}

struct error *shared_landmarks(struct store_lease *lease, const struct elf_file *vmlinux,
			       struct kernel_landmarks *marks)
{
	static const struct store_kind kind = { sizeof(*marks), load_landmarks };

	return store_get_copy(lease, &(struct store_key){ &kind, { vmlinux } }, vmlinux, marks);
}

static struct error *load_patch_sites(void *sites, const void *vmlinux)
{
	return patch_sites_read(vmlinux, NULL, sites);
}

static size_t patch_sites_bytes(const void *sites)
{
	return vec_bytes(&((const struct patch_sites *)sites)->list);
}

struct error *shared_patch_sites(struct store_lease *lease, const struct elf_file *vmlinux,
				 const struct patch_sites **sites)
{
	static const struct store_kind kind = { sizeof(**sites), load_patch_sites, vec_free,
						patch_sites_bytes };

	return store_get(lease, &(struct store_key){ &kind, { vmlinux } }, vmlinux, sites);
}

static struct error *load_banner(void *banner, const void *vmlinux)
{
	*(struct bytes *)banner = vmlinux_banner(vmlinux);
	return NULL;
}

static struct error *shared_banner(struct store_lease *lease, const struct elf_file *vmlinux,
				   struct bytes *banner)
{
	static const struct store_kind kind = { sizeof(*banner), load_banner };

	return store_get_copy(lease, &(struct store_key){ &kind, { vmlinux } }, vmlinux, banner);
}

struct error *vmlinux_placement(const struct object *kernel, const struct elf_file *vmlinux,
				struct segment *placement)
{
	struct source_objection ignored = { 0 };
	struct kernel_landmarks marks;

	TRY(shared_landmarks(object_lease(kernel), vmlinux, &marks));
	*placement = (struct segment){ FILE_OFFSET(kernel->identity.reference_address.value),
				       LINK_ADDR(check_reference(kernel, &marks, &ignored)) };
	return NULL;
}

static bool marks_differ(uint64_t ours, uint64_t theirs, uint64_t slide)
{
	return ours && theirs && ours + slide != theirs;
}

static void check_against_kallsyms(const struct kallsyms_source *kallsyms,
				   const struct kernel_landmarks *marks, uint64_t reference,
				   struct source_objection *objection)
{
	const struct kernel_landmarks *listed = &kallsyms->snapshot->kallsyms->parsed.landmarks;
	uint64_t slide = kallsyms->placement.start.value - reference;

	if (marks_differ(marks->etext, listed->etext, slide) ||
	    marks_differ(marks->edata, listed->edata, slide) ||
	    marks_differ(marks->end, listed->end, slide))
		objection_raise(objection, NULL, "its sections are not those of %s",
				kallsyms->snapshot->kallsyms_file.shown);
}

static void check_logged_version(const struct kernel_version *logged, struct bytes banner,
				 struct source_objection *objection)
{
	struct kernel_version own;

	if (logged && kernel_version_of_banner(banner, &own) && kernel_builds_differ(logged, &own))
		objection_raise(objection, NULL, "it is build %s, and the log is of %s",
				kernel_build_name(&own).text, kernel_build_name(logged).text);
}

static struct error *examine(struct file_search *search, const struct kernel_candidate *candidate,
			     struct source_objection *objection)
{
	const struct object *kernel = search->object;
	const struct elf_file *vmlinux = candidate->file;
	const struct build_id *id = recorded_build_id(kernel);
	struct kernel_landmarks marks;
	struct bytes banner;
	const char *release;

	if (build_ids_differ(id, &vmlinux->build_id))
		return NULL;
	if (vmlinux->header.e_type != ET_EXEC && vmlinux->header.e_type != ET_DYN)
		objection_raise(objection, NULL, "it is not a linked kernel");
	TRY(shared_landmarks(object_lease(kernel), vmlinux, &marks));

	uint64_t reference = check_reference(kernel, &marks, objection);

	if (id && vmlinux->build_id.size)
		return NULL;
	TRY(shared_banner(object_lease(kernel), vmlinux, &banner));
	TRY(banner_release(banner, &search->arena, &release));
	check_release(kernel->system->release, release, objection);
	check_logged_version(kernel->system->logged, banner, objection);
	if (search->reference_kallsyms)
		check_against_kallsyms(search->reference_kallsyms, &marks, reference, objection);
	if (!check_text_length(kernel, &marks, reference, objection) &&
	    !search->reference_kallsyms && !candidate->root && !candidate->is_vouched_for &&
	    !(release && kernel->system->release))
		objection_raise(objection, "if it is the recorded kernel, pass it as --vmlinux",
				"nothing in the recording ties it to this file");
	return NULL;
}

static struct error *place(const struct file_search *search, struct placed_code *placed)
{
	struct segment placement;

	TRY(vmlinux_placement(search->object, placed->file, &placement));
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
	struct kernel_candidate candidate = { .kind = "vmlinux",
					      .root = search->object->system->file_root };
	const char *remedy;

	TRY(file_search_package_remedy(search, "--vmlinux", &remedy));
	candidate.is_long_shot = true;
	TRY(file_search_add(search, candidate, "/boot/vmlinux"));
	for (size_t i = 0; release && i < ARRAY_SIZE(places); i++) {
		candidate.if_missing = places[i].is_packaged ? remedy : NULL;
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
	struct kernel_candidate outside = { .kind = "vmlinux", .is_long_shot = true };

	if (options->ignore_vmlinux)
		return NULL;
	if (system->named.vmlinux)
		TRY(file_search_add(
			search,
			(struct kernel_candidate){ .kind = "vmlinux", .is_vouched_for = true },
			"%s", system->named.vmlinux));
	if (options->module_dir)
		TRY(file_search_add(search, outside, "%s/vmlinux", options->module_dir));
	if (system->has_root && !system->file_root)
		TRY(file_search_add(search, outside, "vmlinux"));
	if (system->has_root)
		TRY(list_installed(search, search->sources->release));
	return file_search_add_by_id(search, "vmlinux", "vmlinux");
}

const struct file_search_ops vmlinux_search_ops = { list, examine, place };
