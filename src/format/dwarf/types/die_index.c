#include "format/dwarf/types/die_index.h"

#include "format/dwarf/die_ranges.h"
#include "format/dwarf/types/location.h"

enum {
	MOST_EQUAL_KEYS = 64
};

struct index_reader {
	struct die_index *index;
	const struct dwarf_unit *unit;
	struct cursor cursor;
	bool in_full, is_c;
};

/* Where in its unit a DIE is. */
struct die_setting {
	uint64_t scope; /* its number, from 1 */
	unsigned depth;
	bool is_in_function;
};

static struct error *read_children(struct index_reader *reader, struct die_setting setting);

static bool find_address(const struct dwarf_unit *unit, const struct die *die, uint64_t *address)
{
	if (die->tag == DW_TAG_subprogram) {
		struct range_walk walk = die_ranges(unit, die);
		bool has_code = range_walk_next(&walk);

		*address = walk.start;
		return has_code;
	}

	struct cursor expression = die_expression(unit, die, ATTRIBUTE_LOCATION);
	struct location location;
	bool is_read = location_read(unit, &expression, &location);

	*address = location.offset;
	return is_read && location.base == LOCATION_ABSOLUTE && location.is_in_memory &&
	       !location.is_indirect && !location.piece_size;
}

static struct error *add_global(struct index_reader *reader, struct die_ref ref,
				const struct die *die, struct die_setting setting)
{
	struct die_index *index = reader->index;
	const char *symbol = NULL;
	uint64_t address;

	/* A linker gives the address 0 to what it discards. */
	if (find_address(ref.unit, die, &address) && address)
		TRY(vec_push(&index->by_address.list, (struct indexed_die){ address, ref }));
	if (!reader->in_full)
		return NULL;
	symbol = die_string(ref.unit, die, ATTRIBUTE_LINKAGE_NAME);
	if (!symbol && !setting.scope &&
	    (!setting.is_in_function || die_is_marked(die, ATTRIBUTE_IS_ABSTRACT)))
		symbol = die_string(ref.unit, die, ATTRIBUTE_NAME);
	return symbol ? vec_push(&index->by_symbol.list,
				 (struct indexed_die){ scoped_key(NULL, symbol), ref })
		      : NULL;
}

/* A type that is defined outside its scope is known by its declaration, which lies inside. */
static const struct naming_scope *scope_for(const struct index_reader *reader,
					    const struct die *die, struct die_setting setting)
{
	struct die_ref declaration = die_follow(reader->unit, die, ATTRIBUTE_ABSTRACT_ORIGIN);

	if (declaration.unit == reader->unit)
		return die_index_scope_of(reader->index, declaration.offset);
	return setting.scope ? &reader->index->scopes.items[setting.scope - 1] : NULL;
}

static struct error *add_scope(struct index_reader *reader, struct die_ref ref,
			       const struct die *die, struct die_setting setting)
{
	struct die_index *index = reader->index;
	const struct naming_scope *outer = scope_for(reader, die, setting);
	const char *name = die_string(ref.unit, die, ATTRIBUTE_NAME) ?: die_traits_of(ref).name;
	/* What has no name, or lies in a function, is not the namesake in another unit. */
	uint64_t key = name && !setting.is_in_function ? scoped_key(outer, name)
						       : hash_pointer(ref.offset, ref.unit);

	if (die->tag != DW_TAG_namespace && !die_is_marked(die, ATTRIBUTE_IS_ABSTRACT))
		TRY(vec_push(&index->definitions.list, (struct indexed_die){ key, ref }));
	if (reader->is_c || !die->has_children) {
		die_skip_children(ref.unit, die, &reader->cursor);
		return NULL;
	}

	uint64_t outer_number = outer ? (uint64_t)(outer - index->scopes.items) + 1 : 0;

	TRY(vec_push(&index->scopes, (struct naming_scope){ die_offset(ref.unit, &reader->cursor),
							    UINT64_MAX, name, key, outer_number }));
	setting.scope = index->scopes.count;
	TRY(read_children(reader, setting));
	index->scopes.items[setting.scope - 1].end = die_offset(ref.unit, &reader->cursor);
	return NULL;
}

