#include "object/kernel/module/reload.h"

#include "base/clock.h"
#include "object/kernel/module/ids.h"
#include "object/kernel/root.h"
#include "object/names.h"
#include "object/shared_files.h"

#define REMEDY "pass the build that ran with --module-dir, as a file older than the recording"

/* What the module's files say about the build that is loaded. */
struct module_provenance {
	const struct system *system;
	const struct build_id *loaded;
	bool is_an_old_file, is_a_new_file;
	bool has_old_rival; /* another build was installed when the recording was made */
};

static bool is_since_recording(const struct system *system, struct timespec time)
{
	return timespec_is_later(time, system->recording_written);
}

static bool runs_recorded_kernel(const struct kernel_sources *sources)
{
	const struct system *system = sources->system;
	const struct kernel_snapshot *running = &sources->snapshots[SNAPSHOT_ROOT];

	return !system->file_root && system->recording_written.tv_sec && system->release &&
	       running->release && streq(running->release, system->release) &&
	       !build_ids_differ(recorded_build_id(sources->kernel), &running->build_id);
}

static bool is_recorded_load(const struct object *module)
{
	struct module_id now = { 0 };

	module_id_date_load(module_name_of(module->identity.path).text, &now);
	return now.inode && !is_since_recording(module->system, now.loaded_by);
}

static struct error *consult_file(struct module_provenance *provenance, const char *path,
				  bool is_installed)
{
	const struct system *system = provenance->system;
	struct catalog *catalog = system->catalog;
	AUTO(file_close) struct file opened = { 0 };
	const struct elf_file *file = NULL;

	TRY(error_tolerate(
		file_open(NULL, path, &opened)
			?: shared_elf(&catalog->lease, &opened, catalog->options.may_map, &file)));
	if (!file)
		return NULL;

	/* Packages keep the time of their build, so an installed file is dated by its birth. */
	bool is_new = is_since_recording(system, file->status.st_mtim) ||
		      (is_installed && is_since_recording(system, file->created));

	if (!build_id_matches(&file->build_id, provenance->loaded))
		provenance->has_old_rival |= is_installed && !is_new;
	else if (is_new)
		provenance->is_a_new_file = true;
	else
		provenance->is_an_old_file = true;
	store_release(&catalog->lease, file);
	return NULL;
}

static struct error *consult_files(struct module_provenance *provenance,
				   const struct module_path *file, bool is_installed)
{
	for (size_t i = 0; file && i < MAX_FILES_OF_ONE_NAME && !provenance->is_an_old_file; i++) {
		TRY(consult_file(provenance, file->path, is_installed));
		file = file->next;
	}
	return NULL;
}

struct error *check_loaded_build(const struct object *module, struct kallsyms_source *source,
				 struct source_objection *objection)
{
	const struct build_id *loaded = &source->build_id;
	struct module_name name = module_name_of(module->identity.path);
	struct module_provenance provenance = { module->system, loaded };
	const struct module_path *installed, *built;
	struct kernel_sources *sources;

	TRY(kernel_sources_of(module->system, &sources));
	if (!loaded->size || !runs_recorded_kernel(sources))
		return NULL;
	source->is_recorded_build = is_recorded_load(module);
	if (source->is_recorded_build)
		return NULL;
	TRY(kernel_sources_installed_module(sources, name.text, &installed));
	TRY(kernel_sources_built_module(sources, name.text, &built));
	TRY(consult_files(&provenance, installed, true));
	source->is_recorded_build = provenance.is_an_old_file;
	TRY(consult_files(&provenance, built, false));
	if (provenance.is_an_old_file)
		return NULL;
	if (provenance.is_a_new_file)
		objection_raise(objection, REMEDY,
				"the loaded module is a file that is newer than the recording");
	else if (provenance.has_old_rival)
		objection_raise(
			objection, REMEDY,
			"the loaded module is not the installed build, and either may have run");
	return NULL;
}

struct error *check_file_build(const struct object *module,
			       const struct kernel_candidate *candidate,
			       struct source_objection *objection)
{
	const struct elf_file *file = candidate->file;
	struct kernel_sources *sources;
	struct build_id loaded;

	TRY(kernel_sources_of(module->system, &sources));
	if (!runs_recorded_kernel(sources))
		return NULL;
	TRY(root_module_build_id(NULL, module_name_of(module->identity.path).text, &loaded));
	if (is_recorded_load(module) && loaded.size) {
		if (build_ids_differ(&loaded, &file->build_id))
			objection_raise(objection, NULL, "another build has been loaded all along");
	} else if (candidate->is_vouched_for) {
		if (is_since_recording(module->system, file->status.st_mtim))
			objection_raise(objection, REMEDY, "it was written after the recording");
	} else if (build_ids_differ(&loaded, &file->build_id)) {
		objection_raise(objection, REMEDY,
				"another build is loaded, and either may have run");
	}
	return NULL;
}
