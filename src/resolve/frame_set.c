#include "resolve/frame_set.h"

enum {
	/* Larger grains hold more functions each, and those have to be told apart. */
	FUNCTION_GRAIN_BITS = 8,
	UNMAPPED_GRAIN_BITS = 63,
};

static unsigned grain_bits_of(const struct frame_set *set, const struct resolve_options *options)
{
	bool is_by_function = options->merges_addresses && !options->lines && !options->inlines &&
			      (set->role == ADDRESS_EXACT || set->role == ADDRESS_RETURN) &&
			      !set->has_versions;

	if (!set->object)
		return options->merges_unknown ? UNMAPPED_GRAIN_BITS : 0;
	return is_by_function && set->object->ops->has_one_symbol ? FUNCTION_GRAIN_BITS : 0;
}

void frame_set_init(struct frame_set *set, struct object *object, enum cpu_mode mode,
		    enum address_role role, const struct resolve_options *options)
{
	*set = (struct frame_set){
		.object = object,
		.mode = mode,
		.role = role,
		.has_versions = object && object->identity.kind == OBJECT_JIT,
	};
	set->stretches.grain_bits = grain_bits_of(set, options);
	set->sites.stretches.grain_bits = FUNCTION_GRAIN_BITS;
}

void frame_set_free(struct frame_set *set)
{
	shared_table_free(&set->stretches);
	shared_table_free(&set->singles);
	shared_table_free(&set->sites.stretches);
	shared_table_free(&set->sites.singles);
}

struct error *frame_set_find_stretch(const struct frame_set *set, struct file_offset around,
				     const struct symbol *symbol, struct key_range *stretch)
{
	uint64_t offset = around.value, start = symbol->offset.value;
	/* A return address is named by the byte before it. */
	uint64_t lag = set->role == ADDRESS_RETURN;
	struct key_range grain = shared_table_grain(&set->stretches, offset);
	uint64_t first = MAX(grain.first, start + lag);
	uint64_t last = MIN(grain.first + grain.reach, start + symbol->size - 1);
	bool is_same;

	if (!grain.reach || !symbol->size || offset < first || offset > last || offset < start)
		return NULL;
	TRY(object_has_one_symbol(set->object, FILE_OFFSET(first - lag), FILE_OFFSET(last),
				  &is_same));
	if (is_same)
		*stretch = (struct key_range){ first, last - first };
	return NULL;
}

struct error *frame_set_add(struct frame_set *set, struct place place, struct key_range stretch,
			    const struct frame *frame)
{
	if (stretch.reach)
		return shared_table_add_range(&set->stretches, stretch, frame);
	return shared_table_add(&set->singles, key_of_place(place), frame);
}
