/*
 * What is known of the value in a register: a base, plus an offset, plus some multiple of a stride.
 * So a constant has a stride of 0, and a number of which nothing is known has a stride of 1.
 */
#pragma once

#include "format/types/field.h"

enum value_base {
	BASE_NUMBER,
	BASE_TYPE,  /* the address of something of `type` */
	BASE_STACK, /* a place on the stack, which `frame` tells from others: 0 is the CFA */
	BASE_IMAGE, /* the offset is an address in the program */
	BASE_PER_CPU,
	BASE_CONFLICT, /* it has different types on different paths */
};

struct value {
	uint8_t base;	     /* enum value_base */
	bool is_object : 1;  /* what lies beyond the type is something else */
	bool is_element : 1; /* what lies beyond the type is more of the same */
	uint8_t reach : 6;   /* the bit length of the largest stride that was added */
	/* If the type is a cast, which may be a guess: the size of what it was cast from. */
	uint16_t cast_size;
	uint32_t stride;
	int64_t offset;
	union {
		const struct data_type
			*type; /* loaded, and never an alias of a struct or a union */
		uint64_t frame;
		uint64_t
			origin; /* numbers of one origin are multiples of one unknown; 0 for none */
	};
};

#define UNKNOWN_VALUE ((struct value){ .stride = 1 })

static inline bool values_are_equal(struct value a, struct value b)
{
	return a.base == b.base && a.is_object == b.is_object && a.is_element == b.is_element &&
	       a.reach == b.reach && a.cast_size == b.cast_size && a.stride == b.stride &&
	       a.offset == b.offset && a.frame == b.frame;
}

static inline bool value_is_exactly(struct value value, enum value_base base)
{
	return value.base == base && !value.stride;
}

static inline struct value value_plus(struct value value, int64_t constant)
{
	value.offset = (int64_t)((uint64_t)value.offset + (uint64_t)constant);
	return value;
}

/* Whether nothing is known of a value but its origin, so that a copy of it can be recognised. */
static inline bool value_is_bare(struct value value)
{
	return value.base == BASE_NUMBER && value.stride == 1 && !value.offset && value.origin;
}

/* Returns the address of something of `type`, which must be loaded, plus `offset`. */
struct value value_in_type(const struct data_type *type, int64_t offset);

/* Returns a + b * factor. */
struct value value_add(struct value a, struct value b, int64_t factor);
struct value value_multiply(struct value value, int64_t factor);

/*
 * Returns what holds of a value that is `a` on one path and `b` on another. Given the result and
 * `b` again, it returns the result.
 */
struct value value_meet(struct value a, struct value b);

/* Whether two types are given to one address, and the first says all that the second does. */
bool value_covers(struct value outer, struct value inner);

/* Returns what holds of a value of BASE_TYPE once a variable of a type is known to have it. */
struct value value_declare(struct value known, struct value declared);

/* Finds what `size` bytes at an address of BASE_TYPE are. Returns false unless they are fields. */
bool value_access(struct value address, uint16_t size, uint64_t bits, struct type_access *access);

/* Returns the value of the pointer that `access` touches, or UNKNOWN_VALUE. */
struct value value_loaded(struct type_reader *reader, const struct type_access *access);
