#include "format/types/field.h"

enum {
	/* Unions within unions can make a search take any time. */
	MOST_FIELD_STEPS = 1 << 15,
	MOST_FIELDS_NAMED = 3,
	MOST_ELEMENTS_AHEAD = 4, /* as in array[i + 3] */
};

enum field_fit {
	FIT_NONE,
	FIT_DISCRIMINANT,
	FIT_PARTLY,
	FIT_WHOLLY,
};

struct field_search {
	const struct type_access *access;
	field_visitor *visit; /* NULL while the members of a union are only being compared */
	void *context;
	size_t count;
	bool is_next_alternative;
	size_t steps_left;
};

/* What is left of an access within a part of its type. `offset` is negative if it began before. */
struct field_window {
	int64_t offset;
	uint32_t stride;
	bool is_open_ended; /* nothing follows the part, so an array there may run on */
	const struct field_step *path;
};

static enum field_fit search_type(struct field_search *search, const struct data_type *type,
				  struct field_window window);

static enum field_fit note_field(struct field_search *search, const struct data_type *type,
				 const struct field_step *path, bool is_whole)
{
	if (search->visit) {
		search->visit(
			search->context,
			&(struct touched_field){ path, type, is_whole,
						 search->count && search->is_next_alternative });
		search->count++;
		search->is_next_alternative = false;
	}
	return is_whole ? FIT_WHOLLY : FIT_PARTLY;
}

bool type_enter_array(const struct data_type *array, bool is_last, uint64_t *offset,
		      uint32_t *stride)
{
	uint64_t size = array->inner->size;

	if (!size || (*offset >= array->size && array->count > is_last))
		return false;
	if (*stride % size && size % *stride)
		return false;
	/* Far into one array is also where a negative index into the next one leads. */
	if (*stride && !is_last && *offset >= MAX(size, *stride) &&
	    (*offset >= MOST_ELEMENTS_AHEAD * size || (array->count && *offset >= array->size / 2)))
		return false;
	*offset %= size;
	*stride = *stride % size ? *stride : 0;
	return true;
}

static enum field_fit search_array(struct field_search *search, const struct data_type *array,
				   struct field_window window)
{
	uint64_t offset = (uint64_t)MAX(window.offset, 0), inside = offset;
	struct field_step step = { window.path, .index = ANY_INDEX };
	bool is_exact = !window.stride;

	if ((!array->count && !window.is_open_ended) ||
	    !type_enter_array(array, window.is_open_ended, &inside, &window.stride))
		return FIT_NONE;
	if (is_exact)
		step.index = offset / array->inner->size;
	window.offset -= (int64_t)(offset - inside);
	window.path = &step;
	window.is_open_ended = false;
	return search_type(search, array->inner, window);
}

static enum field_fit search_bit_field(struct field_search *search, const struct field_step *step,
				       struct field_window window)
{
	const struct type_access *access = search->access;
	int64_t first = (int64_t)step->member->bit_offset - 8 * window.offset;
	int64_t end = MIN(first + step->member->bit_size, 8 * access->size);

	first = MAX(first, 0);
	if (window.stride || first >= end)
		return FIT_NONE;
	if (access->bits && end <= 64 && !(access->bits << (64 - end) >> (64 - end + first)))
		return FIT_NONE;
	search->is_next_alternative |= search->visit != NULL;
	return note_field(search, step->member->type, step, false);
}

static enum field_fit search_member(struct field_search *search, const struct data_type *type,
				    size_t index, struct field_window window)
{
	const struct type_member *member = &type->members[index];
	struct field_step step = { window.path, member };

	if (member->bit_size)
		return search_bit_field(search, &step, window);
	window.offset -= (int64_t)(member->bit_offset / 8);
	window.is_open_ended &= type->kind == TYPE_UNION || index + 1 == type->member_count;
	window.path = &step;
	if (window.offset <= -(window.stride ? 1 : search->access->size) ||
	    (window.offset >= (int64_t)member->type->size && !window.is_open_ended))
		return FIT_NONE;

	enum field_fit fit = search_type(search, member->type, window);

	return fit && member->is_discriminant ? FIT_DISCRIMINANT : fit;
}

static enum field_fit search_members(struct field_search *search, const struct data_type *type,
				     struct field_window window)
{
	enum field_fit best = FIT_NONE;

	search->steps_left -= MIN(search->steps_left, type->member_count / 16);
	for (size_t i = 0; i < type->member_count; i++) {
		enum field_fit fit = search_member(search, type, i, window);

		best = MAX(best, fit);
	}
	return best;
}

static enum field_fit search_union(struct field_search *search, const struct data_type *type,
				   struct field_window window)
{
	field_visitor *visit = TAKE(search->visit);
	enum field_fit best = search_members(search, type, window);
	size_t count_before = search->count;

	for (size_t i = 0; visit && best && i < type->member_count; i++) {
		if (search_member(search, type, i, window) != best)
			continue;
		search->is_next_alternative |= search->count > count_before;
		search->visit = visit;
		search_member(search, type, i, window);
		search->visit = NULL;
	}
	search->visit = visit;
	return best;
}

static enum field_fit search_type(struct field_search *search, const struct data_type *type,
				  struct field_window window)
{
	if (!search->steps_left)
		return FIT_NONE;
	search->steps_left--;

	const struct data_type *plain = type_without_aliases(type);

