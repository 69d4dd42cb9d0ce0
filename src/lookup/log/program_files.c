#include "lookup/log/program_files.h"

#include "base/hash.h"

struct tried_path {
	const char *root, *path;
	struct logged_build *build; /* NULL if there is no such program */
};

struct program_search {
	struct build_finder *finder;
	struct system *system;
	const char *name;
	struct build_id id;
	struct build_list *builds;
};

static struct error *open_program(struct program_search *search, struct tried_path *tried)
{
	AUTO(elf_file_closep) struct elf_file *file = NULL;
	AUTO_FREE char *full_path = tried->root ? NULL : realpath(tried->path, NULL);
	struct object *object;

	TRY(error_tolerate(
		elf_file_open(tried->root, tried->path, search->finder->search.may_map, &file)));
	if (!file || file->header.e_type == ET_REL)
		return NULL;
	TRY(catalog_object(
		search->system,
		&(struct identity){ OBJECT_FILE, full_path ?: tried->path, file->build_id },
		&object));
	TRY(build_of_object(search->finder, object, &tried->build));
	tried->build->code_segments.count = 0;
	vec_for_each(segment, &file->segments)
		if (segment->p_type == PT_LOAD && segment->p_flags & PF_X)
			TRY(vec_push(&tried->build->code_segments,
				     (struct segment){ FILE_OFFSET(segment->p_offset),
						       LINK_ADDR(segment->p_vaddr),
						       segment->p_filesz }));
	return NULL;
}

static struct error *find_program(struct program_search *search, const char *path,
				  struct logged_build **build)
{
	struct build_finder *finder = search->finder;
	struct tried_path *tried;

	table_for_each_match(tried, &finder->by_path, hash_string(path))
		if (streq(tried->path, path))
			break;
	if (!tried) {
		tried = TRY_ALLOC(arena_new(&finder->arena, struct tried_path));
		tried->root = search->system->file_root;
		tried->path = TRY_ALLOC(arena_strdup(&finder->arena, path));
		TRY(table_add(&finder->by_path, hash_string(path), tried));
		TRY(open_program(search, tried));
	}
	*build = tried->build;
	return NULL;
}

/* Only the first place that has a file of the name counts. */
static struct error *try_path(struct program_search *search, struct slice folder, const char *name,
			      bool needs_code)
{
	AUTO(text_free) struct text path = { 0 };
	struct logged_build *build;

	if (search->builds->list.count)
		return NULL;
	text_printf(&path, "%.*s%s%s", SLICE_ARGS(folder), folder.size ? "/" : "", name);
	TRY(text_error(&path));
	TRY(find_program(search, text_string(&path), &build));
	if (!build || build_ids_differ(&search->id, &build->object->identity.build_id))
		return NULL;
	build->needs_code = needs_code;
	return vec_push(&search->builds->list, build);
}

static struct error *try_named(struct program_search *search, const char *named)
{
	const char *base_name = path_base_name(search->name);
	struct logged_build *build;

	TRY(find_program(search, named, &build));
	if (!build)
		return try_path(search, slice_of(named), base_name, false);
	/* The frames of a static program name no file. */
	if (!base_name[0] || streq(path_base_name(named), base_name) ||
	    streq(path_base_name(build->object->identity.path), base_name) ||
	    build_id_matches(&search->id, &build->object->identity.build_id))
		return try_path(search, slice_of(""), named, false);
	return NULL;
}

/* What is installed now may be an update of what crashed. */
static struct error *try_installed(struct program_search *search)
{
	static const char folders[] =
		"/usr/local/bin /usr/local/sbin /usr/bin /usr/sbin /bin /sbin /usr/local/lib "
		"/usr/lib/x86_64-linux-gnu /lib/x86_64-linux-gnu /usr/lib/aarch64-linux-gnu "
		"/lib/aarch64-linux-gnu /usr/lib64 /lib64 /usr/lib /lib";
	struct slice rest = slice_of(folders);

	for (struct slice folder; scan_word(&rest, &folder);)
		TRY(try_path(search, folder, search->name, true));
	return NULL;
}

static struct error *add_by_id(struct program_search *search)
{
	struct logged_build *build;
	struct object *object;

	TRY(catalog_object(search->system,
			   &(struct identity){ OBJECT_FILE, search->name, search->id }, &object));
	TRY(build_of_object(search->finder, object, &build));
	return vec_push(&search->builds->list, build);
}

struct error *program_files_find(struct build_finder *finder, const struct log_frame *frame,
				 struct build_list *builds)
{
	AUTO_FREE char *name =
		TRY_ALLOC(strndup(frame->query.module.data, frame->query.module.size));
	struct program_search search = { finder, NULL, name,
					 build_id_in_text(frame->query.build_id), builds };

	TRY(catalog_system(finder->program_catalog, HOST_PID, &search.system));
	for (const char *const *named = finder->programs; *named; named++)
		TRY(try_named(&search, *named));
	TRY(try_path(&search, slice_of(""), name, false));
	if (!strchr(name, '/'))
		TRY(try_installed(&search));
	if (builds->list.count)
		return NULL;
	if (search.id.size)
		return add_by_id(&search);
	builds->problem = TRY_ALLOC(arena_printf(
		&finder->arena, "%s was not found; pass it or its folder with -e", name));
	return NULL;
}

bool segfault_link_address(const struct logged_build *build, const struct log_frame *frame,
			   uint64_t *address)
{
	static const uint64_t page_sizes[] = { 4 * KIB, 16 * KIB, 64 * KIB };

	vec_for_each(segment, &build->code_segments) {
		for (size_t i = 0; i < ARRAY_SIZE(page_sizes); i++) {
			uint64_t lead = segment->start.value % page_sizes[i];
			uint64_t offset = segment->offset.value - lead + frame->query.address;

			*address = segment->start.value - lead + frame->query.address;
			if (align_up(lead + segment->size, page_sizes[i]) == frame->map_size &&
			    (!frame->has_file_offset || offset == frame->file_offset))
				return true;
		}
	}
	return false;
}
