/* Makes types from their DIEs. */
#include "format/dwarf/types/location.h"
#include "format/dwarf/types/unit_types.h"

enum {
	MOST_DIMENSIONS = 16,
	MOST_QUALIFIERS = 16, /* namespaces and classes before a name */
};

static const struct data_type unreadable_type = { .state = TYPE_LOADED, .name = "?" };

static const struct data_type *type_of(struct unit_types *types, const struct dwarf_unit *unit,
				       const struct die *die)
{
	struct die_ref ref = die_follow(unit, die, ATTRIBUTE_TYPE);

	return ref.unit || !die_has(die, ATTRIBUTE_TYPE) ? dwarf_type(types, ref)
							 : &unreadable_type;
}

static void put_qualifiers(struct text *name, const struct die_index *index,
			   const struct naming_scope *scope, unsigned left)
{
	if (!scope || !left)
		return;
	put_qualifiers(name, index, scope_around(index, scope), left - 1);
	if (!scope->name)
		return;
	text_put(name, scope->name, strnlen(scope->name, LIMIT_TYPE_NAME));
	text_puts(name, "::");
}

/* Returns the name of a type with its namespaces, in `name`, or NULL if it has none. */
static const char *qualified_name(struct unit_types *types, struct die_ref ref,
				  const struct die *die, struct text *name)
{
	const char *own = die_traits_of(ref).name;

	if (!own || types->is_c)
		return own;
	if (die_follow(ref.unit, die, ATTRIBUTE_ABSTRACT_ORIGIN).unit)
		ref = die_follow(ref.unit, die, ATTRIBUTE_ABSTRACT_ORIGIN);

	const struct die_index *index = index_of_unit(types, ref.unit);

	put_qualifiers(name, index, die_index_scope_of(index, ref.offset), MOST_QUALIFIERS);
	text_put(name, own, strnlen(own, LIMIT_TYPE_NAME + 1));
	own = text_string(name);
	types->reader.failed |= name->failed;
	return own;
}

static const struct data_type *make_named(struct unit_types *types, struct die_ref ref,
					  const struct die *die, enum type_kind kind,
					  const char *keyword)
{
	AUTO(text_free) struct text buffer = { 0 };
	const char *name = qualified_name(types, ref, die, &buffer);
	struct data_type type = { kind, .unit = ref.unit, .reference = ref.offset };

	if (kind == TYPE_ALIAS)
		return type_make_alias(&types->reader, type_of(types, ref.unit, die), name);
	if (kind == TYPE_SCALAR)
		type.size = die_constant(die, ATTRIBUTE_BYTE_SIZE);
	return type_make(&types->reader, type, keyword, name);
}

static const struct data_type *make_pointer(struct unit_types *types, const struct dwarf_unit *unit,
					    const struct die *die)
{
	const char *name = die_string(unit, die, ATTRIBUTE_NAME); /* Rust's have one */
	struct data_type type = { TYPE_POINTER, .inner = type_of(types, unit, die),
				  .size = unit->encoding.address_size };

	return name ? type_make(&types->reader, type, NULL, name)
		    : type_make_pointer(&types->reader, type.inner, type.size);
}

static const struct data_type *make_array(struct unit_types *types, const struct dwarf_unit *unit,
					  const struct die *die, struct cursor children)
{
	const struct data_type *type = type_of(types, unit, die);
	const struct abbreviation *abbreviation;
	uint64_t counts[MOST_DIMENSIONS];
	size_t dimensions = 0;

	while (die->has_children && (abbreviation = die_begin(unit, &children))) {
		struct die range;

		if (dimensions == MOST_DIMENSIONS || abbreviation->has_children)
			return &unreadable_type;
		die_read(unit, abbreviation, &children, &range);

		struct dwarf_value last = die_value(&range, ATTRIBUTE_UPPER_BOUND);

		counts[dimensions++] = last.class == VALUE_CONSTANT
					       ? last.number + 1
					       : die_constant(&range, ATTRIBUTE_ELEMENT_COUNT);
	}
	if (!dimensions)
		return &unreadable_type;
	while (dimensions--)
		type = type_make_array(&types->reader, type, counts[dimensions]);
	return type;
}

static const struct data_type *make_type(struct unit_types *types, struct die_ref ref)
{
	struct die die;
	struct cursor children = die_read_at(ref, &die);
	struct die_ref described = die_follow(ref.unit, &die, ATTRIBUTE_SIGNATURE);

	if (described.unit)
		return dwarf_type(types, described);
	switch (die.tag) {
	case DW_TAG_base_type:
		return make_named(types, ref, &die, TYPE_SCALAR, NULL);
	case DW_TAG_enumeration_type:
		return make_named(types, ref, &die, TYPE_SCALAR, "enum");
	case DW_TAG_structure_type:
		return make_named(types, ref, &die, TYPE_STRUCT, "struct");
	case DW_TAG_class_type:
		return make_named(types, ref, &die, TYPE_STRUCT, "class");
	case DW_TAG_union_type:
		return make_named(types, ref, &die, TYPE_UNION, "union");
	case DW_TAG_typedef:
		return make_named(types, ref, &die, TYPE_ALIAS, NULL);
	case DW_TAG_pointer_type:
	case DW_TAG_reference_type:
	case DW_TAG_rvalue_reference_type:
		return make_pointer(types, ref.unit, &die);
	case DW_TAG_array_type:
		return make_array(types, ref.unit, &die, children);
	case DW_TAG_subroutine_type:
		return type_make_function(&types->reader, type_of(types, ref.unit, &die));
	case DW_TAG_const_type:
	case DW_TAG_volatile_type:
	case DW_TAG_restrict_type:
	case DW_TAG_atomic_type:
		return type_of(types, ref.unit, &die);
	default:
		return &unreadable_type;
	}
}

