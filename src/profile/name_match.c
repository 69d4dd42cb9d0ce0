#include "profile/name_match.h"

#include "resolve/build.h"

/* A function, and where it lies in which build. Every boot of a kernel gives the same place. */
struct placed_function {
	const struct function *function;
	uint64_t build, offset;
};

static struct placed_function place_function(const struct function *function)
{
	struct placed_function placed = { function, .offset = function->symbol.offset.value };
	const struct identity *identity = &function->object->identity;

	if (identity->kind == OBJECT_JIT) {
		placed.build = hash_add((uint32_t)identity->pid, identity->program_start);
		return placed;
	}
	if (identity->kind != OBJECT_KERNEL) {
		placed.build = hash_string(object_build_name(function->object).text);
		return placed;
	}
	placed.build = kernel_build_key(identity);
	if (!function->is_inlined)
		placed.offset -= identity->mapping.start.value;
	return placed;
}

static int compare_names(const struct placed_function *left, const struct placed_function *right)
{
	const struct function *a = left->function, *b = right->function;

	return COMPARE(a->mode, b->mode)
		       ?: COMPARE(a->is_inlined, b->is_inlined)
		       ?: strcmp(a->name, b->name) ?: strcmp(a->object->short_name, b->object->short_name);
}

static int compare_places(const struct placed_function *a, const struct placed_function *b)
{
	return COMPARE(a->build, b->build)
		       ?: COMPARE(a->offset, b->offset)
		       ?: COMPARE(a->function->symbol.version, b->function->symbol.version);
}

static int compare_placed(const void *left, const void *right)
{
	const struct placed_function *a = left, *b = right;

	return compare_names(a, b) ?: compare_places(a, b) ?: COMPARE(a->function->id, b->function->id);
}

/* Takes the sorted functions of one name. */
static void choose_stand_ins(const struct placed_function *first, const struct placed_function *end,
			     struct builds *builds)
{
	const struct placed_function *stand_in = first;
	bool is_ambiguous = false;

	for (const struct placed_function *each = first + 1; each < end; each++)
		is_ambiguous |=
			each->build == each[-1].build && compare_places(each - 1, each) != 0;
	/* Forked workers compile one function at any place, and any number of times. */
	if (function_is_jit(first->function) && first->build != end[-1].build)
		is_ambiguous = false;
	for (const struct placed_function *each = first; each < end; each++) {
		if (is_ambiguous && compare_places(stand_in, each) != 0)
			stand_in = each;
		builds->functions.items[each->function->id].stand_in = stand_in->function;
	}
}

struct error *match_functions_by_name(const struct function *const *functions, size_t count,
				      struct builds *builds)
{
	AUTO(vec_free) VEC(struct placed_function) named = { 0 };

	/* An unnamed function is known only by its offset, which differs between builds. */
	for (size_t i = 0; i < count; i++)
		if (functions[i]->is_named || function_is_jit(functions[i]))
			TRY(vec_push(&named, place_function(functions[i])));
	vec_sort(&named, compare_placed);
	for (size_t first = 0, end; first < named.count; first = end) {
		for (end = first + 1; end < named.count; end++)
			if (compare_names(&named.items[first], &named.items[end]) != 0)
				break;
		choose_stand_ins(&named.items[first], &named.items[end], builds);
	}
	return NULL;
}
