#include "object/shared_files.h"

#include <libdeflate.h>

#include "format/dwarf/cfi/cfi.h"
#include "format/elf/checksum.h"
#include "format/elf/decompress.h"

static void free_elf(void *elf)
{
	elf_file_free(elf);
}

static size_t elf_bytes(const void *elf)
{
	return elf_file_memory(elf);
}

/* A file that has left its path is no longer written to. */
static bool elf_is_stale(const void *value)
{
	const struct elf_file *elf = value;
	const struct stat *then = &elf->status;
	struct stat now;

	if (!elf->image.is_mapped || stat(elf->path, &now) != 0 || !is_same_file(then, &now))
		return false;
	/* `cp -p` may leave only a new ctime, which a link that comes or goes leaves too. */
	return !is_same_version(then, &now) ||
	       (timespec_is_later(now.st_ctim, then->st_ctim) && now.st_nlink == then->st_nlink);
}

#define ELF_KIND(load)                                                                         \
	{                                                                                      \
		sizeof(struct elf_file), (load), free_elf, elf_bytes, .is_stale = elf_is_stale \
	}

struct elf_request {
	const struct file *file;
	bool may_map;
};

static struct error *load_file(void *elf, const void *context)
{
	const struct elf_request *request = context;

	return elf_file_init(elf, request->file, request->may_map);
}

struct error *shared_elf(struct store_lease *lease, const struct file *file, bool may_map,
			 const struct elf_file **elf)
{
	static const struct store_kind kind = ELF_KIND(load_file);
	struct store_key key = { &kind };

	store_key_add_file(&key, file);
	store_key_add_number(&key, may_map);
	return store_get(lease, &key, &(struct elf_request){ file, may_map }, elf);
}

struct elf_image_request {
	const char *name;
	struct bytes image;
};

static struct error *load_copy(void *elf, const void *context)
{
	const struct elf_image_request *request = context;
	size_t size = request->image.size;
	struct contents copy = { memcpy(TRY_ALLOC(malloc(size)), request->image.data, size), size };

	return elf_file_init_from_memory(elf, request->name, &copy);
}

struct error *shared_elf_from_memory(struct store_lease *lease, const char *name,
				     struct bytes image, const struct elf_file **elf)
{
	static const struct store_kind kind = ELF_KIND(load_copy);
	struct store_key key = { &kind };

	store_key_add_string(&key, name);
	store_key_add(&key, image.data, image.size);
	return store_get(lease, &key, &(struct elf_image_request){ name, image }, elf);
}

static struct error *load_compressed(void *elf, const void *context)
{
	const struct elf_image_request *request = context;
	struct contents expanded;

	TRY(decompress(request->name, request->image, expansion_limit(request->image.size),
		       &expanded));
	return elf_file_init_from_memory(elf, request->name, &expanded);
}

struct error *shared_mini_debug_info(struct store_lease *lease, const struct elf_file *program,
				     const struct elf_section *section, const struct elf_file **elf)
{
	static const struct store_kind kind = ELF_KIND(load_compressed);
	struct store_key key = { &kind, { program } };

	store_key_add_number(&key, (uint64_t)(section - program->sections.items));
	return store_get(lease, &key, &(struct elf_image_request){ program->path, section->data },
			 elf);
}

static struct error *load_cfi(void *cfi, const void *context)
{
	const struct store_key *key = context;

	return cfi_open(key->inputs[0], key->inputs[1], cfi);
}

static void free_cfi(void *cfi)
{
	cfi_close(*(struct cfi **)cfi);
}

static size_t cfi_bytes(const void *cfi)
{
	return cfi_memory(*(struct cfi *const *)cfi);
}

struct error *shared_cfi(struct store_lease *lease, const struct elf_file *program,
			 const struct elf_file *debug_file, struct cfi **cfi)
{
	static const struct store_kind kind = { sizeof(struct cfi *), load_cfi, free_cfi,
						cfi_bytes };
	struct store_key key = { &kind, { program, debug_file } };
	struct cfi **value;

	TRY(store_get(lease, &key, &key, &value));
	*cfi = *value;
	return NULL;
}

static struct error *load_crc32(void *crc, const void *context)
{
	const struct elf_file *elf = context;

	*(uint32_t *)crc = libdeflate_crc32(0, elf->image.data, elf->image.size);
	return NULL;
}

struct error *shared_crc32(struct store_lease *lease, const struct elf_file *elf, uint32_t *crc)
{
	static const struct store_kind kind = { sizeof(*crc), load_crc32 };

	return store_get_copy(lease, &(struct store_key){ &kind, { elf } }, elf, crc);
}

static struct error *load_checksum(void *checksum, const void *file)
{
	return checksum_read(file, checksum);
}

struct error *shared_checksum(struct store_lease *lease, const struct file *file,
			      uint64_t *checksum)
{
	static const struct store_kind kind = { sizeof(*checksum), load_checksum };
	struct store_key key = { &kind };

	store_key_add_status(&key, &file->status);
	store_key_add_number(&key, file->offset);
	return store_get_copy(lease, &key, file, checksum);
}

void shared_symbols_free(void *value)
{
	struct shared_symbols *symbols = value;

	symbol_table_free(&symbols->table);
	arena_free(&symbols->names);
}

size_t shared_symbols_bytes(const void *value)
{
	const struct shared_symbols *symbols = value;

	return symbol_table_memory(&symbols->table) + arena_bytes(&symbols->names);
}
