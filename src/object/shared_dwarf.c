#include "object/shared_dwarf.h"

#include "base/clock.h"
#include "object/dwarf_companions.h"

struct dwarf_units_request {
	const struct elf_file *file;
	const struct dwarf_file *supplement;
	const struct link_addr *section_addresses;
	struct pool *pool;
};

static struct error *load_units(void *value, const void *context)
{
	const struct dwarf_units_request *request = context;
	struct dwarf_file *dwarf = value;

	dwarf->supplement = request->supplement;
	TRY(dwarf_file_load_sections(dwarf, request->file, request->section_addresses,
				     request->pool));
	return dwarf_file_find_units(dwarf, request->pool);
}

static void free_units(void *dwarf)
{
	dwarf_file_free(dwarf);
}

static size_t units_bytes(const void *dwarf)
{
	return dwarf_file_memory(dwarf);
}

static struct error *get_units(struct store_lease *lease, const struct dwarf_units_request *request,
			       struct dwarf_file **dwarf)
{
	static const struct store_kind kind = { sizeof(**dwarf), load_units, free_units,
						units_bytes };
	struct store_key key = { &kind, { request->file, request->supplement } };

	if (request->section_addresses)
		store_key_add(&key, request->section_addresses,
			      request->file->sections.count * sizeof(struct link_addr));
	return store_get(lease, &key, request, dwarf);
}

/* The reader of one file's units, and the split DWARF that it has asked for. */
struct dwarf_reader {
	struct debug_info *info;

	struct split_unit_finder finder;
	struct companion_places places; /* its strings are in the arena */
	struct arena arena;
	struct pool *pool;
	struct once package_once;
	struct split_dwarf package;

	pthread_mutex_t lock;
	VEC(struct split_dwarf *) split_units;
};

static void split_unit_destroy(struct split_dwarf *split)
{
	split_dwarf_close(split);
	free(split);
}

DEFINE_AUTO(split_unit_destroy, struct split_dwarf)

static struct error *open_package(void *context)
{
	struct dwarf_reader *reader = context;
	struct error *error =
		companion_open_package(&reader->places, reader->pool, &reader->package);

	if (error)
		split_dwarf_close(&reader->package);
	return error;
}

static struct error *find_split_unit(struct split_unit_finder *finder,
				     const struct dwarf_unit *skeleton,
				     const struct dwarf_unit **full)
{
	struct dwarf_reader *reader = container_of(finder, struct dwarf_reader, finder);
	AUTO(split_unit_destroyp) struct split_dwarf *split = TRY_ALLOC(calloc(1, sizeof(*split)));

	TRY(once_retry(&reader->package_once, open_package, reader));
	TRY(companion_open_split_unit(&reader->places, reader->pool, &reader->package, skeleton,
				      split));

	LOCK(&reader->lock);
	TRY(vec_push(&reader->split_units, split));
	*full = TAKE(split)->unit;
	return NULL;
}

struct dwarf_reader_request {
	const struct elf_file *file;
	struct dwarf_file *dwarf;
	struct companion_places places;
	struct pool *pool;
};

#define PLACE_STRINGS(places)                                                                  \
	{                                                                                      \
		&(places).root, &(places).path, &(places).cache_entry, &(places).program_root, \
			&(places).program_path                                                 \
	}

static struct error *load_reader(void *value, const void *context)
{
	const struct dwarf_reader_request *request = context;
	struct dwarf_reader *reader = value;
	const char **strings[] = PLACE_STRINGS(reader->places);

	reader->finder.find = find_split_unit;
	reader->pool = request->pool;
	reader->places = request->places;
	for (size_t i = 0; i < ARRAY_SIZE(strings); i++)
		if (*strings[i])
			*strings[i] = TRY_ALLOC(arena_strdup(&reader->arena, *strings[i]));
	return debug_info_open(request->file, request->dwarf, &reader->finder, &reader->info);
}

static void free_reader(void *value)
{
	struct dwarf_reader *reader = value;

	debug_info_close(reader->info);
	vec_for_each(split, &reader->split_units)
		split_unit_destroy(*split);
	vec_free(&reader->split_units);
	split_dwarf_close(&reader->package);
	arena_free(&reader->arena);
}

static size_t reader_bytes(const void *value)
{
	const struct dwarf_reader *reader = value;
	size_t bytes = debug_info_memory(reader->info) + split_dwarf_memory(&reader->package) +
		       arena_bytes(&reader->arena);

	vec_for_each(split, &reader->split_units)
		bytes += sizeof(**split) + split_dwarf_memory(*split);
	return bytes;
}

static struct error *get_reader(struct store_lease *lease, struct dwarf_reader_request request,
				struct debug_info **info)
{
	static const struct store_kind kind = { sizeof(struct dwarf_reader), load_reader,
						free_reader, reader_bytes };
	struct store_key key = { &kind, { request.file, request.dwarf } };
	const char **strings[] = PLACE_STRINGS(request.places);
	const struct dwarf_reader *reader;

	if (!request.dwarf->has_skeletons)
		request.places = (struct companion_places){ 0 };
	for (size_t i = 0; i < ARRAY_SIZE(strings); i++)
		store_key_add_string(&key, *strings[i]);
	store_key_add_number(&key, request.places.may_map);
	TRY(store_get(lease, &key, &request, &reader));
	*info = reader->info;
	return NULL;
}

/* Returns the older of the two files' times: a debug file may be fetched long after the build. */
static uint64_t built_by(const struct dwarf_request *request)
{
	uint64_t own = timespec_to_ns(request->file->status.st_mtim);
	uint64_t program = request->program ? timespec_to_ns(request->program->status.st_mtim) : 0;

	return program && (!own || program < own) ? program : own;
}

struct error *shared_dwarf_get(struct catalog *catalog, const struct dwarf_request *request,
			       struct shared_dwarf *result)
{
	struct store_lease *lease = &catalog->lease;
	struct pool *pool = store_pool(lease->store);
	struct companion_places places = {
		.root = request->root,
		.path = request->file->path,
		.cache_entry = request->cache_entry,
		.program_root = request->program_root,
		.program_path = request->program_path,
		.may_map = catalog->options.may_map,
	};
	const struct elf_file *supplement_file;
	struct dwarf_file *supplement = NULL, *dwarf;

	TRY(companion_find_supplement(&places, request->file, lease,
				      request->asks_servers ? catalog : NULL, &supplement_file));
	if (supplement_file)
		TRY(get_units(lease, &(struct dwarf_units_request){ supplement_file, .pool = pool },
			      &supplement));
	TRY(get_units(lease,
		      &(struct dwarf_units_request){ request->file, supplement,
						     request->section_addresses, pool },
		      &dwarf));
	result->built_by = built_by(request);
	return get_reader(lease,
			  (struct dwarf_reader_request){ request->file, dwarf, places, pool },
			  &result->info);
}
