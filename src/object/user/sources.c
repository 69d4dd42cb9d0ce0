#include "object/user/sources.h"

#include "format/dwarf/debug_info.h"
#include "format/elf/abridged.h"
#include "format/zip.h"
#include "object/debuginfod.h"
#include "object/shared_files.h"
#include "object/user/fit.h"
#include "object/user/remedy.h"
#include "object/user/replaced.h"

bool user_search_is_done(const struct user_search *search)
{
	const struct source_roles *roles = search->roles;

	return search->wants_code ? roles->code != NULL : roles->symbols && roles->dwarf;
}

/* Returns why a file is not the one that ran, or NULL, when no build-id or checksum can tell. */
static const char *find_contradiction(const struct user_search *search,
				      const struct user_candidate *candidate,
				      const struct elf_file *elf, uint32_t crc)
{
	const struct identity *identity = &search->object->identity;
	bool is_in_place = candidate->is_at_recorded_path && !search->object->system->file_root;

	if (!candidate->is_through_process && !(is_in_place && candidate->is_recorded_file) &&
	    build_id_matches(&identity->build_id, &elf->build_id))
		return "perf listed its build-id, but what ran at this path was replaced during the "
		       "recording, or lay in a container";
	if (candidate->contradiction)
		return candidate->contradiction;
	if (candidate->crc && *candidate->crc != crc)
		return "its checksum is not the one in the program's debug link";
	if (candidate->is_recorded_file)
		return NULL;
	if (candidate->is_through_process || (is_in_place && identity->inode))
		return identity_has_inode(identity, elf->status.st_ino)
			       ? "it is another file, which reuses the recorded inode"
			       : "it is another file: its inode is not the recorded one";
	return candidate->later_write;
}

struct error *user_source_place(const struct elf_layout *layout, struct placed_code *placed)
{
	vec_for_each(section, &placed->file->sections) {
		struct link_addr address = LINK_ADDR(section->header.sh_addr);
		struct segment segment = elf_layout_segment_of(layout, address);
		/* .tbss has the addresses of what follows it. */
		bool is_loaded = (section->header.sh_flags & (SHF_ALLOC | SHF_TLS)) == SHF_ALLOC;

		TRY(vec_push(&placed->sections, is_loaded && segment.size
							? link_to_offset(&segment, address)
							: UNPLACED));
	}
	return NULL;
}

static struct error *judge(const struct user_search *search, const struct user_candidate *candidate,
			   const struct elf_file *elf, struct elf_layout *layout, bool *accepted)
{
	const struct build_id *id = &search->sources->id;
	AUTO(placed_code_free) struct placed_code placed = { elf };
	struct source_evidence evidence = {
		.kind = candidate->kind,
		.path = elf->path,
		.build_id = elf->build_id,
		.expected_id = id->size && !identity_trusted_id(&search->object->identity)->size
				       ? id
				       : NULL,
		.has_recorded_checksum = candidate->has_recorded_checksum,
		.arch = elf->arch,
	};

	if (!id->size && !candidate->has_recorded_checksum) {
		uint32_t crc = 0;

		if (candidate->crc)
			TRY(shared_crc32(object_lease(search->object), elf, &crc));
		evidence.contradiction = find_contradiction(search, candidate, elf, crc);
		evidence.suspicion = candidate->later_write;
	}
	/* A program that has been accepted gives the layout, and vouches for its debug files. */
	if (!search->roles->tables) {
		TRY(elf_layout_read(elf, layout));
		if (!elf_file_is_debug_only(elf) && !elf_file_is_abridged(elf))
			evidence.code = &placed;
		fit_to_maps(&(struct map_fitting){ search->object, elf, candidate->is_recorded_file,
						   layout, &evidence });
		TRY(user_source_place(layout, &placed));
	}
	return object_judge(search->object, &evidence, accepted);
}

