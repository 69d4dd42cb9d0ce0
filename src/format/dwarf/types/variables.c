/* Lists where the variables of one function are, those of its inlined calls included. */
#include "format/dwarf/die_ranges.h"
#include "format/dwarf/types/location.h"
#include "format/dwarf/types/unit_types.h"

struct variable_reader {
	struct unit_types *types;
	const struct dwarf_unit *unit;
	struct cursor cursor;
	struct location frame_base;
	bool is_gcc;
	VEC(struct owned_range) ranges; /* of the open scopes, each owned by its depth */
	struct variable_places *places;
	size_t work_left;
};

static bool spend(struct variable_reader *reader)
{
	reader->work_left -= reader->work_left > 0;
	return reader->work_left && reader->places->list.count < LIMIT_VARIABLE_PLACES;
}

static void add_place(struct variable_reader *reader, struct variable_place place, uint64_t start,
		      uint64_t end)
{
	place.start = start;
	place.end = end;
	unit_types_succeeded(reader->types, vec_push(&reader->places->list, place));
}

/* Returns false for a location that no register leads to. */
static bool take_location(const struct variable_reader *reader, struct location location,
			  struct variable_place *place)
{
	if (location.base == LOCATION_FRAME) {
		location.base = reader->frame_base.base;
		location.dwarf_register = reader->frame_base.dwarf_register;
		location.offset += reader->frame_base.offset;
	}
	place->dwarf_register = location.base == LOCATION_CFA ? PLACE_CFA : location.dwarf_register;
	place->offset = (int64_t)location.offset;
	place->is_in_memory = location.is_in_memory;
	place->is_indirect = location.is_indirect;
	place->piece_size = (uint32_t)location.piece_size;
	return location.base == LOCATION_REGISTER || location.base == LOCATION_CFA;
}

/* Adds the part of a place's range that lies in the scope at `depth`. */
static void add_in_scope(struct variable_reader *reader, struct variable_place place,
			 unsigned depth)
{
	place.rank = (uint16_t)depth;
	for (size_t i = reader->ranges.count;
	     i-- && reader->ranges.items[i].owner == depth && spend(reader);) {
		const struct owned_range *range = &reader->ranges.items[i];
		uint64_t start = MAX(place.start, range->start), end = MIN(place.end, range->end);

		if (start < end)
			add_place(reader, place, start, end);
	}
}

static void add_pieces(struct variable_reader *reader, struct variable_place place,
		       struct cursor expression, unsigned depth)
{
	struct location location;

	for (; spend(reader) && location_read(reader->unit, &expression, &location);
	     place.piece_offset += place.piece_size) {
		if (!take_location(reader, location, &place))
			continue;
		add_in_scope(reader, place, depth);
		/* A list says what a register holds even where the variable is out of scope. */
		if (place.end != UINT64_MAX && place.start <= place.end)
			add_place(reader, place, place.start, place.end);
	}
}

static void add_variable(struct variable_reader *reader, struct die_ref ref, const struct die *die,
			 unsigned depth)
{
	struct dwarf_value location = die_value(die, ATTRIBUTE_LOCATION);
	struct die_traits traits = die_traits_of(ref);
	struct variable_place place = {
		.end = UINT64_MAX,
		.type = type_load(&reader->types->reader, dwarf_type(reader->types, traits.type)),
		.name = traits.name,
	};

	if (location.class == VALUE_BLOCK) {
		/* gcc gives a variable's only location to all its scope, even before it is set. */
		place.is_loose =
			reader->is_gcc && (depth > 1 || die->tag != DW_TAG_formal_parameter);
		add_pieces(reader, place, die_expression(ref.unit, die, ATTRIBUTE_LOCATION), depth);
		return;
	}
	for (struct range_walk walk = die_locations(ref.unit, location);
	     spend(reader) && range_walk_next(&walk);) {
		place.start = walk.start;
		place.end = walk.end;
		add_pieces(reader, place, walk.expression, depth);
	}
}

/* Reads the children of `scope`, whose DIE was just read. */
static void read_scope(struct variable_reader *reader, const struct die *scope, unsigned depth)
{
	const struct dwarf_unit *unit = reader->unit;
	size_t ranges_before = reader->ranges.count;

	for (struct range_walk walk = die_ranges(unit, scope);
	     spend(reader) && range_walk_next(&walk);)
		unit_types_succeeded(reader->types,
				     vec_push(&reader->ranges,
					      (struct owned_range){ walk.start, walk.end, depth }));
	while (scope->has_children && spend(reader)) {
		struct die_ref ref = { unit, die_offset(unit, &reader->cursor) };
		const struct abbreviation *abbreviation = die_begin(unit, &reader->cursor);
		struct die die;

		if (!abbreviation)
			break;
		die_read(unit, abbreviation, &reader->cursor, &die);
		if ((die.tag == DW_TAG_variable || die.tag == DW_TAG_formal_parameter) &&
		    die_has(&die, ATTRIBUTE_LOCATION))
			add_variable(reader, ref, &die, depth);
		if ((die.tag == DW_TAG_lexical_block || die.tag == DW_TAG_inlined_subroutine) &&
		    depth < LIMIT_DWARF_NESTING)
			read_scope(reader, &die, depth + 1);
		else
			die_skip_children(unit, &die, &reader->cursor);
	}
	reader->ranges.count = ranges_before;
}

void dwarf_list_variables(struct type_source *source, const struct global_symbol *symbol,
			  struct variable_places *places)
{
	struct unit_types *types = container_of(source, struct unit_types, source);
	const struct dwarf_scopes *scopes = &types->code->scopes;
	struct dwarf_scope *innermost = scope_at(scopes, LINK_ADDR(symbol->start))
						?: scope_at(scopes, past_patchable_entry(symbol));
	struct variable_reader reader = { types, types->unit, .places = places,
					  .work_left = 16 * LIMIT_VARIABLE_PLACES };
	struct die root, function;

	if (!innermost)
		return;
	die_read_root(types->unit, &root);
	reader.is_gcc =
		starts_with(die_string(types->unit, &root, ATTRIBUTE_PRODUCER) ?: "", "GNU");
	reader.cursor = die_read_at(
		(struct die_ref){ types->unit, scope_function(scopes, innermost)->die }, &function);

	struct cursor frame_base = die_expression(types->unit, &function, ATTRIBUTE_FRAME_BASE);

	if (!location_read(types->unit, &frame_base, &reader.frame_base) ||
	    reader.frame_base.is_indirect)
		reader.frame_base.base = LOCATION_UNKNOWN;
	read_scope(&reader, &function, 1);
	/* A variable that is missing may be the one that contradicts another. */
	if (!spend(&reader))
		places->list.count = 0;
	vec_free(&reader.ranges);
}
