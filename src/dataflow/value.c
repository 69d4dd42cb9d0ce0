#include "dataflow/value.h"

static uint64_t magnitude(int64_t number)
{
	return number < 0 ? -(uint64_t)number : (uint64_t)number;
}

static int64_t difference(struct value a, struct value b)
{
	return (int64_t)((uint64_t)a.offset - (uint64_t)b.offset);
}

/* Returns a stride that both are multiples of. */
static uint32_t common_stride(uint64_t a, uint64_t b)
{
	while (b) {
		uint64_t rest = a % b;

		a = b;
		b = rest;
	}
	return a <= UINT32_MAX ? (uint32_t)a : 1;
}

/* Unlike C's %, this is never negative. */
static uint64_t modulo(int64_t number, uint64_t size)
{
	uint64_t rest = magnitude(number) % size;

	return number < 0 && rest ? size - rest : rest;
}

/* A struct is called by its tag, whichever typedef led to it, but a scalar as it was declared. */
static const struct data_type *canonical(const struct data_type *type)
{
	const struct data_type *plain = type_without_aliases(type);

	return plain->kind == TYPE_SCALAR || plain->kind == TYPE_POINTER ? type : plain;
}

static bool is_scalar(const struct data_type *type)
{
	return !type_has_members(type) && type->kind != TYPE_ARRAY;
}

struct value value_in_type(const struct data_type *type, int64_t offset)
{
	type = canonical(type);
	if (type->kind == TYPE_OPAQUE)
		return UNKNOWN_VALUE;
	return (struct value){ BASE_TYPE, .offset = offset, .type = type };
}

static struct value add(struct value a, struct value b)
{
	if (a.base == BASE_NUMBER || (a.base == BASE_PER_CPU && b.base == BASE_TYPE) ||
	    (a.base == BASE_IMAGE && b.base == BASE_PER_CPU)) {
		struct value first = a;

		a = b;
		b = first;
	}
	if (a.base == BASE_CONFLICT || b.base == BASE_CONFLICT)
		return (struct value){ BASE_CONFLICT };
	/* The address of a per-CPU variable is made of two addresses. */
	if (b.base != BASE_NUMBER && !(a.base == BASE_TYPE && b.base == BASE_PER_CPU) &&
	    !(a.base == BASE_PER_CPU && b.base == BASE_IMAGE))
		return UNKNOWN_VALUE;
	if (a.base == BASE_NUMBER && b.stride)
		a.origin = a.stride ? 0 : b.origin;
	for (uint32_t stride = MAX(a.stride, b.stride); (uint64_t)stride >> a.reach;)
		a.reach++;
	a.reach = MAX(a.reach, b.reach);
	a.stride = common_stride(a.stride, b.stride);
	return value_plus(a, b.offset);
}

struct value value_add(struct value a, struct value b, int64_t factor)
{
	int64_t stride;

	/* x + 8 * x is a multiple of 9, which adding them as two unknowns would not show. */
	if (a.base == BASE_NUMBER && b.base == BASE_NUMBER && a.origin && a.origin == b.origin &&
	    !__builtin_mul_overflow(factor, b.stride, &stride) &&
	    !__builtin_add_overflow(stride, a.stride, &stride) && stride > 0 &&
	    stride <= UINT32_MAX) {
		a.stride = (uint32_t)stride;
		return value_plus(a, (int64_t)((uint64_t)b.offset * (uint64_t)factor));
	}
	if (factor < 0 && b.base != BASE_NUMBER) /* the distance between two addresses */
		return UNKNOWN_VALUE;
	return add(a, value_multiply(b, factor));
}

struct value value_multiply(struct value value, int64_t factor)
{
	uint64_t stride;

	if (factor == 1)
		return value;
	if (value.base != BASE_NUMBER)
		value = UNKNOWN_VALUE;
	if (__builtin_mul_overflow(magnitude(factor), value.stride, &stride))
		return UNKNOWN_VALUE;
	return (struct value){ .stride = common_stride(stride, 0),
			       .offset = (int64_t)((uint64_t)value.offset * (uint64_t)factor),
			       .origin = factor > 0 && stride <= UINT32_MAX ? value.origin : 0 };
}

/* Whether a pointer to the type may be one into an array of it. */
static bool may_be_element(struct value value)
{
	return !value.is_object && value.type->size && !type_is_open_ended(value.type);
}