static void fill_roles(struct user_search *search, const struct user_source *source)
{
	struct source_roles *roles = search->roles;
	size_t symbols = elf_file_symbols(source->elf, SHT_SYMTAB).count;

	if (search->wants_code && source->elf->build_id.size)
		search->sources->id = source->elf->build_id;
	if (search->wants_code && !elf_file_is_debug_only(source->elf)) {
		roles->tables = source;
		roles->code = elf_file_is_abridged(source->elf) ? NULL : source;
	}
	/* The largest symbol table wins, since `strip -x` and its like leave part of one. */
	if (symbols >
	    (roles->symbols ? elf_file_symbols(roles->symbols->elf, SHT_SYMTAB).count : 1))
		roles->symbols = source;
	if (!roles->dwarf && elf_file_has_dwarf(source->elf))
		roles->dwarf = source;
}

struct error *user_search_offer(struct user_search *search, const struct user_candidate *candidate,
				const struct elf_file *elf)
{
	struct user_sources *sources = search->sources;
	AUTO(elf_layout_free) struct elf_layout layout = { 0 };
	bool accepted = false;

	TRY(judge(search, candidate, elf, &layout, &accepted));
	if (!accepted) {
		store_release(object_lease(search->object), elf);
		return NULL;
	}

	struct user_source *source = TRY_ALLOC(malloc(sizeof(*source)));

	*source = (struct user_source){
		.object = search->object,
		.elf = elf,
		.kind = candidate->kind,
		.root = candidate->root,
		.layout = layout,
		.older = sources->newest,
	};
	layout = (struct elf_layout){ 0 };
	sources->newest = source;
	if (object_source_is_forced(search->object, source->kind, source->elf->path))
		search->last_resort = search->last_resort ?: source;
	else
		fill_roles(search, source);
	return NULL;
}

static bool is_accepted_already(const struct user_sources *sources, const struct stat *status)
{
	for (const struct user_source *source = sources->newest; source; source = source->older) {
		if (is_same_file(&source->elf->status, status))
			return true;
	}
	return false;
}

static struct error *compare_checksum(const struct object *object, const struct file *file,
				      struct user_candidate *candidate)
{
	uint64_t recorded = identity_checksum(&object->identity), found = 0;

	if (recorded && !candidate->is_abridged)
		TRY(error_tolerate(shared_checksum(object_lease(object), file, &found)));
	/* A tree that the user names may hold the build as it was before it was stripped. */
	if (found && found == recorded)
		candidate->has_recorded_checksum = true;
	else if (found &&
		 !(object->system->file_root && checksum_is_stripped_from(recorded, found)))
		candidate->contradiction = "its checksum is not the recorded one";
	return NULL;
}

/* Replaces the error that a file is not ELF with why no library of it is used, if it is a zip. */
static struct error *explain_if_zip(const struct object *object, const struct file *file,
				    struct error *not_elf)
{
	AUTO(error_freep) struct error *error = not_elf;
	AUTO(file_close) struct file zip = { 0 };
	const char *change =
		object->system->file_root ? NULL : describe_other_contents(object, file);
	const char *name;
	bool is_zip = false;

	if (!error_shortage(error))
		TRY(zip_detect(file, &is_zip));
	if (!is_zip)
		return TAKE(error);
	if (change)
		return error_new(ERROR_BAD_INPUT, "it is a zip, and %s", change);
	TRY(file_duplicate(file, &zip));
	return zip_enter_elf_at(&zip, object->identity.mapping.offset.value, &name) ?: TAKE(error);
}

static struct error *try_file(struct user_search *search, const struct user_candidate *candidate,
			      const struct file *file)
{
	struct user_candidate examined = *candidate;
	const struct elf_file *elf;

	if (is_accepted_already(search->sources, &file->status))
		return NULL;
	if (search->wants_code)
		TRY(compare_checksum(search->object, file, &examined));
	examined.is_recorded_file = is_recorded_file(search->object, file);
	/* Files under a root are copies, with times of their own. */
	if (candidate->is_at_recorded_path && !search->object->system->file_root)
		examined.later_write = describe_later_write(search->object, file);

	struct error *error = shared_elf(object_lease(search->object), file,
					 search->object->system->catalog->options.may_map, &elf);

	if (error)
		return object_note_failure(search->object, candidate->kind, file->path,
					   explain_if_zip(search->object, file, error));
	return user_search_offer(search, &examined, elf);
}

