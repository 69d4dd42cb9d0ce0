/*
 * The operations of a zip that was mapped as code. Its symbols are the ELF files that it stores, so
 * an archive of a recording knows which library each map was of, as it knows any other name.
 */
#include <inttypes.h>

#include "format/zip.h"
#include "object/catalog.h"
#include "object/user/process.h"
#include "object/user/replaced.h"

/* Only the sequencer asks a zip, so this needs no lock. */
struct zip_object {
	bool is_unusable;	/* the file is missing, no zip, or not the one that was mapped */
	struct table by_offset; /* the answer for each offset that was asked about */
	struct arena arena;
};

/* Leaves `file` closed unless it may be the very file that was mapped. */
static struct error *try_zip(const struct object *object, const char *root, const char *path,
			     struct file *file)
{
	const struct system *system = object->system;

	if (file->path)
		return NULL;
	TRY(error_tolerate(file_open(root, path, file)));
	/* Files under a root are copies. The samples will test the library in one. */
	if (file->path && !system->file_root && !system->catalog->options.trust_symbols &&
	    describe_other_contents(object, file))
		file_close(file);
	return NULL;
}

static struct error *open_zip(const struct object *object, struct file *file)
{
	const struct identity *identity = &object->identity;
	const struct mapping *mapping = &identity->mapping;
	AUTO(text_free) struct text link = { 0 };
	struct live_process process;

	TRY(try_zip(object, object->system->file_root, identity->path, file));
	if (file->path || !identity->inode)
		return NULL;
	TRY(process_find(object->system, identity->pid, &process));
	if (!process.is_alive)
		return NULL;
	text_printf(&link, "%s/map_files/%" PRIx64 "-%" PRIx64, process.directory,
		    mapping->start.value, mapping->start.value + mapping->size);
	TRY(text_error(&link));
	TRY(try_zip(object, process.root, identity->path, file));
	return try_zip(object, NULL, text_string(&link), file);
}

static struct error *find_entry(struct object *object, struct file_offset offset,
				struct symbol *entry)
{
	struct zip_object *zip = object->state;
	AUTO(file_close) struct file file = { 0 };
	const char *name = NULL;
	bool is_zip = false;

	TRY(open_zip(object, &file));
	if (file.path)
		TRY(zip_detect(&file, &is_zip));
	zip->is_unusable = !is_zip;
	if (is_zip)
		TRY(error_tolerate(zip_enter_elf_at(&file, offset.value, &name)));
	if (name)
		*entry = (struct symbol){ TRY_ALLOC(arena_strdup(&zip->arena, name)),
					  FILE_OFFSET(file.offset), (uint64_t)file.status.st_size };
	return NULL;
}

static struct error *symbol_at(struct object *object, struct place place, struct symbol *symbol)
{
	struct zip_object *zip = object->state;
	const struct symbol *known = table_get(&zip->by_offset, place.offset.value);

	assert(owner_allows_caller(&object->system->catalog->owner));
	if (known)
		*symbol = *known;
	if (known || zip->is_unusable || !object->system->has_root)
		return NULL;
	TRY(find_entry(object, place.offset, symbol));
	if (zip->is_unusable)
		return NULL;
	known = TRY_ALLOC(arena_copy(&zip->arena, symbol, sizeof(*symbol)));
	return table_add(&zip->by_offset, place.offset.value, known);
}

static struct error *covers(struct object *object, struct file_offset offset, bool *answer)
{
	struct symbol entry = { 0 };

	TRY(symbol_at(object, (struct place){ offset }, &entry));
	*answer = entry.name;
	return NULL;
}

static void destroy(struct object *object)
{
	struct zip_object *zip = object->state;

	table_free(&zip->by_offset);
	arena_free(&zip->arena);
}

const struct object_ops zip_object_ops = {
	.state_size = sizeof(struct zip_object),
	.destroy = destroy,
	.covers = covers,
	.symbol_at = symbol_at,
};
