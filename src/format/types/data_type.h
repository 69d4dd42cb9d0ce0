/*
 * The types of a program's data, as DWARF, BTF or an archive describes them.
 *
 * A type is made with only its name, so that a pointer to it costs nothing. type_load() then reads
 * all that it holds by value, and from then on it is immutable. Qualifiers are left out.
 */
#pragma once

#include "base/arena.h"
#include "base/text.h"
#include "base/vec.h"

/* Larger is damage, and sums of offsets could overflow. */
#define LARGEST_TYPE (UINT64_C(1) << 40)

/* Archives store these values, so none may change. */
enum type_kind {
	TYPE_OPAQUE = 0, /* void, or anything else whose layout is not known */
	TYPE_SCALAR = 1,
	TYPE_POINTER = 2,
	TYPE_STRUCT = 3,
	TYPE_UNION = 4, /* also the variants of a Rust enum */
	TYPE_ARRAY = 5,
	TYPE_ALIAS = 6,
	TYPE_FUNCTION = 7,
};

struct type_member {
	uint64_t bit_offset;
	const char *name; /* printable; NULL for a base class or an anonymous struct or union */
	const struct data_type *type;
	uint32_t bit_size;    /* 0 unless it is a bit-field */
	bool is_discriminant; /* of a Rust enum; a variant's field may share its bytes */
};

struct data_type {
	enum type_kind kind;
	enum {
		TYPE_NAMED,
		TYPE_LOADING,
		TYPE_LOADED
	} state;
	const char *name; /* printable, as in "struct item", "char *" or "long[5]" */
	bool is_anonymous;
	/* What a pointer points at, an array holds, an alias stands for or a function returns. */
	const struct data_type *inner;
	uint64_t count; /* of an array; 0 if not known */

	/* These are set by type_load(). */
	uint64_t size;
	uint64_t signature; /* a hash of its name and layout, which units agree on */
	unsigned height;    /* how deeply it nests types by value */
	const struct type_member *members;
	size_t member_count;

	/* Where its reader finds it again. */
	const void *unit;
	uint64_t reference;
};

struct type_members {
	VEC(struct type_member) list;
};

/*
 * A reader makes types, and owns them. When memory runs out it sets `failed`, and yields
 * `opaque_type` from then on. Only one thread may use it at a time.
 */
struct type_reader {
	/* Sets the size of a struct or union, and lists its members. It may make it TYPE_OPAQUE. */
	void (*read_members)(struct type_reader *reader, struct data_type *type,
			     struct type_members *members);
	struct arena arena;
	unsigned depth; /* of the types that are being made or loaded */
	bool failed;
};

extern const struct data_type opaque_type;

/* Copies `type`, with `name` made printable and after `keyword`. Either of those may be NULL. */
const struct data_type *type_make(struct type_reader *reader, struct data_type type,
				  const char *keyword, const char *name);
/* These name the new type after `inner`. */
const struct data_type *type_make_pointer(struct type_reader *reader, const struct data_type *inner,
					  uint64_t size);
const struct data_type *type_make_array(struct type_reader *reader, const struct data_type *inner,
					uint64_t count);
const struct data_type *type_make_function(struct type_reader *reader,
					   const struct data_type *inner);
/* A struct or union without a name of its own takes the alias's. */
const struct data_type *type_make_alias(struct type_reader *reader, const struct data_type *inner,
					const char *name);
/* Adds a member, with its name made printable. */
void type_add_member(struct type_reader *reader, struct type_members *members,
		     struct type_member member);

/* Returns `type`, which must be of this reader, or `opaque_type` if it holds itself. */
const struct data_type *type_load(struct type_reader *reader, const struct data_type *type);
/* Derives the signature and the height of a type whose parts are loaded. */
void type_finish(struct data_type *type);

static inline const struct data_type *type_without_aliases(const struct data_type *type)
{
	while (type->kind == TYPE_ALIAS)
		type = type->inner;
	return type;
}

static inline bool type_has_members(const struct data_type *type)
{
	return type->kind == TYPE_STRUCT || type->kind == TYPE_UNION;
}

/* Both must be loaded. */
static inline bool types_are_equal(const struct data_type *a, const struct data_type *b)
{
	return a->signature == b->signature;
}
