#include "object/kernel/file_search.h"

#include "format/dwarf/debug_info.h"
#include "object/build_id_cache.h"
#include "object/debuginfod.h"
#include "object/kernel/symbols.h"
#include "object/shared_files.h"

struct error *file_search_add(struct file_search *search, struct kernel_candidate candidate,
			      const char *format, ...)
{
	AUTO(text_free) struct text path = { 0 };
	va_list arguments;

	va_start(arguments, format);
	text_vprintf(&path, format, arguments);
	va_end(arguments);
	TRY(text_error(&path));
	vec_for_each(other, &search->candidates)
		if (other->lookup == candidate.lookup && other->root == candidate.root &&
		    streq(other->path, text_string(&path)))
			return NULL;
	candidate.path = TRY_ALLOC(arena_strdup(&search->arena, text_string(&path)));
	return vec_push(&search->candidates, candidate);
}

struct error *file_search_add_by_id(struct file_search *search, const char *kind,
				    const char *debug_kind)
{
	const struct system *system = search->object->system;

	if (system->catalog->cache) {
		TRY(file_search_add(search, (struct kernel_candidate){ CANDIDATE_CACHED, kind },
				    "elf"));
		TRY(file_search_add(search,
				    (struct kernel_candidate){ CANDIDATE_CACHED, debug_kind },
				    "debug"));
	}
	if (system->has_root)
		TRY(file_search_add(search,
				    (struct kernel_candidate){ CANDIDATE_DEBUG_LINK, debug_kind,
							       system->file_root },
				    "/usr/lib/debug"));
	if (!debuginfod_is_enabled(system->catalog))
		return NULL;
	return file_search_add(search, (struct kernel_candidate){ CANDIDATE_DOWNLOAD, debug_kind },
			       "debuginfod");
}

static struct error *start(struct file_search *search, struct object *object,
			   const struct file_search_ops *ops)
{
	const struct build_id *recorded = recorded_build_id(object);
	const struct kallsyms_source *kallsyms = NULL;

	search->object = object;
	TRY(kernel_sources_of(object->system, &search->sources));
	if (recorded)
		search->presumed_id = *recorded;
	else
		TRY(kallsyms_source_find(object, &search->kallsyms_search, EFFORT_USUAL,
					 &kallsyms));
	/* A kallsyms at another address may be of another build too, so it cannot judge files. */
	if (kallsyms && kallsyms->is_in_place) {
		search->reference_kallsyms = kallsyms;
		search->presumed_id = kallsyms->build_id;
	}
	TRY(ops->list(search));
	search->ops = ops;
	return NULL;
}

static void put_path(struct text *path, const struct file_search *search,
		     const struct kernel_candidate *candidate)
{
	if (candidate->lookup == CANDIDATE_CACHED) {
		build_id_cache_path(path, search->object->system->catalog->cache,
				    &search->presumed_id, candidate->path);
	} else if (candidate->lookup == CANDIDATE_DEBUG_LINK) {
		build_id_put_path(path, candidate->path, &search->presumed_id);
		text_puts(path, ".debug");
	} else {
		text_puts(path, candidate->path);
	}
}

static struct error *open_candidate(const struct file_search *search,
				    struct kernel_candidate *candidate, const char *path)
{
	struct catalog *catalog = search->object->system->catalog;
	struct debuginfod_query query = { DEBUGINFOD_DEBUG_FILE, &search->presumed_id };
	AUTO(file_close) struct file file = { 0 };

	if (candidate->lookup == CANDIDATE_DOWNLOAD)
		TRY(debuginfod_fetch(catalog, &query, &file));
	else
		TRY(file_open(candidate->root, path, &file));
	return shared_elf(&catalog->lease, &file, catalog->options.may_map, &candidate->file);
}

static struct error *note_failure(const struct file_search *search,
				  const struct kernel_candidate *candidate, const char *path,
				  struct error *cause)
{
	AUTO(error_freep) struct error *owned = cause;
	AUTO_FREE char *shown = TRY_ALLOC(path_under_root(candidate->root, path));

	if (candidate->is_long_shot && error_is_missing_file(cause))
		return NULL;
	if (candidate->is_vouched_for && !error_shortage(cause))
		notify(search->object->system->catalog->notifier, NOTICE_WARNING, "%s",
		       cause->message);
	TRY(object_note_failure(search->object, candidate->kind, shown, TAKE(owned)));
	if (!candidate->if_missing)
		return NULL;
	return object_note_remedy(search->object, candidate->kind, shown, "%s",
				  candidate->if_missing);
}

struct error *file_search_package_remedy(struct file_search *search, const char *flag,
					 const char **remedy)
{
	const char *root = search->object->system->file_root;

	*remedy = TRY_ALLOC(arena_printf(
		&search->arena,
		"pass its file with %s; for a distribution's kernel, install linux-image-%s-dbg (Debian), -dbgsym "
		"(Ubuntu) or kernel-debuginfo%s%s",
		flag, search->sources->release ?: "RELEASE", root ? " under " : "", root ?: ""));
	return NULL;
}

static unsigned needs_met_by(const struct elf_file *file)
{
	unsigned needs = elf_file_has_dwarf(file) ? NEED_LINES : 0;

	if (elf_file_symbols(file, SHT_SYMTAB).count > 1)
		needs |= NEED_SYMBOLS;
	vec_for_each(section, &file->sections)
		if (section_is_code(section) && section->data.size)
			needs |= NEED_CODE;
	return needs;
}

