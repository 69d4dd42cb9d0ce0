/* Where a program or library may be: at its path, in its process, or under its build-id. */
#include "object/build_id_cache.h"
#include "object/user/sources.h"

#define DELETED_MARK " (deleted)"

char *program_path(const struct object *object)
{
	const char *path = object->identity.path;

	return strndup(path,
		       strlen(path) - (ends_with(path, DELETED_MARK) ? strlen(DELETED_MARK) : 0));
}

static struct error *try_recorded_path(struct search *search, const char *path)
{
	const struct system *system = search->object->system;
	bool was_deleted = !streq(path, search->object->identity.path);
	struct candidate file = {
		.kind = "file",
		.root = system->file_root,
		.is_at_recorded_path = true,
		.contradiction = was_deleted ? "the file that ran there had been deleted" : NULL,
	};

	if (search->object->identity.build_id_is_doubtful)
		file.contradiction = "the file that ran there was replaced during the recording";
	return system->has_root ? search_try(search, file, "%s", path) : NULL;
}

/* Other files that the process holds are none of the user's concern: look before judging. */
static struct error *try_if_same_file(struct search *search, struct candidate held,
				      const char *link)
{
	const struct identity *identity = &search->object->identity;
	AUTO(file_close) struct file file = { 0 };
	struct build_id id = { 0 };

	if (search_is_done(search))
		return NULL;
	TRY(error_tolerate(file_open(NULL, link, &file)));
	if (file.path && identity_trusted_id(identity)->size)
		TRY(error_tolerate(elf_read_build_id(&file, &id)));
	if (build_id_matches(&id, identity_trusted_id(identity)) ||
	    (file.path && file.status.st_ino == identity->inode))
		return search_try(search, held, "%s", link);
	return NULL;
}

/* The loader may have trimmed the recorded mapping since, so only its start is relied on. */
static struct error *try_map_files(struct search *search, struct candidate held)
{
	const char *directory = search->sources->process.directory;
	uint64_t address = search->object->identity.mapping.start.value;
	AUTO(directory_free) struct directory ranges = { 0 };

	if (search_is_done(search))
		return NULL;
	TRY(error_tolerate(directory_list(directory, "/map_files", &ranges)));
	vec_for_each(range, &ranges.entries) {
		char *dash;

		if (strtoull(range->name, &dash, 16) <= address && *dash == '-' &&
		    address < strtoull(dash + 1, NULL, 16))
			return search_try(search, held, "%s/map_files/%s", directory, range->name);
	}
	return NULL;
}

static struct error *try_process(struct search *search, const char *path)
{
	const struct identity *identity = &search->object->identity;
	const struct process *process = &search->sources->process;
	struct candidate held = {
		.kind = "file of the process",
		.is_at_recorded_path = true,
		.is_through_process = true,
		.is_long_shot = true,
	};
	struct candidate under_root = held;
	AUTO(text_free) struct text program = { 0 };

	if (!process->is_alive || (!identity_trusted_id(identity)->size && !identity->inode))
		return NULL;
	under_root.root = process->root;
	text_printf(&program, "%s/exe", process->directory);
	TRY(text_error(&program));
	if (process->is_contained)
		TRY(search_try(search, under_root, "%s", path));
	/* Only the privileged may follow map_files, but anyone may follow their own `exe`. */
	TRY(try_if_same_file(search, held, text_string(&program)));
	return try_map_files(search, held);
}

/* RPM systems link every installed program from its build-id. */
static struct error *try_build_id_link(struct search *search)
{
	const struct system *system = search->object->system;
	struct candidate link = { .kind = "file", .root = system->file_root, .is_long_shot = true };
	AUTO(text_free) struct text path = { 0 };

	if (!system->has_root || !search->sources->id.size)
		return NULL;
	build_id_put_path(&path, "/usr/lib", &search->sources->id);
	TRY(text_error(&path));
	return search_try(search, link, "%s", text_string(&path));
}

struct error *search_for_program(struct search *search)
{
	AUTO_FREE char *path = program_path(search->object);
	bool is_contained = search->sources->process.is_contained;

	if (!path)
		return error_no_memory();
	if (is_contained)
		TRY(try_process(search, path));
	TRY(try_recorded_path(search, path));
	TRY(search_try_cache(search, "elf"));
	if (!is_contained)
		TRY(try_process(search, path));
	return try_build_id_link(search);
}
