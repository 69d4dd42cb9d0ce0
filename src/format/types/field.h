/* Finds the fields of a type that an access touches. All types here must be loaded. */
#pragma once

#include "format/types/data_type.h"

/* `size` bytes that lie `offset` bytes into a type, plus an unknown multiple of `stride`. */
struct type_access {
	const struct data_type *type;
	uint64_t offset;
	uint32_t stride; /* 0 if the offset is exact */
	uint16_t size;
	uint64_t bits; /* the only ones that matter, from the first byte's lowest; 0 for all */
};

/* One step down from a type: to a member, or to an element of an array. */
struct field_step {
	const struct field_step *outer; /* NULL for the first step */
	const struct type_member *member;
	uint64_t index; /* if `member` is NULL; may be ANY_INDEX */
};

#define ANY_INDEX UINT64_MAX

/* A scalar or a pointer that an access touches. */
struct touched_field {
	const struct field_step *path; /* its last step; NULL if the type has no parts */
	const struct data_type *type;
	bool is_whole;	     /* the access is of just this */
	bool is_alternative; /* the code may mean this one in place of the one before */
};

typedef void field_visitor(void *context, const struct touched_field *field);

/*
 * Visits the fields by address, and returns how many there are. Of a union's members, only those
 * count that the access fits best. `visit` may be NULL.
 */
size_t type_visit_fields(const struct type_access *access, field_visitor *visit, void *context);

/* Appends "head.next", "a+b" for fields side by side, "a|b" for alternatives, or "head.{a|b}". */
void type_put_fields(struct text *text, const struct type_access *access);

/*
 * Makes an offset and a stride in an array relative to the element that they are of. Returns false
 * if they may be of something else. The array may be longer than it says if it `is_last` in a type.
 */
bool type_enter_array(const struct data_type *array, bool is_last, uint64_t *offset,
		      uint32_t *stride);

/* Whether the type ends in an array whose length is left to its user, as `data[]` or `data[1]`. */
bool type_is_open_ended(const struct data_type *type);

/*
 * Returns the member or element of `type` that holds `offset`, and makes that relative to it.
 * Returns NULL for a union, and if there is none.
 */
const struct data_type *type_part_at(const struct data_type *type, uint64_t *offset);

/* Whether `outer` is `inner` or has one as a part, `offset` bytes in. */
bool type_embeds(const struct data_type *outer, uint64_t offset, const struct data_type *inner);