/* Finds the start of the array that holds both offsets. */
static bool find_shared_array(const struct data_type *type, uint64_t first, uint64_t second,
			      uint64_t *start)
{
	for (*start = 0; type_without_aliases(type)->kind != TYPE_ARRAY;) {
		uint64_t in_first = first - *start, in_second = second - *start;
		const struct data_type *part = type_part_at(type, &in_first);

		if (!part || type_part_at(type, &in_second) != part ||
		    first - in_first != second - in_second)
			return false;
		*start = first - in_first;
		type = part;
	}
	return type->size == 0 || *start || MAX(first, second) < type->size;
}

/* Two places in one type are one only if a loop can step from the first to the second. */
static bool meet_in_one_type(struct value *a, struct value b)
{
	uint64_t distance = magnitude(difference(*a, b)), start;
	uint32_t stride = common_stride(a->stride, b.stride);

	a->is_object &= b.is_object;
	a->is_element |= b.is_element;
	a->reach = MAX(a->reach, b.reach);
	a->cast_size = a->cast_size ?: b.cast_size;
	if (!distance || (a->stride && b.stride && distance == stride)) {
		a->stride = stride;
	} else if (may_be_element(*a) && distance % a->type->size == 0 &&
		   (a->is_element ||
		    MIN((uint64_t)a->offset, (uint64_t)b.offset) < a->type->size)) {
		a->stride = stride;
		a->is_element = true;
	} else if (find_shared_array(a->type, (uint64_t)a->offset, (uint64_t)b.offset, &start)) {
		a->stride = common_stride(stride, distance);
		a->offset = (int64_t)(start + ((uint64_t)a->offset - start) % a->stride);
	} else {
		return false;
	}
	return true;
}

/* Returns the value with an offset within the type, if it is known to lie in an array of it. */
static struct value in_first_element(struct value value)
{
	if (value.is_element && value.type->size) {
		value.offset = (int64_t)modulo(value.offset, value.type->size);
		value.stride = value.stride % value.type->size ? value.stride : 0;
	}
	return value;
}

/* Finds the largest part of `a` that `b` has at the same address, as a common base class. */
static bool find_common_part(struct value a, struct value b, struct value *common)
{
	uint64_t offset = (uint64_t)a.offset, stride = a.stride;

	for (const struct data_type *part = a.type; part; part = type_part_at(part, &offset)) {
		const struct data_type *plain = type_without_aliases(part);

		if (!stride && part->size && b.stride % part->size == 0 &&
		    type_embeds(b.type, (uint64_t)b.offset - offset, part)) {
			*common = value_in_type(part, (int64_t)offset);
			return true;
		}
		if (plain->kind == TYPE_ARRAY && plain->inner->size &&
		    stride % plain->inner->size == 0)
			stride = 0;
	}
	return false;
}

static struct value meet_types(struct value a, struct value b)
{
	struct value common = a;

	if (types_are_equal(a.type, b.type) && meet_in_one_type(&common, b))
		return common;
	if (value_covers(b, a) && !is_scalar(a.type))
		return a;
	a = in_first_element(a);
	b = in_first_element(b);
	if (find_common_part(a, b, &common) || find_common_part(b, a, &common))
		return common;
	return is_scalar(a.type) || is_scalar(b.type) ? UNKNOWN_VALUE
						      : (struct value){ BASE_CONFLICT };
}

static bool is_null(struct value value)
{
	return value_is_exactly(value, BASE_NUMBER) && !value.offset;
}

struct value value_meet(struct value a, struct value b)
{
	if (a.base == BASE_CONFLICT || b.base == BASE_CONFLICT)
		return (struct value){ BASE_CONFLICT };
	if (a.base != b.base)
		return is_null(b) ? a : is_null(a) ? b : UNKNOWN_VALUE;
	if (a.base == BASE_TYPE)
		return meet_types(a, b);
	if (a.base != BASE_NUMBER && (a.frame != b.frame || a.offset != b.offset))
		return UNKNOWN_VALUE;
	if (a.base == BASE_NUMBER && !values_are_equal(a, b))
		a.origin = 0;
	a.reach = MAX(a.reach, b.reach);
	a.stride = common_stride(common_stride(a.stride, b.stride), magnitude(difference(a, b)));
	if (a.offset != b.offset)
		a.offset = (int64_t)modulo(a.offset, a.stride);
	return a;
}