	switch (plain->kind) {
	case TYPE_SCALAR:
	case TYPE_POINTER:
		if (window.stride || window.offset >= (int64_t)plain->size)
			break;
		return note_field(search, type, window.path,
				  !window.offset && plain->size == search->access->size);
	case TYPE_ARRAY:
		return search_array(search, plain, window);
	case TYPE_STRUCT:
		return search_members(search, plain, window);
	case TYPE_UNION:
		return search_union(search, plain, window);
	case TYPE_OPAQUE:
	case TYPE_ALIAS:
	case TYPE_FUNCTION:
		break;
	}
	return FIT_NONE;
}

static void ignore_field(void *context UNUSED, const struct touched_field *field UNUSED)
{
}

size_t type_visit_fields(const struct type_access *access, field_visitor *visit, void *context)
{
	struct field_search search = { access, visit ?: ignore_field, context,
				       .steps_left = MOST_FIELD_STEPS };

	if (access->offset <= INT64_MAX / 16)
		search_type(&search, access->type,
			    (struct field_window){ (int64_t)access->offset, access->stride, true });
	return search.steps_left ? search.count : 0;
}

/* The first few fields, each as a separator, a path and a NUL. */
struct field_names {
	struct text text;
	size_t count, starts[MOST_FIELDS_NAMED + 1];
};

static void put_path(struct text *text, size_t start, const struct field_step *step)
{
	if (!step)
		return;
	put_path(text, start, step->outer);
	if (!step->member) {
		text_put_char(text, '[');
		if (step->index != ANY_INDEX)
			text_put_unsigned(text, step->index, 0);
		text_put_char(text, ']');
	} else if (step->member->name) {
		text_puts(text, text->size > start ? "." : "");
		text_puts(text, step->member->name);
	}
}

static void add_name(void *context, const struct touched_field *field)
{
	struct field_names *names = context;

	if (names->count > MOST_FIELDS_NAMED)
		return;
	text_put_char(&names->text, field->is_alternative ? '|' : '+');
	names->starts[names->count++] = names->text.size;
	put_path(&names->text, names->text.size, field->path);
	text_put_char(&names->text, '\0');
}

/* Returns the length of the steps that all names begin with, up to and including the dot. */
static size_t shared_length(const struct field_names *names)
{
	const char *first = names->text.data + names->starts[0];
	size_t length = 0;

	for (size_t i = 0; first[i]; i++) {
		for (size_t k = 1; k < names->count; k++)
			if (names->text.data[names->starts[k] + i] != first[i])
				return length;
		length = first[i] == '.' ? i + 1 : length;
	}
	return length;
}

void type_put_fields(struct text *text, const struct type_access *access)
{
	struct field_names names = { 0 };

	type_visit_fields(access, add_name, &names);
	text->failed |= names.text.failed;

	size_t shared = names.count > 1 && !text->failed ? shared_length(&names) : 0;

	for (size_t i = 0; i < names.count && !text->failed; i++) {
		const char *name = names.text.data + names.starts[i];

		text_put(text, i ? name - 1 : name, i ? 1 : shared);
		text_puts(text, !i && shared ? "{" : "");
		text_puts(text, i < MOST_FIELDS_NAMED ? name + shared : "...");
	}
	text_puts(text, shared ? "}" : "");
	text_free(&names.text);
}

static bool member_holds(const struct type_member *member, uint64_t offset)
{
	return !member->bit_size && offset - member->bit_offset / 8 < member->type->size;
}

bool type_is_open_ended(const struct data_type *type)
{
	while (type_without_aliases(type)->kind == TYPE_STRUCT &&
	       type_without_aliases(type)->member_count) {
		type = type_without_aliases(type);
		type = type->members[type->member_count - 1].type;
	}
	type = type_without_aliases(type);
	return type->kind == TYPE_ARRAY && type->count <= 1;
}

const struct data_type *type_part_at(const struct data_type *type, uint64_t *offset)
{
	type = type_without_aliases(type);
	if (type->kind == TYPE_ARRAY && type->inner->size &&
	    (*offset < type->size || type->count <= 1)) {
		*offset %= type->inner->size;
		return type->inner;
	}
	/* An empty base class comes before the member that it shares a byte with. */
	for (size_t i = type->member_count; type->kind == TYPE_STRUCT && i--;) {
		const struct type_member *member = &type->members[i];
		bool holds_rest = i + 1 == type->member_count && type_is_open_ended(member->type);

		if (member_holds(member, *offset) ||
		    (holds_rest && *offset - member->bit_offset / 8 <= INT32_MAX)) {
			*offset -= member->bit_offset / 8;
			return member->type;
		}
	}
	return NULL;
}

static bool embeds(const struct data_type *outer, uint64_t offset, const struct data_type *inner,
		   unsigned *steps_left)
{
	if (!offset && types_are_equal(outer, inner))
		return true;
	if (!*steps_left)
		return false;
	--*steps_left;
	outer = type_without_aliases(outer);
	if (outer->kind == TYPE_ARRAY) {
		const struct data_type *element = type_part_at(outer, &offset);

		return element && embeds(element, offset, inner, steps_left);
	}
	for (size_t i = 0; i < outer->member_count; i++) {
		const struct type_member *member = &outer->members[i];

		if (member_holds(member, offset) && member->type->size >= inner->size &&
		    embeds(member->type, offset - member->bit_offset / 8, inner, steps_left))
			return true;
	}
	return false;
}

bool type_embeds(const struct data_type *outer, uint64_t offset, const struct data_type *inner)
{
	unsigned steps_left = 256;

	return embeds(outer, offset, inner, &steps_left);
}
