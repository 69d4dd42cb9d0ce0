#include "resolve/found_place.h"

struct error *found_place_link(struct found_place *found, struct file_offset inside)
{
	struct segment segment;

	TRY(object_segment_at(found->object, inside, &segment));
	found->has_link = segment.size;
	found->link = offset_to_link(&segment, found->place.offset);
	return NULL;
}

static struct error *describe(struct found_place *found, struct object *object,
			      struct file_offset offset, bool is_code)
{
	struct place *place = &found->place;
	struct symbol variable;

	found->object = object;
	place->offset = offset;
	TRY(object_version(object, offset, UINT64_MAX, &place->version));
	if (is_code)
		TRY(object_symbol_at(object, *place, &found->symbol));
	if (!found->symbol.name) {
		TRY(object_data_symbol_at(object, *place, &variable));
		found->symbol = variable.name ? variable : found->symbol;
	}
	return found_place_link(found, offset);
}

struct error *place_in_file(struct object *file, struct link_addr address,
			    struct found_place *found)
{
	struct segment segment;

	TRY(object_segment_of(file, address, &segment));
	return segment.size ? describe(found, file, link_to_offset(&segment, address), true) : NULL;
}

/* Variables lie beyond the maps: the kernel's after its text, and .bss after a file's data. */
static struct error *look_past_map(struct object *object, const struct mapping *mapping,
				   struct found_place *found)
{
	struct found_place beyond = *found;

	TRY(describe(&beyond, object, runtime_to_offset(mapping, found->runtime), false));
	if (beyond.symbol.name)
		*found = beyond;
	return NULL;
}

/*
 * A file is loaded as a whole, so one segment's address gives every other's. A map's first page can
 * hold parts of several segments: the right one has a function in it, or goes on past that page.
 */
struct error *find_load_bias(const struct map *code, bool *found, uint64_t *bias)
{
	const uint64_t step = 16, largest_page = 64 * KIB;

	*found = false;
	for (uint64_t at = 0; !*found && at < code->mapping.size && at <= largest_page;
	     at += step) {
		struct place place = { FILE_OFFSET(code->mapping.offset.value + at) };
		struct segment segment;
		struct symbol function;

		TRY(object_symbol_at(code->object, place, &function));
		TRY(object_segment_at(code->object, place.offset, &segment));
		*found = segment.size && (function.size || at == largest_page);
		*bias = offset_to_runtime(&code->mapping, place.offset).value -
			offset_to_link(&segment, place.offset).value;
	}
	return NULL;
}

/*
 * A loader reserves room for a whole file by mapping its first segment too long. If that is code,
 * most recordings have no other map, and its offsets are wrong for the variables.
 */
static struct error *look_in_reservation(const struct map *code, struct found_place *found)
{
	uint64_t bias;
	bool has_bias;

	TRY(find_load_bias(code, &has_bias, &bias));
	if (!has_bias)
		return NULL;
	*found = (struct found_place){ found->object, found->place, .runtime = found->runtime,
				       .has_runtime = true };
	return place_in_file(code->object, LINK_ADDR(found->runtime.value - bias), found);
}

struct error *place_of_address(const struct thread_context *context, struct runtime_addr address,
			       struct found_place *found)
{
	const struct address_space *spaces = context->spaces;
	struct object *kernel = spaces[MODE_KERNEL].kernel;
	struct mapped_address location;

	*found = (struct found_place){ .runtime = address, .has_runtime = true };
	TRY(thread_context_locate(context, MODE_UNKNOWN, found->runtime, &location));
	if (!location.object)
		return kernel ? look_past_map(kernel, &kernel->identity.mapping, found) : NULL;
	TRY(describe(found, location.object, location.offset, location.is_code));

	const struct maps *maps = spaces[location.mode].maps;
	const struct map *own = maps_find(maps, found->runtime);

	if (location.object->identity.kind == OBJECT_FILE && own->is_code &&
	    !own->mapping.offset.value)
		return look_in_reservation(own, found);
	if (location.object->identity.kind != OBJECT_DATA)
		return NULL;

	const struct map *below = maps_find(maps, RUNTIME_ADDR(own->mapping.start.value - 1));

	return below && !below->is_code ? look_past_map(below->object, &below->mapping, found)
					: NULL;
}
