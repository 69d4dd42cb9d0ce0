#include "lookup/log/source_tree.h"

#include "lookup/answer.h"

/* Yields the file that defines a function, or NULL. */
static struct error *file_of_function(struct logged_build *build, const char *name,
				      const char **file)
{
	struct lookup_scope scope = { .file = build->object,
				      &build->init_code,
				      !!build->init_code };
	struct module_name module = module_name_of(build->object->identity.path);
	struct query query = { .name = slice_of(name),
			       .module = slice_of(build->init_code ? module.text : "") };
	AUTO(vec_free) struct lookup_answers answers = { 0 };
	AUTO(vec_free) struct source_lines lines = { 0 };

	/* On arm64 the lines may begin only after the nops that ftrace patches. */
	for (; !lines.levels.count && query.offset <= 12; query.offset += 12) {
		answers.list.count = 0;
		TRY(answers_find(&scope, &(struct queries){ { &query, 1, 1 } }, &answers));
		TRY(answer_lines(answers.list.items, false, &lines));
	}
	*file = lines.levels.count ? vec_last(&lines.levels)->file : NULL;
	return NULL;
}

/* The kernel's tree is where init/main.c is, and a module's own is where its init function is. */
static struct error *find_root(struct logged_build *build, struct arena *arena)
{
	bool is_kernel = build == build->kernel;
	const char *file;

	if (build->source_root)
		return NULL;
	build->source_root = "";
	TRY(file_of_function(build, is_kernel ? "start_kernel" : "init_module", &file));

	const char *tail = !file ? NULL : is_kernel ? "init/main.c" : path_base_name(file);

	if (tail && ends_with(file, tail))
		build->source_root =
			TRY_ALLOC(arena_string(arena, file, strlen(file) - strlen(tail)));
	return NULL;
}

/* Generated files, and the headers that a module was built with, lie outside the root. */
static const char *from_top_folder(const char *path, bool is_in_tree)
{
	static const char folders[] =
		"arch block certs crypto drivers fs include init io_uring ipc "
		"kernel lib mm net rust samples security sound virt";
	static const char headers[] = "linux asm-generic uapi generated net trace vdso";

	for (struct slice rest = slice_of(path); rest.size;) {
		const char *start = rest.data;
		struct slice folder = slice_cut(&rest, '/'), after = rest;
		struct slice child = slice_cut(&after, '/');

		if (is_in_tree
			    ? slice_is_among(folder, folders) && rest.size
			    : (slice_is(folder, "arch") && slice_starts_with(after, "include/")) ||
				      (slice_is(folder, "include") &&
				       slice_is_among(child, headers)))
			return start;
	}
	return path;
}

struct error *source_tree_shorten(struct logged_build *build, struct arena *arena,
				  struct source_lines *lines)
{
	struct logged_build *owner = build->is_in_tree ? build->kernel : build;

	if (!build->kernel || !lines->levels.count)
		return NULL;
	TRY(find_root(owner, arena));
	vec_for_each(level, &lines->levels) {
		struct slice path = slice_of(level->file ?: "");

		if (owner->source_root[0] && slice_skip(&path, owner->source_root))
			level->file = path.data;
		else if (level->file)
			level->file = from_top_folder(level->file, build->is_in_tree);
	}
	return NULL;
}
