#include "object/kernel/module/tree.h"

#include "base/file.h"
#include "base/limits.h"
#include "base/scan.h"
#include "object/names.h"

enum {
	MAX_DEPTH = 32
};

/* An unpacked package lacks the link from /lib. */
static const char *const install_places[] = { "/lib/modules", "/usr/lib/modules" };

const struct module_path *module_tree_find(const struct module_tree *tree, const char *name)
{
	const struct module_path *file;

	table_for_each_match(file, &tree->by_name, hash_string(name))
		if (streq(file->name, name))
			break;
	return file;
}

static struct error *add_file(struct module_tree *tree, const char *directory, struct slice name)
{
	struct module_path *file = TRY_ALLOC(arena_new(&tree->arena, struct module_path));

	file->path = TRY_ALLOC(arena_printf(&tree->arena, "%s/%.*s", directory, SLICE_ARGS(name)));
	file->name = TRY_ALLOC(arena_strdup(&tree->arena, module_name_of(file->path).text));

	struct module_path *first = (struct module_path *)module_tree_find(tree, file->name);

	if (!first)
		return table_add(&tree->by_name, hash_string(file->name), file);
	file->next = first->next;
	first->next = file;
	return NULL;
}

static struct error *walk(struct module_tree *tree, const char *root, const char *path,
			  unsigned depth)
{
	AUTO(directory_free) struct directory directory = { 0 };
	AUTO(text_free) struct text child = { 0 };

	TRY(error_tolerate(directory_list(root, path, &directory)));
	vec_for_each(entry, &directory.entries) {
		if (!entry->is_directory) {
			if (path_is_module(entry->name))
				TRY(add_file(tree, path, slice_of(entry->name)));
		} else if (entry->name[0] != '.' && depth < MAX_DEPTH) {
			child.size = 0;
			text_printf(&child, "%s/%s", path, entry->name);
			TRY(text_error(&child));
			TRY(walk(tree, root, text_string(&child), depth + 1));
		}
	}
	return NULL;
}

struct error *module_tree_walk(struct module_tree *tree, const char *root, const char *directory)
{
	return walk(tree, root, directory, 0);
}

static struct error *add_release(struct module_tree *tree, const char *root, const char *parent,
				 const char *release)
{
	const char *directory = TRY_ALLOC(arena_printf(&tree->arena, "%s/%s", parent, release));
	const char *index = TRY_ALLOC(arena_printf(&tree->arena, "%s/modules.dep", directory));
	AUTO(contents_free) struct contents text = { 0 };

	TRY(error_tolerate(path_read_all(root, index, LIMIT_TEXT_FILE, &text)));
	if (!text.size)
		return module_tree_walk(tree, root, directory);

	struct line_scanner scanner = line_scanner_over(text.data, text.size);

	for (struct slice line; scan_line(&scanner, &line);) {
		const char *colon = memchr(line.data, ':', line.size);

		if (colon)
			TRY(add_file(tree, directory,
				     (struct slice){ line.data, (size_t)(colon - line.data) }));
	}
	return NULL;
}

struct error *module_tree_add_installed(struct module_tree *tree, const char *root,
					const char *release)
{
	TRY(add_release(tree, root, install_places[0], release));
	return tree->by_name.count ? NULL : add_release(tree, root, install_places[1], release);
}

void module_tree_free(struct module_tree *tree)
{
	table_free(&tree->by_name);
	arena_free(&tree->arena);
}

static void free_tree(void *tree)
{
	module_tree_free(tree);
}

static size_t tree_bytes(const void *value)
{
	const struct module_tree *tree = value;

	return table_bytes(&tree->by_name) + arena_bytes(&tree->arena);
}

struct module_tree_request {
	const char *root, *release;
};

static struct error *load_installed(void *tree, const void *context)
{
	const struct module_tree_request *request = context;

	return module_tree_add_installed(tree, request->root, request->release);
}

struct error *shared_installed_modules(struct store_lease *lease, const char *root,
				       const char *release, const struct module_tree **tree)
{
	static const struct store_kind kind = { sizeof(**tree), load_installed, free_tree,
						tree_bytes };
	AUTO(text_free) struct text path = { 0 };
	struct store_key key = { &kind };

	for (size_t i = 0; i < ARRAY_SIZE(install_places); i++) {
		path.size = 0;
		text_printf(&path, "%s/%s", install_places[i], release);
		store_key_add_path(&key, root, text_string(&path));
		text_puts(&path, "/modules.dep");
		store_key_add_path(&key, root, text_string(&path));
	}
	key.details.failed |= path.failed;
	return store_get(lease, &key, &(struct module_tree_request){ root, release }, tree);
}

static struct error *load_built(void *tree, const void *directory)
{
	return module_tree_walk(tree, NULL, directory);
}

struct error *shared_built_modules(struct store_lease *lease, const char *directory,
				   const struct module_tree **tree)
{
	static const struct store_kind kind = { sizeof(**tree), load_built, free_tree, tree_bytes };
	struct store_key key = { &kind };

	store_key_add_path(&key, NULL, directory);
	return store_get(lease, &key, directory, tree);
}