bool value_covers(struct value outer, struct value inner)
{
	struct type_access ignored;

	outer = in_first_element(outer);
	if (inner.stride || (outer.stride && inner.type->size && outer.stride % inner.type->size))
		return false;
	/* A pointer to bytes or words says little, and is often made from one to a struct. */
	if (is_scalar(inner.type) && !is_scalar(outer.type) && inner.type->size)
		return value_access(outer, 1, 0, &ignored) &&
		       (!is_scalar(ignored.type) || types_are_equal(ignored.type, inner.type));
	return type_embeds(outer.type, (uint64_t)difference(outer, inner), inner.type);
}

struct value value_declare(struct value known, struct value declared)
{
	if (!types_are_equal(known.type, declared.type))
		return value_covers(known, declared) ? known : declared;
	declared.cast_size = declared.cast_size ?: known.cast_size;
	/* A variable of a type at some distance from another of it shows that they are an array. */
	if (may_be_element(known) &&
	    magnitude(difference(known, declared)) % known.type->size == 0 &&
	    known.stride % known.type->size == 0)
		declared.is_element =
			known.is_element || known.stride || difference(known, declared);
	return declared;
}

/* A pointer to a scalar may be indexed at will, if the access is of that scalar or of several. */
static bool wrap_scalar(struct value *address, uint16_t size)
{
	uint64_t own_size = address->type->size;
	bool is_inside = !address->stride && (uint64_t)address->offset < own_size;

	if (!own_size || (own_size == 1 && size > 1))
		return false;
	if (!is_inside &&
	    (address->stride % own_size || size % own_size || modulo(address->offset, own_size)))
		return false;
	address->is_element = true;
	return true;
}

/* Until the code reads past the header that it cast from, only that header is sure to be there. */
static void undo_cast(struct value *address, uint16_t size)
{
	for (;;) {
		uint64_t start = 0;
		const struct data_type *header = type_part_at(address->type, &start);

		if (!header || header->size < address->cast_size || address->stride ||
		    !type_has_members(canonical(header)) || address->offset < 0 ||
		    (uint64_t)address->offset + size > header->size)
			return;
		address->type = canonical(header);
	}
}

/* A stride as long as an array leads out of it, as where code picks one of two arrays by a sum. */
static bool stays_in_array(struct value address)
{
	uint64_t offset = (uint64_t)address.offset;
	const struct data_type *part = address.type;

	if (!address.stride || !address.reach || address.is_element)
		return true;
	while (part && type_without_aliases(part)->kind != TYPE_ARRAY)
		part = type_part_at(part, &offset);
	return !part || type_is_open_ended(part) || (part->size - 1) >> (address.reach - 1);
}

bool value_access(struct value address, uint16_t size, uint64_t bits, struct type_access *access)
{
	if (is_scalar(address.type) && !address.is_object && !wrap_scalar(&address, size))
		return false;
	/* Beyond the first element, an index may as well be into what follows a header. */
	if (address.stride && may_be_element(address) &&
	    (uint64_t)address.offset < address.type->size &&
	    (address.stride % address.type->size == 0 || address.type->size >> address.reach == 0))
		address.is_element = true;
	/* A word at some number of bytes from a pointer is of what the sum was cast to. */
	if (!stays_in_array(address) || (address.stride == 1 && size > 1 && !address.is_object))
		return false;
	address = in_first_element(address);
	if (address.cast_size)
		undo_cast(&address, size);
	*access = (struct type_access){ address.type, (uint64_t)address.offset, address.stride,
					size, bits };
	while (access->type->kind == TYPE_ARRAY) {
		if (!type_enter_array(access->type, false, &access->offset, &access->stride))
			return false;
		access->type = canonical(access->type->inner);
	}
	return type_visit_fields(access, NULL, NULL);
}

struct pointer_search {
	const struct data_type *target;
	bool has_other;
};

static void note_pointer(void *context, const struct touched_field *field)
{
	struct pointer_search *search = context;
	const struct data_type *type = type_without_aliases(field->type);

	if (type->kind != TYPE_POINTER || !field->is_whole ||
	    (search->target && search->target != type->inner))
		search->has_other = true;
	else
		search->target = type->inner;
}

struct value value_loaded(struct type_reader *reader, const struct type_access *access)
{
	struct pointer_search search = { 0 };

	if (!type_visit_fields(access, note_pointer, &search) || search.has_other)
		return UNKNOWN_VALUE;
	return value_in_type(type_load(reader, search.target), 0);
}
