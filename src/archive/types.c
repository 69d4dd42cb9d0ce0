#include "archive/types.h"

#include "base/limits.h"

#define LAST_TYPE_KIND ENUM_LAST(enum type_kind, TYPE_OPAQUE, TYPE_FUNCTION)
#define LAST_ACCESS_KIND ENUM_LAST(enum access_kind, ACCESS_UNKNOWN, ACCESS_TYPED)
#define LAST_SKID_CAUSE ENUM_LAST(enum skid_cause, SKID_FROM_BEFORE, SKID_UNCLEAR)

/* Aliases of one type have its signature. */
static uint64_t hash_of(const struct data_type *type)
{
	return hash_add(hash_add(type->signature, hash_string(type->name)), type->height);
}

uint64_t type_number(const struct type_numbers *numbers, const struct data_type *type)
{
	return (uintptr_t)table_get(&numbers->by_hash, hash_of(type));
}

struct error *type_numbers_add(struct type_numbers *numbers, const struct data_type *type)
{
	return table_add(&numbers->by_hash, hash_of(type),
			 (void *)(uintptr_t)(numbers->by_hash.count + 1));
}

static bool holds_inner(enum type_kind kind)
{
	return kind == TYPE_ARRAY || kind == TYPE_ALIAS;
}

const struct data_type *type_held(const struct data_type *type, size_t index)
{
	if (holds_inner(type->kind))
		return index ? NULL : type->inner;
	return index < type->member_count ? type->members[index].type : NULL;
}

void encode_type(struct encoder to, const struct data_type *type,
		 const struct type_numbers *numbers)
{
	encode_number(to, type->kind);
	encode_string(to, type->name);
	encode_number(to, type->size);
	if (holds_inner(type->kind)) {
		encode_number(to, type_number(numbers, type->inner));
		encode_number(to, type->count);
	}
	for (size_t i = 0; i < type->member_count; i++) {
		const struct type_member *member = &type->members[i];

		encode_string(to, member->name);
		encode_number(to, type_number(numbers, member->type));
		encode_number(to, member->bit_offset);
		encode_number(to, member->bit_size);
		encode_number(to, member->is_discriminant);
	}
}

void encode_accesses(struct encoder to, const struct function_accesses *accesses,
		     const struct type_numbers *numbers)
{
	uint64_t end = 0;

	if (accesses->size)
		encode_number(to, accesses->size);
	for (size_t i = 0; i < accesses->count; i++) {
		const struct memory_access *access = &accesses->items[i];

		encode_number(to, access->position - end);
		encode_number(to, access->length);
		encode_number(to, access->skid);
		encode_number(to, access->kind);
		end = access->position + access->length;
		if (access->kind != ACCESS_TYPED)
			continue;
		encode_number(to, type_number(numbers, access->touched.type));
		encode_number(to, access->touched.offset);
		encode_number(to, access->touched.stride);
		encode_number(to, access->touched.size);
		encode_number(to, access->touched.bits);
		encode_string(to, access->variable);
	}
}

/* A type can only refer to earlier ones, so none holds itself. */
static const struct data_type *decode_reference(struct decoder *from,
						const struct stored_types *types)
{
	uint32_t number = decode_up_to(from, types->list.count);

	return number ? types->list.items[number - 1] : &opaque_type;
}

static const char *decode_name(struct decoder *from)
{
	const size_t longest = 2 * LIMIT_TYPE_NAME;
	const char *name = decode_string(from);

	return !name || (strnlen(name, longest) < longest && string_is_safe(name)) ? name : "?";
}

struct error *decode_type(struct decoder *from, struct arena *arena, struct stored_types *types)
{
	struct data_type *type = TRY_ALLOC(arena_new(arena, struct data_type));
	AUTO(vec_free) struct type_members members = { 0 };

	type->kind = decode_up_to(from, LAST_TYPE_KIND);
	type->name = decode_name(from) ?: "?";
	type->size = decode_number(from);
	type->inner = holds_inner(type->kind) ? decode_reference(from, types) : &opaque_type;
	type->count = holds_inner(type->kind) ? decode_number(from) : 0;
	while (type_has_members(type) && from->cursor.left) {
		struct type_member member = { .name = decode_name(from) };

		member.type = decode_reference(from, types);
		member.bit_offset = decode_number(from) % (8 * LARGEST_TYPE);
		member.bit_size = decode_up_to(from, UINT8_MAX);
		member.is_discriminant = decode_number(from);
		TRY(vec_push(&members.list, member));
	}
	type->member_count = members.list.count;
	if (members.list.count)
		type->members = TRY_ALLOC(arena_copy(arena, members.list.items,
						     members.list.count * sizeof(*type->members)));
	type_finish(type);
	return vec_push(&types->list, type);
}

struct error *decode_accesses(struct decoder *from, const struct stored_types *types,
			      struct arena *arena, struct function_accesses *accesses)
{
	AUTO(vec_free) VEC(struct memory_access) list = { 0 };
	uint64_t size = decode_number(from), end = 0;

	while (from->cursor.left && !from->cursor.overrun) {
		struct memory_access access = { end + decode_up_to(from, LIMIT_FUNCTION_SIZE) };

		access.length = (uint8_t)decode_up_to(from, UINT8_MAX);
		access.skid = (uint8_t)decode_up_to(from, LAST_SKID_CAUSE);
		access.kind = (uint8_t)decode_up_to(from, LAST_ACCESS_KIND);
		if (access.kind == ACCESS_TYPED) {
			access.touched.type = decode_reference(from, types);
			access.touched.offset = decode_number(from);
			access.touched.stride = decode_up_to(from, UINT32_MAX);
			access.touched.size = (uint16_t)decode_up_to(from, UINT16_MAX);
			access.touched.bits = decode_number(from);
			access.variable = decode_string(from);
		}
		end = access.position + access.length;
		TRY(vec_push(&list, access));
	}
	if (from->cursor.overrun)
		return NULL;
	if (list.count)
		accesses->items =
			TRY_ALLOC(arena_copy(arena, list.items, list.count * sizeof(*list.items)));
	accesses->count = list.count;
	accesses->size = size;
	return NULL;
}
