/* Searches for the vdso. It is not a file: the kernel maps the same image into every process. */
#include <sys/utsname.h>

#include "object/kernel/root.h"
#include "object/shared_files.h"
#include "object/user/own_vdso.h"
#include "object/user/sources.h"

#define MAX_VDSO_SIZE MIB

static struct build_id recorded_kernel_id(const struct system *system)
{
	LOCK(&system->catalog->lock);
	return system->kernel ? system->kernel->identity.build_id : (struct build_id){ 0 };
}

/* Returns why the kernel or the word size rules this image out as the recorded vdso, or NULL. */
static const char *contradiction_of(const struct object *object, const struct elf_file *elf,
				    const struct build_id *running)
{
	const struct system *system = object->system;
	struct build_id recorded = recorded_kernel_id(system);
	struct utsname ours;

	if (elf->is_64_bit == object->identity.is_32_bit)
		return "it is for processes of another word size";
	if (system->is_live)
		return NULL;
	if (!system->release)
		return "the recording does not say which kernel it ran on";
	if (uname(&ours) != 0 || !streq(ours.release, system->release))
		return "the recording ran on another kernel release";
	if (build_ids_differ(&recorded, running))
		return "the recording ran on another build of this kernel release";
	return NULL;
}

static struct error *offer_image(struct user_search *search, const char *name,
				 const struct contents *image)
{
	struct user_candidate candidate = { .kind = "vdso" };
	const struct elf_file *elf;
	struct error *error =
		shared_elf_from_memory(object_lease(search->object), name,
				       (struct bytes){ image->data, image->size }, &elf);
	struct build_id running;

	if (error)
		return object_note_failure(search->object, candidate.kind, name, error);
	TRY(root_kernel_build_id(NULL, &running));
	candidate.contradiction = contradiction_of(search->object, elf, &running);
	return user_search_offer(search, &candidate, elf);
}

static struct error *try_our_own(struct user_search *search)
{
	const struct system *system = search->object->system;
	AUTO(contents_free) struct contents image = { 0 };

	if (user_search_is_done(search) || system->root || system->guest_pid != HOST_PID)
		return NULL;
	TRY(own_vdso_copy(&image));
	return image.data ? offer_image(search, "[vdso] of the running kernel", &image) : NULL;
}

/* Reads a 32-bit vdso from the process's memory, the only way to one that is not installed. */
static struct error *try_process(struct user_search *search)
{
	const struct live_process *process = &search->sources->process;
	const struct mapping *mapping = &search->object->identity.mapping;
	AUTO(file_close) struct file memory = { 0 };
	AUTO(contents_free) struct contents image = { 0 };

	if (user_search_is_done(search) || !process->is_alive ||
	    !search->object->identity.is_32_bit || !mapping->size || mapping->size > MAX_VDSO_SIZE)
		return NULL;

	uint8_t *buffer = TRY_ALLOC(malloc(mapping->size));

	image = (struct contents){ buffer, mapping->size };

	struct error *error =
		file_open(process->directory, "/mem", &memory)
			?: file_read_at(&memory, mapping->start.value, buffer, image.size);

	return error ? error_tolerate(error) : offer_image(search, memory.path, &image);
}

static const char *installed_name(const struct object *vdso)
{
	enum arch arch = vdso->system->arch;

	if (vdso->identity.is_32_bit)
		return "vdso32.so";
	return arch_is_x86(arch) ? "vdso64.so" : "vdso.so";
}

/* `make vdso_install` and debug packages leave copies that still have their symbols. */
static struct error *try_installed(struct user_search *search)
{
	static const char *const directories[] = { "/lib/modules", "/usr/lib/debug/lib/modules" };
	const struct system *system = search->object->system;
	struct user_candidate file = { .kind = "vdso",
				       .root = system->file_root,
				       .is_long_shot = true };
	const char *name = installed_name(search->object);

	if (!system->has_root || !system->release)
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(directories); i++)
		TRY(user_search_try(search, file, "%s/%s/vdso/%s", directories[i], system->release,
				    name));
	return NULL;
}

struct error *user_search_for_vdso(struct user_search *search)
{
	TRY(try_installed(search));
	TRY(user_search_try_cache(search, "vdso"));
	TRY(try_process(search));
	return try_our_own(search);
}