static struct error *try_path(struct user_search *search, const struct user_candidate *candidate,
			      const char *path)
{
	AUTO(file_close) struct file file = { 0 };
	struct error *error = file_open_through_zip(candidate->root, path, &file);

	if (!error)
		return try_file(search, candidate, &file);
	if (candidate->is_long_shot && error_is_missing_file(error))
		return error_tolerate(error);

	AUTO_FREE char *shown = path_under_root(candidate->root, path);

	if (!shown)
		return error_first(error_no_memory(), error);
	return object_note_failure(search->object, candidate->kind, shown, error);
}

struct error *user_search_try(struct user_search *search, struct user_candidate candidate,
			      const char *format, ...)
{
	AUTO(text_free) struct text path = { 0 };
	va_list arguments;

	if (user_search_is_done(search))
		return NULL;
	va_start(arguments, format);
	text_vprintf(&path, format, arguments);
	va_end(arguments);
	TRY(text_error(&path));
	return try_path(search, &candidate, text_string(&path));
}

static struct error *try_debuginfod(struct user_search *search)
{
	struct catalog *catalog = search->object->system->catalog;
	struct user_candidate download = { .kind = search->wants_code ? "download"
								      : "debug download" };
	struct debuginfod_query query = {
		.artifact = search->wants_code ? DEBUGINFOD_PROGRAM : DEBUGINFOD_DEBUG_FILE,
		.id = &search->sources->id,
	};
	AUTO(file_close) struct file file = { 0 };

	if (user_search_is_done(search) || !query.id->size || !debuginfod_is_enabled(catalog))
		return NULL;

	struct error *error = debuginfod_fetch(catalog, &query, &file);

	if (error)
		return object_note_failure(search->object, download.kind,
					   catalog->options.debuginfod, error);
	return try_file(search, &download, &file);
}

static void use_last_resort(struct user_search *search)
{
	const struct source_roles *roles = search->roles;

	if (search->last_resort && !roles->symbols && !(search->wants_code && roles->tables))
		fill_roles(search, search->last_resort);
}

static struct error *find_program(void *context)
{
	struct user_search *search = context;
	struct object *object = search->object;

	search->sources->id = *identity_trusted_id(&object->identity);
	TRY(process_find(object->system, object->identity.pid, &search->sources->process));
	TRY(object->identity.kind == OBJECT_VDSO ? user_search_for_vdso(search)
						 : user_search_for_program(search));
	TRY(try_debuginfod(search));
	use_last_resort(search);
	return search->roles->code ? NULL : suggest_program(object);
}

static struct error *find_local(void *context)
{
	struct user_search *search = context;

	*search->roles = search->sources->program;
	TRY(user_search_for_debug_file(search));
	use_last_resort(search);
	return NULL;
}

static struct error *find_remote(void *context)
{
	struct user_search *search = context;

	*search->roles = search->sources->local;
	return try_debuginfod(search);
}

static bool meets(const struct source_roles *roles, unsigned needs)
{
	return (roles->symbols || !(needs & NEED_SYMBOLS)) &&
	       (roles->dwarf || !(needs & NEED_LINES));
}

struct error *user_sources_find(struct object *object, struct user_sources *sources, unsigned needs,
				const struct source_roles **roles)
{
	*roles = &sources->program;
	TRY(once_run(&sources->program_once, find_program,
		     &(struct user_search){ .object = object,
					    .sources = sources,
					    .roles = &sources->program,
					    .wants_code = true }));
	if (!needs)
		return NULL;
	*roles = &sources->local;
	TRY(once_run(&sources->local_once, find_local,
		     &(struct user_search){ object, sources, &sources->local }));
	if (meets(*roles, needs))
		return NULL;
	*roles = &sources->remote;
	return once_run(&sources->remote_once, find_remote,
			&(struct user_search){ object, sources, &sources->remote });
}

void user_source_note_use(const struct user_source *source, unsigned needs)
{
	object_note_use(source->object, source->kind, source->elf->path, needs);
}

void user_sources_free(struct user_sources *sources)
{
	while (sources->newest) {
		struct user_source *source = sources->newest;

		sources->newest = source->older;
		elf_layout_free(&source->layout);
		free(source);
	}
}