const struct data_type *dwarf_type(struct unit_types *types, struct die_ref ref)
{
	if (!ref.unit)
		return &opaque_type;

	uint64_t key = (uintptr_t)ref.unit->file->sections[DEBUG_INFO].bytes.data + ref.offset;
	const struct data_type *type = table_get(&types->by_die, key);

	if (type || types->reader.depth >= LIMIT_TYPE_NESTING)
		return type ?: &unreadable_type;
	types->reader.depth++;
	type = make_type(types, ref);
	types->reader.depth--;
	if (!table_get(&types->by_die, key))
		unit_types_succeeded(types, table_add(&types->by_die, key, type));
	return type;
}

/* A virtual base lies where only its object knows. */
static bool find_member_offset(const struct dwarf_unit *unit, const struct die *die,
			       uint64_t *offset)
{
	struct cursor expression = die_expression(unit, die, ATTRIBUTE_MEMBER_LOCATION);

	*offset = die_constant(die, ATTRIBUTE_MEMBER_LOCATION);
	if (!expression.left)
		return true;

	bool is_plain = cursor_u8(&expression) == DW_OP_plus_uconst;

	*offset = cursor_uleb128(&expression);
	return is_plain && !expression.left;
}

static void add_member(struct unit_types *types, const struct dwarf_unit *unit,
		       const struct die *die, struct type_members *members, bool is_discriminant)
{
	struct type_member member = {
		.name = is_discriminant ? "<discriminant>" : die_string(unit, die, ATTRIBUTE_NAME),
		.type = type_of(types, unit, die),
		.bit_size = (uint8_t)die_constant(die, ATTRIBUTE_BIT_SIZE),
		.is_discriminant = is_discriminant,
	};
	uint64_t offset;

	if (die_is_marked(die, ATTRIBUTE_IS_ABSTRACT) || !find_member_offset(unit, die, &offset))
		return;
	member.bit_offset = 8 * offset + die_constant(die, ATTRIBUTE_DATA_BIT_OFFSET);
	if (die_has(die, ATTRIBUTE_BIT_OFFSET))
		member.bit_offset += 8 * die_constant(die, ATTRIBUTE_BYTE_SIZE) -
				     die_constant(die, ATTRIBUTE_BIT_OFFSET) - member.bit_size;
	type_add_member(&types->reader, members, member);
}

/* The variants of a Rust enum become the members of an anonymous union. */
static void add_members(struct unit_types *types, struct data_type *type,
			const struct dwarf_unit *unit, struct cursor *children,
			struct type_members *members, uint16_t parent)
{
	for (;;) {
		uint64_t offset = die_offset(unit, children);
		const struct abbreviation *abbreviation = die_begin(unit, children);
		struct die die;

		if (!abbreviation)
			return;
		die_read(unit, abbreviation, children, &die);
		if (die.tag == DW_TAG_member || die.tag == DW_TAG_inheritance) {
			add_member(types, unit, &die, members, parent == DW_TAG_variant_part);
		} else if (die.tag == DW_TAG_variant_part) {
			struct data_type variants = { TYPE_UNION, .size = type->size, .unit = unit,
						      .reference = offset };

			type_add_member(
				&types->reader, members,
				(struct type_member){ .type = type_make(&types->reader, variants,
									"union", NULL) });
		} else if (die.tag == DW_TAG_variant && die.has_children &&
			   parent == DW_TAG_variant_part) {
			add_members(types, type, unit, children, members, die.tag);
			continue;
		}
		die_skip_children(unit, &die, children);
	}
}

/* Returns no DIE unless all the definitions of that name are of one size. */
static struct die_ref definition_in(const struct die_index *index, uint64_t key)
{
	const struct indexed_die *first;
	size_t count = indexed_dies_up_to(&index->definitions, key, &first);
	uint64_t size = 0;

	if (!count || first->key != key)
		return (struct die_ref){ 0 };
	for (size_t i = 0; i < count; i++) {
		struct die die;

		die_read_at(first[i].ref, &die);
		if (i && size != die_constant(&die, ATTRIBUTE_BYTE_SIZE))
			return (struct die_ref){ 0 };
		size = die_constant(&die, ATTRIBUTE_BYTE_SIZE);
	}
	return first->ref;
}

/* C++ compilers describe a class only in the unit that has its vtable or its constructors. */
static struct die_ref find_definition(struct unit_types *types, struct die_ref declaration)
{
	const char *name = die_traits_of(declaration).name;

	if (types->is_c || !name)
		return (struct die_ref){ 0 };

	const struct die_index *own = index_of_unit(types, declaration.unit);
	uint64_t key = scoped_key(die_index_scope_of(own, declaration.offset), name);
	struct die_ref found = definition_in(own, key);

	return found.unit ? found : definition_in(index_of_all_units(types), key);
}

void dwarf_read_members(struct type_reader *reader, struct data_type *type,
			struct type_members *members)
{
	struct unit_types *types = container_of(reader, struct unit_types, reader);
	struct die_ref ref = { type->unit, type->reference };
	struct die die;
	struct cursor children = die_read_at(ref, &die);

	if (die_is_marked(&die, ATTRIBUTE_IS_ABSTRACT)) {
		ref = find_definition(types, ref);
		children = die_read_at(ref, &die);
	}
	if (!die.tag)
		type->kind = TYPE_OPAQUE;
	if (die.tag != DW_TAG_variant_part)
		type->size = die_constant(&die, ATTRIBUTE_BYTE_SIZE);
	if (die.has_children)
		add_members(types, type, ref.unit, &children, members, die.tag);
}