static struct error *judge_candidate(struct file_search *search, struct kernel_candidate *candidate)
{
	const struct elf_file *file = candidate->file;
	bool is_tested = !recorded_build_id(search->object) && needs_met_by(file) & NEED_CODE;
	bool has_proven_reference =
		search->reference_kallsyms && search->reference_kallsyms->is_recorded_build;
	AUTO(placed_code_free) struct placed_code placed = { file };
	struct source_objection objection = { 0 };

	TRY(search->ops->examine(search, candidate, &objection));
	if (is_tested && !objection.reason[0])
		TRY(search->ops->place(search, &placed));
	if (!recorded_build_id(search->object) &&
	    build_ids_differ(&search->presumed_id, &file->build_id))
		objection_raise(&objection, NULL, "its build-id is not that of %s, %s",
				search->reference_kallsyms &&
						search->reference_kallsyms->build_id.size
					? "what is loaded at the recorded address"
					: "the file in use",
				build_id_hex(&search->presumed_id).text);
	return kernel_source_judge(
		search->object,
		(struct source_evidence){
			.kind = candidate->kind,
			.path = file->path,
			.build_id = file->build_id,
			.is_vouched_for = candidate->is_vouched_for,
			.arch = file->arch,
			.code = is_tested ? &placed : NULL,
			.scope = has_proven_reference ? SAMPLES_FIRST : SAMPLES_ALL,
			.created = file->created,
			.status = candidate->is_recorded_path ? &file->status : NULL },
		&objection, &candidate->standing);
}

/* A kallsyms has no code to test, so it is rejected when a file of its build is refuted. */
static struct error *pass_on_refutation(struct file_search *search, const struct elf_file *file)
{
	const struct kallsyms_source *kallsyms;
	bool is_same = false;

	if (!search->ops->agrees_with || !object_build_is_refuted(search->object, &file->build_id))
		return NULL;
	TRY(kallsyms_source_find(search->object, &search->kallsyms_search, EFFORT_USUAL,
				 &kallsyms));
	if (kallsyms && kallsyms->build_id.size)
		is_same = build_id_matches(&kallsyms->build_id, &file->build_id);
	else if (kallsyms && !kallsyms->snapshot->is_vouched_for)
		TRY(search->ops->agrees_with(search, file, kallsyms, &is_same));
	search->kallsyms_is_refuted |= is_same;
	return NULL;
}

static struct error *try_candidate(struct file_search *search, struct kernel_candidate *candidate)
{
	AUTO(text_free) struct text path = { 0 };

	candidate->was_tried = true;
	if (candidate->lookup != CANDIDATE_PATH && !search->presumed_id.size)
		return NULL;
	put_path(&path, search, candidate);
	TRY(text_error(&path));

	struct error *error = open_candidate(search, candidate, text_string(&path));

	if (error)
		return note_failure(search, candidate, text_string(&path), error);
	TRY(judge_candidate(search, candidate));
	if (candidate->standing == STANDING_REFUSED) {
		TRY(pass_on_refutation(search, candidate->file));
		store_release(object_lease(search->object), TAKE(candidate->file));
		return NULL;
	}
	candidate->meets = needs_met_by(candidate->file);
	if (candidate->standing == STANDING_ACCEPTED && !search->presumed_id.size)
		search->presumed_id = candidate->file->build_id;
	return NULL;
}

static struct error *find(struct file_search *search, enum need need, enum search_effort effort,
			  const struct kernel_candidate **found)
{
	vec_for_each(candidate, &search->candidates) {
		if (candidate->lookup == CANDIDATE_DOWNLOAD && effort != EFFORT_LAST_RESORT)
			continue;
		if (!candidate->was_tried)
			TRY(try_candidate(search, candidate));
		if (!(candidate->meets & need))
			continue;
		if (candidate->standing == STANDING_ACCEPTED) {
			*found = candidate;
			break;
		}
		if (!*found && effort == EFFORT_LAST_RESORT)
			*found = candidate;
	}
	return NULL;
}

struct error *file_search_find(struct file_search *search, struct object *object,
			       const struct file_search_ops *ops, enum need need,
			       enum search_effort effort, const struct kernel_candidate **found)
{
	LOCK(&search->lock);
	*found = NULL;
	if (!search->ops)
		TRY(start(search, object, ops));
	return find(search, need, effort, found);
}

struct error *file_search_kallsyms(struct file_search *search, enum search_effort effort,
				   const struct kallsyms_source **kallsyms)
{
	struct source_objection objection = { 0 };
	enum source_standing standing;

	TRY(kallsyms_source_find(search->object, &search->kallsyms_search, effort, kallsyms));

	LOCK(&search->lock);
	if (!*kallsyms || !search->kallsyms_is_refuted)
		return NULL;
	objection_raise(&objection, NULL, "it describes a file that does not fit the samples");
	TRY(kallsyms_source_judge(search->object, *kallsyms, &(*kallsyms)->snapshot->kallsyms_file,
				  &objection, &standing));
	*kallsyms = NULL;
	return NULL;
}

void file_search_free(struct file_search *search)
{
	vec_free(&search->candidates);
	arena_free(&search->arena);
}

void kernel_candidate_note_use(struct object *object, const struct kernel_candidate *candidate,
			       enum need need)
{
	object_note_use(object, candidate->kind, candidate->file->path, need);
}
