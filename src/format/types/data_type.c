#include "format/types/data_type.h"

#include "base/hash.h"
#include "base/limits.h"

const struct data_type opaque_type = { .state = TYPE_LOADED, .name = "void" };

/* Frees `name`, and returns a copy of it. A name that is too long loses its end. */
static const char *keep_name(struct type_reader *reader, struct text *name)
{
	if (name->size > LIMIT_TYPE_NAME) {
		for (name->size = LIMIT_TYPE_NAME; (name->data[name->size] & 0xc0) == 0x80;)
			name->size--;
		text_puts(name, "...");
	}

	const char *copy = arena_strdup(&reader->arena, text_string(name));

	reader->failed |= name->failed || !copy;
	text_free(name);
	return copy ?: "";
}

static void put_untrusted(struct text *text, const char *name)
{
	text_put_safe_bytes(text, name, strnlen(name, LIMIT_TYPE_NAME + 1));
}

static const struct data_type *keep(struct type_reader *reader, struct data_type type,
				    struct text *name)
{
	type.name = keep_name(reader, name);

	const struct data_type *copy = arena_copy(&reader->arena, &type, sizeof(type));

	reader->failed |= !copy;
	return reader->failed ? &opaque_type : copy;
}

const struct data_type *type_make(struct type_reader *reader, struct data_type type,
				  const char *keyword, const char *name)
{
	struct text full = { 0 };

	type.is_anonymous = !name || !*name;
	text_puts(&full, keyword ?: "");
	text_puts(&full, keyword ? " " : "");
	put_untrusted(&full, type.is_anonymous ? "{...}" : name);
	return keep(reader, type, &full);
}

const struct data_type *type_make_pointer(struct type_reader *reader, const struct data_type *inner,
					  uint64_t size)
{
	struct text name = { 0 };

	if (inner->kind == TYPE_FUNCTION)
		text_printf(&name, "%s (*)()", inner->inner->name);
	else
		text_printf(&name, "%s%s", inner->name, ends_with(inner->name, "*") ? "*" : " *");
	return keep(reader, (struct data_type){ TYPE_POINTER, .inner = inner, .size = size },
		    &name);
}

const struct data_type *type_make_array(struct type_reader *reader, const struct data_type *inner,
					uint64_t count)
{
	const struct data_type *element = inner;
	struct text name = { 0 };

	for (int depth = 0; element->kind == TYPE_ARRAY && depth < LIMIT_TYPE_NESTING; depth++)
		element = element->inner;
	text_printf(&name, "%s[", element->name);
	if (count)
		text_put_unsigned(&name, count, 0);
	text_printf(&name, "]%s", inner->name + MIN(strlen(element->name), strlen(inner->name)));
	return keep(reader, (struct data_type){ TYPE_ARRAY, .inner = inner, .count = count },
		    &name);
}

const struct data_type *type_make_function(struct type_reader *reader,
					   const struct data_type *inner)
{
	struct text name = { 0 };

	text_printf(&name, "%s ()", inner->name);
	return keep(reader, (struct data_type){ TYPE_FUNCTION, .inner = inner }, &name);
}

const struct data_type *type_make_alias(struct type_reader *reader, const struct data_type *inner,
					const char *name)
{
	struct data_type type = { TYPE_ALIAS, .inner = inner };

	if (type_has_members(inner) && inner->is_anonymous)
		type = (struct data_type){ inner->kind, .unit = inner->unit,
					   .reference = inner->reference };
	return type_make(reader, type, NULL, name);
}

void type_add_member(struct type_reader *reader, struct type_members *members,
		     struct type_member member)
{
	struct text name = { 0 };

	if (member.name && *member.name)
		put_untrusted(&name, member.name);
	member.name = name.size || name.failed ? keep_name(reader, &name) : NULL;
	if (member.bit_offset < 8 * LARGEST_TYPE)
		reader->failed |= vec_push(&members->list, member) != NULL;
}

void type_finish(struct data_type *type)
{
	bool holds_inner = type->kind == TYPE_ARRAY || type->kind == TYPE_ALIAS;

	type->signature = hash_add(hash_string(type->name), type->size);
	type->height = holds_inner ? type->inner->height + 1 : 0;
	if (type->kind == TYPE_ALIAS)
		type->signature = type->inner->signature;
	else if (type->kind == TYPE_ARRAY)
		type->signature = hash_add(type->inner->signature, type->count);
	for (size_t i = 0; i < type->member_count; i++) {
		const struct type_member *member = &type->members[i];

		type->height = MAX(type->height, member->type->height + 1);
		type->signature =
			hash_add(hash_add(type->signature, member->bit_offset),
				 hash_string(member->name ?: "") ^ member->type->signature);
	}
	if (type->size > LARGEST_TYPE || type->height > LIMIT_TYPE_NESTING)
		*type = (struct data_type){ .name = type->name };
	type->state = TYPE_LOADED;
}

static void load_members(struct type_reader *reader, struct data_type *type)
{
	AUTO(vec_free) struct type_members members = { 0 };

	reader->read_members(reader, type, &members);
	vec_for_each(member, &members.list)
		member->type = type_load(reader, member->type);
	if (!members.list.count)
		return;
	type->members = arena_copy(&reader->arena, members.list.items,
				   members.list.count * sizeof(*type->members));
	type->member_count = type->members ? members.list.count : 0;
	reader->failed |= !type->members;
}

const struct data_type *type_load(struct type_reader *reader, const struct data_type *type)
{
	struct data_type *own =
		(struct data_type *)type; /* it is the reader's until it is loaded */

	if (type->state == TYPE_LOADED)
		return type;
	if (type->state == TYPE_LOADING || reader->depth >= LIMIT_TYPE_NESTING)
		return &opaque_type;
	own->state = TYPE_LOADING;
	reader->depth++;
	if (type_has_members(type)) {
		load_members(reader, own);
	} else if (type->kind == TYPE_ARRAY || type->kind == TYPE_ALIAS) {
		own->inner = type_load(reader, type->inner);
		if (__builtin_mul_overflow(type->inner->size,
					   type->kind == TYPE_ARRAY ? type->count : 1, &own->size))
			own->size = UINT64_MAX;
	}
	reader->depth--;
	type_finish(own);
	return type;
}
