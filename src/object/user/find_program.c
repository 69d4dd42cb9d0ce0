/* Searches for a program or library: at its path, in its process, or under its build-id. */
#include "base/proc_maps.h"
#include "format/zip.h"
#include "object/build_id_cache.h"
#include "object/user/holders.h"
#include "object/user/sources.h"

char *program_path(const struct object *object)
{
	const char *path = object->identity.path;

	return strndup(path, length_unmarked(slice_of(path)));
}

static struct error *try_recorded_path(struct user_search *search, const char *path)
{
	const struct system *system = search->object->system;
	bool was_deleted = !streq(path, search->object->identity.path);
	struct user_candidate file = {
		.kind = "file",
		.root = system->file_root,
		.is_at_recorded_path = true,
		.contradiction = was_deleted ? "the file that ran there had been deleted" : NULL,
	};

	return system->has_root ? user_search_try(search, file, "%s", path) : NULL;
}

static struct user_candidate held_under(const char *root)
{
	return (struct user_candidate){
		.kind = "file of the process",
		.root = root,
		.is_at_recorded_path = true,
		.is_through_process = true,
		.is_long_shot = true,
	};
}

/* Offers a process's file only if its id or inode matches, so `why` lists no unrelated files. */
static struct error *try_if_same_file(struct user_search *search, const char *root,
				      const char *link)
{
	const struct identity *identity = &search->object->identity;
	AUTO(file_close) struct file file = { 0 };
	struct build_id id = { 0 };

	if (user_search_is_done(search))
		return NULL;
	TRY(error_tolerate(file_open_through_zip(root, link, &file)));
	if (file.path && identity_trusted_id(identity)->size)
		TRY(error_tolerate(elf_read_build_id(&file, &id)));
	if (build_id_matches(&id, identity_trusted_id(identity)) ||
	    (file.path && identity_has_inode(identity, file.status.st_ino)))
		return user_search_try(search, held_under(root), "%s", link);
	return NULL;
}

/* The loader may have trimmed the recorded mapping since, so only its start is relied on. */
static struct error *try_map_files(struct user_search *search, const char *directory,
				   uint64_t address)
{
	AUTO(text_free) struct text link = { 0 };
	AUTO(directory_free) struct directory ranges = { 0 };
	AUTO_FREE char *path = TRY_ALLOC(program_path(search->object));

	if (user_search_is_done(search))
		return NULL;
	TRY(error_tolerate(directory_list(directory, "/map_files", &ranges)));
	vec_for_each(range, &ranges.entries) {
		char *dash;

		if (strtoull(range->name, &dash, 16) <= address && *dash == '-' &&
		    address < strtoull(dash + 1, NULL, 16))
			text_printf(&link, "%s/map_files/%s%s", directory, range->name,
				    zip_entry_suffix(path));
	}
	TRY(text_error(&link));
	return link.size ? try_if_same_file(search, NULL, text_string(&link)) : NULL;
}

/* Only the privileged may follow map_files, but anyone may follow their own `exe`. */
static struct error *try_links(struct user_search *search, const struct live_process *process,
			       uint64_t address)
{
	AUTO(text_free) struct text program = { 0 };

	text_printf(&program, "%s/exe", process->directory);
	TRY(text_error(&program));
	TRY(try_if_same_file(search, NULL, text_string(&program)));
	return try_map_files(search, process->directory, address);
}

static struct error *try_process(struct user_search *search, const char *path)
{
	const struct identity *identity = &search->object->identity;
	const struct live_process *process = &search->sources->process;

	if (!process->is_alive || (!identity_trusted_id(identity)->size && !identity->inode))
		return NULL;
	if (process->is_contained)
		TRY(user_search_try(search, held_under(process->root), "%s", path));
	return try_links(search, process, identity->mapping.start.value);
}

static bool may_hold(const struct file_holder *holder, const struct identity *identity)
{
	return identity_trusted_id(identity)->size ||
	       (holder->inode == identity->inode && holder->major == identity->major &&
		holder->minor == identity->minor);
}

/* Searches other processes. One that has the file is then also used to search for debug files. */
static struct error *try_other_processes(struct user_search *search, const char *path)
{
	const struct object *object = search->object;
	const struct file_holder *holder;
	struct live_process process;

	if (user_search_is_done(search) || !processes_are_visible(object->system))
		return NULL;
	TRY(file_holders_find(object_lease(object), path, &holder));
	for (; holder && !user_search_is_done(search); holder = holder->next) {
		if (!may_hold(holder, &object->identity))
			continue;
		TRY(process_find(object->system, holder->pid, &process));
		/* A build-id is proof, whenever the process began. */
		if (!process.is_alive && !identity_trusted_id(&object->identity)->size)
			continue;
		TRY(try_if_same_file(search, process.root, path));
		TRY(try_links(search, &process, holder->address));
		if (user_search_is_done(search))
			search->sources->process = process;
	}
	return NULL;
}

/* RPM systems link every installed program from its build-id. */
static struct error *try_build_id_link(struct user_search *search)
{
	const struct system *system = search->object->system;
	struct user_candidate link = { .kind = "file",
				       .root = system->file_root,
				       .is_long_shot = true };
	AUTO(text_free) struct text path = { 0 };

	if (!system->has_root || !search->sources->id.size)
		return NULL;
	build_id_put_path(&path, "/usr/lib", &search->sources->id);
	TRY(text_error(&path));
	return user_search_try(search, link, "%s", text_string(&path));
}

struct error *user_search_for_program(struct user_search *search)
{
	AUTO_FREE char *path = program_path(search->object);
	bool is_contained = search->sources->process.is_contained;

	if (!path)
		return error_no_memory();
	/* A descriptor shows later writes even if the file is moved or its container has gone. */
	TRY(user_search_try_held(search));
	if (is_contained)
		TRY(try_process(search, path));
	TRY(try_recorded_path(search, path));
	TRY(user_search_try_cache(search, "elf"));
	if (!is_contained)
		TRY(try_process(search, path));
	TRY(try_build_id_link(search));
	TRY(try_other_processes(search, path));
	return user_search_try_cache(search, CACHED_ABRIDGED_ELF);
}
