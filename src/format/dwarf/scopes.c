#include "format/dwarf/scopes.h"

#include "base/limits.h"
#include "base/sort.h"
#include "format/dwarf/die_ranges.h"

struct scope_reader {
	struct dwarf_scopes *scopes;
	struct range_list ranges;
	struct cursor cursor;
	bool types_hold_code;
};

/* In C, types are most of the DWARF. */
static bool holds_no_code(const struct scope_reader *reader, uint16_t tag)
{
	switch (tag) {
	case DW_TAG_structure_type:
	case DW_TAG_union_type:
	case DW_TAG_enumeration_type:
		return !reader->types_hold_code;
	default:
		return false;
	}
}

static void skip_with_children(struct scope_reader *reader, const struct abbreviation *abbreviation)
{
	struct die die;

	die_read(reader->scopes->unit, abbreviation, &reader->cursor, &die);
	die_skip_children(reader->scopes->unit, &die, &reader->cursor);
}

/* Reads a scope's DIE. `current` is the scope around it, and becomes that of its children. */
static struct error *read_scope(struct scope_reader *reader, uint64_t offset,
				const struct abbreviation *abbreviation, uint64_t *current)
{
	struct dwarf_scopes *scopes = reader->scopes;
	uint64_t caller = abbreviation->tag == DW_TAG_inlined_subroutine ? *current : NO_OWNER;
	size_t ranges_before = reader->ranges.ranges.count;
	struct die die;

	die_read(scopes->unit, abbreviation, &reader->cursor, &die);
	*current = NO_OWNER;
	if (die.tag == DW_TAG_inlined_subroutine && caller == NO_OWNER) /* in discarded code */
		return NULL;
	TRY(die_add_ranges(scopes->unit, &die, scopes->list.count, &reader->ranges));
	if (die.tag == DW_TAG_subprogram && reader->ranges.ranges.count == ranges_before)
		return die_is_marked(&die, ATTRIBUTE_IS_ABSTRACT)
			       ? NULL
			       : vec_push(&scopes->codeless, offset);
	for (size_t i = ranges_before; caller == NO_OWNER && i < reader->ranges.ranges.count; i++)
		TRY(vec_push(&scopes->functions, reader->ranges.ranges.items[i]));
	*current = scopes->list.count;
	return vec_push(&scopes->list,
			(struct dwarf_scope){
				.die = offset,
				.caller = caller,
				.call_file = (uint32_t)die_constant(&die, ATTRIBUTE_CALL_FILE),
				.call_line = (uint32_t)die_constant(&die, ATTRIBUTE_CALL_LINE),
				.call_column = (uint32_t)die_constant(&die, ATTRIBUTE_CALL_COLUMN),
			});
}

/* Scopes are numbered in order, so an inner one wins over those around it in the range map. */
static struct error *read_dies(struct scope_reader *reader)
{
	const struct dwarf_unit *unit = reader->scopes->unit;
	uint64_t around[LIMIT_DWARF_NESTING] = { NO_OWNER };
	size_t depth = 0;

	for (bool is_first = true; reader->cursor.left && (is_first || depth); is_first = false) {
		uint64_t offset = die_offset(unit, &reader->cursor), current = around[depth];
		const struct abbreviation *abbreviation = die_begin(unit, &reader->cursor);

		if (!abbreviation) {
			depth -= depth > 0;
			continue;
		}
		if (depth + 1 == ARRAY_SIZE(around))
			break;
		if (abbreviation->has_children && holds_no_code(reader, abbreviation->tag)) {
			skip_with_children(reader, abbreviation);
			continue;
		}
		if (abbreviation->tag == DW_TAG_subprogram ||
		    abbreviation->tag == DW_TAG_inlined_subroutine)
			TRY(read_scope(reader, offset, abbreviation, &current));
		else
			die_skip(unit, abbreviation, &reader->cursor);
		if (abbreviation->has_children)
			around[++depth] = current;
	}
	return NULL;
}

static struct error *read_scopes(struct scope_reader *reader)
{
	struct dwarf_scopes *scopes = reader->scopes;

	TRY(read_dies(reader));
	TRY(sort_by_key(scopes->functions.items, scopes->functions.count,
			sizeof(struct owned_range)));
	return range_map_build(&reader->ranges, &scopes->innermost);
}

struct error *scopes_read_function(const struct dwarf_unit *unit, uint64_t die,
				   uint64_t lowest_code, struct dwarf_scopes *scopes)
{
	struct scope_reader reader = {
		.scopes = scopes,
		.ranges = { .lowest_code = lowest_code },
		.cursor = unit->dies,
		.types_hold_code = !unit_is_c(unit),
	};

	scopes->unit = unit;
	cursor_take(&reader.cursor, die - die_offset(unit, &reader.cursor));

	struct error *error = read_scopes(&reader);

	range_list_free(&reader.ranges);
	return error;
}

/* The root DIE is read like a function's, since both end with their children. */
struct error *scopes_read(const struct dwarf_unit *unit, uint64_t lowest_code,
			  struct dwarf_scopes *scopes)
{
	return scopes_read_function(unit, die_offset(unit, &unit->dies), lowest_code, scopes);
}

void scopes_free(struct dwarf_scopes *scopes)
{
	vec_free(&scopes->list);
	vec_free(&scopes->functions);
	vec_free(&scopes->codeless);
	range_map_free(&scopes->innermost);
}

size_t scopes_memory(const struct dwarf_scopes *scopes)
{
	return vec_bytes(&scopes->list) + vec_bytes(&scopes->functions) +
	       vec_bytes(&scopes->codeless) + vec_bytes(&scopes->innermost.boundaries);
}

static struct dwarf_scope *scope_numbered(const struct dwarf_scopes *scopes, uint64_t number)
{
	return number == NO_OWNER ? NULL : &scopes->list.items[number];
}

struct dwarf_scope *scope_at(const struct dwarf_scopes *scopes, struct link_addr address)
{
	return scope_numbered(scopes, range_map_owner(&scopes->innermost, address));
}

struct dwarf_scope *scope_caller(const struct dwarf_scopes *scopes, const struct dwarf_scope *scope)
{
	return scope_numbered(scopes, scope->caller);
}

struct dwarf_scope *scope_function(const struct dwarf_scopes *scopes, struct dwarf_scope *scope)
{
	while (scope->caller != NO_OWNER)
		scope = &scopes->list.items[scope->caller];
	return scope;
}

bool scopes_function_starts_at(const struct dwarf_scopes *scopes, struct link_addr address)
{
	const struct owned_range *ranges = scopes->functions.items;
	size_t count =
		count_keys_up_to(ranges, scopes->functions.count, sizeof(*ranges), address.value);

	return count && ranges[count - 1].start == address.value;
}

/* Threads that race here store the same pointer, so no lock is needed. */
const char *scope_name(const struct dwarf_scopes *scopes, struct dwarf_scope *scope)
{
	const char *name = atomic_load_explicit(&scope->name, memory_order_relaxed);

	if (!name) {
		name = die_function_name(scopes->unit, scope->die);
		atomic_store_explicit(&scope->name, name, memory_order_relaxed);
	}
	return name;
}
