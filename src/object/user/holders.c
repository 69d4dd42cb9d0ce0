#include "object/user/holders.h"

#include <sys/mman.h>

#include "base/arena.h"
#include "base/limits.h"
#include "base/proc_maps.h"
#include "base/table.h"

struct file_holders {
	struct table by_name;
	struct arena arena;
};

/* Hashes a path's base name. Collisions do no harm, since the caller checks each holder's file. */
static uint64_t name_key(struct slice path)
{
	const char *slash = memrchr(path.data, '/', path.size);
	const char *name = slash ? slash + 1 : path.data;

	return hash_bytes(name, length_unmarked(path) - (size_t)(name - path.data));
}

static struct error *add_holder(struct file_holders *holders, int32_t pid,
				const struct proc_map *map)
{
	uint64_t key = name_key(map->path);
	struct file_holder *first = table_get(&holders->by_name, key);
	struct file_holder added = { pid, map->mapping.start.value, map->major, map->minor,
				     map->inode };

	for (const struct file_holder *each = first; each; each = each->next)
		if (each->inode == map->inode && each->major == map->major &&
		    each->minor == map->minor)
			return NULL;

	struct file_holder *holder = TRY_ALLOC(arena_copy(&holders->arena, &added, sizeof(added)));

	if (!first)
		return table_add(&holders->by_name, key, holder);
	holder->next = first->next;
	first->next = holder;
	return NULL;
}

static struct error *add_process(struct file_holders *holders, const char *name)
{
	AUTO(contents_free) struct contents maps = { 0 };
	AUTO(text_free) struct text path = { 0 };
	struct slice number = slice_of(name);
	struct proc_map map;
	uint64_t pid;

	if (!scan_decimal(&number, &pid))
		return NULL;
	text_printf(&path, "/proc/%s/maps", name);
	TRY(text_error(&path));
	TRY(error_tolerate(path_read_all(NULL, text_string(&path), LIMIT_TEXT_FILE, &maps)));

	struct line_scanner scanner = line_scanner_over(maps.data, maps.size);

	for (struct slice line; scan_line(&scanner, &line);)
		if (proc_map_parse(line, &map) && map.inode && (map.protection & PROT_EXEC))
			TRY(add_holder(holders, (int32_t)pid, &map));
	return NULL;
}

static struct error *read_processes(void *holders, const void *context UNUSED)
{
	AUTO(directory_free) struct directory processes = { 0 };

	TRY(error_tolerate(directory_list(NULL, "/proc", &processes)));
	vec_for_each(process, &processes.entries)
		TRY(add_process(holders, process->name));
	return NULL;
}

static void free_holders(void *value)
{
	struct file_holders *holders = value;

	table_free(&holders->by_name);
	arena_free(&holders->arena);
}

static size_t holders_bytes(const void *value)
{
	const struct file_holders *holders = value;

	return table_bytes(&holders->by_name) + arena_bytes(&holders->arena);
}

struct error *file_holders_find(struct store_lease *lease, const char *path,
				const struct file_holder **first)
{
	static const struct store_kind kind = { sizeof(struct file_holders), read_processes,
						free_holders, holders_bytes };
	const struct file_holders *holders;

	TRY(store_get(lease, &(struct store_key){ &kind }, NULL, &holders));
	*first = table_get(&holders->by_name, name_key(slice_of(path)));
	return NULL;
}
