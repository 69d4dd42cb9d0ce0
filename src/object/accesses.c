#include "object/accesses.h"

#include "object/catalog.h"
#include "object/kernel/btf.h"

/* An object at its link addresses, or at its offsets if it has none. */
struct object_image {
	struct code_image image;
	struct object *object;
	const struct shared_btf *btf;
	uint64_t version;
	enum code_source source;
	bool is_linked;
};

static struct object_image *object_image_of(struct code_image *image)
{
	return container_of(image, struct object_image, image);
}

static bool succeeded(struct code_image *image, struct error *error)
{
	image->error = error_first(image->error, error);
	return !image->error;
}

static bool find_place(struct object_image *self, uint64_t address, struct place *place)
{
	struct segment segment = { 0 };

	if (self->is_linked &&
	    !succeeded(&self->image,
		       OBJECT_ASK(own_ops, self->object, segment_of, LINK_ADDR(address), &segment)))
		return false;
	*place = (struct place){ link_to_offset(&segment, LINK_ADDR(address)), self->version };
	return segment.size || !self->is_linked;
}

static size_t read_bytes(struct code_image *image, uint64_t address, uint8_t *buffer, size_t size)
{
	struct object_image *self = object_image_of(image);
	struct code_request request = { .source = self->source, .buffer = buffer, .size = size };
	struct code_read read = { 0 };

	if (find_place(self, address, &request.place))
		succeeded(image, OBJECT_ASK(own_ops, self->object, read_code, &request, &read));
	return read.size;
}

static struct error *find_symbol(struct object *object, struct place place, struct symbol *symbol)
{
	TRY(OBJECT_ASK(own_ops, object, symbol_at, place, symbol));
	return symbol->name ? NULL : OBJECT_ASK(own_ops, object, data_symbol_at, place, symbol);
}

static struct global_symbol symbol_at(struct code_image *image, uint64_t address, bool is_per_cpu)
{
	struct object_image *self = object_image_of(image);
	struct place place = { FILE_OFFSET(address) };
	struct symbol symbol = { 0 };

	if (is_per_cpu)
		succeeded(image,
			  OBJECT_ASK(own_ops, self->object, per_cpu_symbol_at, address, &symbol));
	if (!symbol.name && find_place(self, address, &place))
		succeeded(image, find_symbol(self->object, place, &symbol));
	return (struct global_symbol){ symbol.name,
				       address - (place.offset.value - symbol.offset.value),
				       symbol.size, btf_name_is_shared(self->btf, symbol.name) };
}

static struct patch_site patch_at(struct code_image *image, uint64_t address)
{
	struct object_image *self = object_image_of(image);
	struct patch_site site = { 0 };
	struct place place;

	if (self->is_linked && find_place(self, address, &place))
		succeeded(image, OBJECT_ASK(own_ops, self->object, patch_at, place, &site));
	return site;
}

/* Code that can be loaded anywhere is linked at 0, and never holds an address as a constant. */
static struct error *find_lowest_address(struct object_image *self, const struct code_read *read,
					 uint64_t slide)
{
	const uint64_t x86_kernel_start = 0xffffffff80000000;
	struct object *object = self->object;
	struct segment first = { 0 };

	self->image.lowest_address = UINT64_MAX;
	if (object->identity.kind == OBJECT_KERNEL && (read->source == CODE_FILE || !slide))
		self->image.lowest_address = x86_kernel_start;
	if (object->identity.kind == OBJECT_FILE)
		TRY(OBJECT_ASK(own_ops, object, segment_at, FILE_OFFSET(0), &first));
	if (first.size && first.start.value >= 64 * KIB)
		self->image.lowest_address = first.start.value;
	return NULL;
}

struct error *follow_in_image(struct object *object, struct object_types types,
			      struct code_image *image, struct global_symbol function,
			      struct arena *arena, struct function_accesses *accesses)
{
	struct type_source *source = NULL;

	if (types.dwarf)
		TRY(debug_info_open_types(types.dwarf, &function, object->system->catalog->pool,
					  &source));
	else if (types.btf)
		source = btf_types_open(types.btf->types);
	function.has_namesake = btf_name_is_shared(types.btf, function.name);

	struct error *error = find_accesses(image, source, &function, arena, accesses);

	if (source)
		source->close(source);
	return error;
}

/* A file's code is preferred to live code, since its addresses are those of the types. */
struct error *follow_in_object(struct object *object, struct object_types types,
			       const struct symbol *function, struct arena *arena,
			       struct function_accesses *accesses)
{
	uint8_t first_byte;
	struct code_request request = { { function->offset, function->version },
					.source = CODE_FILE,
					&first_byte,
					sizeof(first_byte) };
	struct code_read read = { 0 };
	struct segment segment = { 0 };

	TRY(OBJECT_ASK(own_ops, object, read_code, &request, &read));
	if (!read.size) {
		request.source = CODE_BEST;
		TRY(OBJECT_ASK(own_ops, object, read_code, &request, &read));
	}
	if (!read.size)
		return NULL;
	TRY(OBJECT_ASK(own_ops, object, segment_at, function->offset, &segment));

	struct object_image self = {
		{ read_bytes, symbol_at, patch_at, read.arch, object_is_in_kernel(object) },
		object,
		types.btf,
		function->version,
		request.source,
		.is_linked = segment.size,
	};
	struct link_addr start = offset_to_link(&segment, function->offset);

	TRY(find_lowest_address(&self, &read, function->offset.value - start.value));
	return follow_in_image(
		object, types, &self.image,
		(struct global_symbol){ function->name, start.value, function->size }, arena,
		accesses);
}

struct cached_accesses {
	struct object *object;
	struct symbol function;
	struct once once;
	struct arena arena;
	struct function_accesses accesses;
};

static struct error *find_cached(struct object *object, const struct symbol *function,
				 struct cached_accesses **cached)
{
	struct access_cache *cache = &object->accesses;
	uint64_t key = hash_add(hash_add(0, function->offset.value), function->version);

	LOCK(&cache->lock);
	table_for_each_match(*cached, &cache->by_function, key)
		if ((*cached)->function.offset.value == function->offset.value &&
		    (*cached)->function.version == function->version &&
		    (*cached)->function.size == function->size)
			return NULL;
	TRY(table_reserve(&cache->by_function, 1));
	*cached = TRY_ALLOC(calloc(1, sizeof(**cached)));
	(*cached)->object = object;
	(*cached)->function = *function;
	return table_add(&cache->by_function, key, *cached);
}

/* Without types, the code alone still tells which instructions access memory. */
static struct error *load_accesses(void *context)
{
	struct cached_accesses *cached = context;
	struct object *object = cached->object;

	TRY(OBJECT_ASK(ops, object, accesses_in, &cached->function, &cached->arena,
		       &cached->accesses));
	if (cached->accesses.size)
		return NULL;
	return follow_in_object(object, (struct object_types){ 0 }, &cached->function,
				&cached->arena, &cached->accesses);
}

struct error *object_accesses_in(struct object *object, const struct symbol *function,
				 struct function_accesses *accesses)
{
	struct cached_accesses *cached;

	*accesses = (struct function_accesses){ 0 };
	if (!object || !function->size)
		return NULL;
	TRY(find_cached(object, function, &cached));
	TRY(once_run(&cached->once, load_accesses, cached));
	*accesses = cached->accesses;
	return NULL;
}

void access_cache_free(struct access_cache *cache)
{
	struct cached_accesses *cached;

	table_for_each(cached, &cache->by_function) {
		arena_free(&cached->arena);
		free(cached);
	}
	table_free(&cache->by_function);
}