static struct error *read_die(struct index_reader *reader, struct die_ref ref,
			      const struct abbreviation *abbreviation, struct die_setting setting)
{
	uint16_t tag = abbreviation->tag;
	bool is_global = tag == DW_TAG_variable || tag == DW_TAG_subprogram;
	bool is_scope = tag == DW_TAG_namespace || tag == DW_TAG_structure_type ||
			tag == DW_TAG_class_type || tag == DW_TAG_union_type;
	bool has_code = tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block ||
			tag == DW_TAG_inlined_subroutine;
	struct die die;

	if (!is_global && !is_scope && !abbreviation->has_children) {
		die_skip(ref.unit, abbreviation, &reader->cursor);
		return NULL;
	}
	die_read(ref.unit, abbreviation, &reader->cursor, &die);
	if (is_global)
		TRY(add_global(reader, ref, &die, setting));
	if (is_scope && (reader->in_full || !reader->is_c))
		return add_scope(reader, ref, &die, setting);
	setting.is_in_function = true;
	if (has_code && die.has_children && reader->in_full)
		return read_children(reader, setting);
	die_skip_children(ref.unit, &die, &reader->cursor);
	return NULL;
}

static struct error *read_children(struct index_reader *reader, struct die_setting setting)
{
	if (++setting.depth == LIMIT_DWARF_NESTING)
		cursor_fail(&reader->cursor);
	for (;;) {
		struct die_ref ref = { reader->unit, die_offset(reader->unit, &reader->cursor) };
		const struct abbreviation *abbreviation = die_begin(ref.unit, &reader->cursor);

		if (!abbreviation)
			return NULL;
		TRY(read_die(reader, ref, abbreviation, setting));
	}
}

struct error *die_index_read(struct die_index *index, const struct dwarf_unit *unit, bool in_full)
{
	struct die root;
	struct index_reader reader = {
		index,
		unit,
		die_read_at((struct die_ref){ unit, die_offset(unit, &unit->dies) }, &root),
		in_full,
		unit_is_c(unit),
	};

	if (root.has_children)
		TRY(read_children(&reader, (struct die_setting){ 0 }));
	if (in_full)
		return die_index_sort(index);
	vec_free(&index->scopes);
	return NULL;
}

static struct error *append(struct indexed_dies *dies, const struct indexed_dies *more)
{
	vec_for_each(each, &more->list)
		TRY(vec_push(&dies->list, *each));
	return NULL;
}

struct error *die_index_append(struct die_index *index, const struct die_index *more)
{
	TRY(append(&index->by_address, &more->by_address));
	return append(&index->definitions, &more->definitions);
}

static struct error *sort(struct indexed_dies *dies)
{
	return sort_by_key(dies->list.items, dies->list.count, sizeof(struct indexed_die));
}

struct error *die_index_sort(struct die_index *index)
{
	TRY(sort(&index->by_address));
	TRY(sort(&index->definitions));
	return sort(&index->by_symbol);
}

void die_index_free(struct die_index *index)
{
	vec_free(&index->by_address.list);
	vec_free(&index->definitions.list);
	vec_free(&index->by_symbol.list);
	vec_free(&index->scopes);
}

size_t die_index_memory(const struct die_index *index)
{
	return vec_bytes(&index->by_address.list) + vec_bytes(&index->definitions.list) +
	       vec_bytes(&index->by_symbol.list) + vec_bytes(&index->scopes);
}

size_t indexed_dies_up_to(const struct indexed_dies *dies, uint64_t key,
			  const struct indexed_die **first)
{
	const struct indexed_die *list = dies->list.items;
	size_t end = count_keys_up_to(list, dies->list.count, sizeof(*list), key), count = 0;

	while (count < MIN(end, MOST_EQUAL_KEYS) && list[end - count - 1].key == list[end - 1].key)
		count++;
	*first = count ? &list[end - count] : NULL;
	return count;
}

const struct naming_scope *die_index_scope_of(const struct die_index *index, uint64_t offset)
{
	size_t count = count_keys_up_to(index->scopes.items, index->scopes.count,
					sizeof(struct naming_scope), offset);
	const struct naming_scope *scope = count ? &index->scopes.items[count - 1] : NULL;

	for (unsigned steps = 0; scope && offset >= scope->end; steps++)
		scope = steps < LIMIT_DWARF_NESTING ? scope_around(index, scope) : NULL;
	return scope;
}
