#include "dataflow/declared.h"

#include "base/limits.h"
#include "base/sort.h"

struct step_range {
	uint32_t first, end;
};

struct declaration_finder {
	struct declarations *declarations;
	const struct flow_graph *graph;
	VEC(struct declaration) by_step; /* for one register */
	size_t work_left;
};

/* A larger type is a cast, unless its scope is further out, as an inlined call's caller is. */
static void absorb(struct declaration *outer, const struct declaration *inner)
{
	uint64_t size = inner->value.type->size;
	bool is_cast = inner->rank && (outer->rank >= inner->rank || !outer->rank) &&
		       outer->value.offset == inner->value.offset &&
		       size < outer->value.type->size && type_has_members(inner->value.type);
	uint64_t own = inner->value.cast_size ? inner->value.cast_size : MIN(size, UINT16_MAX);

	if (is_cast && (!outer->value.cast_size || own < outer->value.cast_size))
		outer->value.cast_size = (uint16_t)own;
	outer->is_weak &= inner->is_weak;
}

void declaration_merge(struct declaration *best, const struct declaration *other)
{
	uint16_t rank = MAX(best->rank, other->rank);
	struct declaration before = *best;
	bool is_set = best->value.base == BASE_TYPE;

	if (is_set && value_covers(best->value, other->value)) {
		absorb(best, other);
		best->is_tied &= other->rank <= before.rank;
	} else if (is_set && value_covers(other->value, best->value)) {
		*best = *other;
		absorb(best, &before);
		best->is_tied = before.is_tied && other->rank <= before.rank;
	} else if (!is_set || other->rank > best->rank) {
		*best = *other;
	} else {
		best->is_tied |= other->rank == best->rank;
	}
	best->rank = rank;
}

/*
 * An empty range says what holds just before the instruction at its address. Where a block begins,
 * that may be true of only one of the paths.
 */
static struct step_range steps_of(const struct flow_graph *graph, const struct graph_piece *piece,
				  const struct variable_place *place)
{
	struct step_range range = { graph_step_from(graph, piece, place->start),
				    graph_step_from(graph, piece, place->end) };

	if (place->start == place->end && range.first < piece->end) {
		const struct graph_step *step = &graph->steps.items[range.first];

		range.end += step->address == place->start &&
			     (!step->begins_block ||
			      (piece == graph->entry && range.first == piece->first));
	}
	return range;
}

static bool spend(struct declaration_finder *finder, size_t work)
{
	finder->work_left -= MIN(finder->work_left, work);
	return finder->work_left;
}

static struct declaration declaration_of(const struct flow_graph *graph,
					 const struct variable_place *place)
{
	struct type_access pointer = { place->type, place->piece_offset, .size = sizeof(uint64_t) };
	struct value value = UNKNOWN_VALUE;

	if (!place->is_in_memory) {
		if (!place->piece_size || place->piece_size == pointer.size)
			value = value_loaded(graph->types->reader, &pointer);
	} else if (type_has_members(type_without_aliases(place->type)) && !place->is_indirect &&
		   !place->piece_size) {
		value = value_in_type(place->type, 0);
	}
	return (struct declaration){ value_plus(value, (int64_t) - (uint64_t)place->offset),
				     place->name, place->rank,
				     .is_weak = place->is_in_memory || place->offset };
}

/* Returns the step after the piece's last change of a register. */
static uint32_t settles_at(const struct flow_graph *graph, const struct graph_piece *piece,
			   uint8_t reg)
{
	uint32_t step = piece->end;

	while (step > piece->first &&
	       !(step_writes(graph, &graph->steps.items[step - 1]) & REGISTER_BIT(reg)))
		step--;
	return step;
}

static void paint_register(struct declaration_finder *finder, const struct graph_piece *piece,
			   uint8_t reg, struct step_range *painted)
{
	const struct flow_graph *graph = finder->graph;
	uint32_t settled = NO_STEP;

	vec_for_each(place, &finder->declarations->places.list) {
		if (place->dwarf_register + 1 != reg)
			continue;

		struct declaration declaration = declaration_of(graph, place);
		struct step_range range = steps_of(graph, piece, place);

		if (place->is_loose) {
			settled = settled == NO_STEP ? settles_at(graph, piece, reg) : settled;
			range.first = MAX(range.first, settled);
		}
		if (declaration.value.base != BASE_TYPE || range.first >= range.end ||
		    !spend(finder, range.end - range.first))
			continue;
		for (uint32_t step = range.first; step < range.end; step++)
			declaration_merge(&finder->by_step.items[step], &declaration);
		*painted = (struct step_range){ MIN(painted->first, range.first),
						MAX(painted->end, range.end) };
	}
}

static struct error *declare_register(struct declaration_finder *finder, uint8_t reg)
{
	const struct flow_graph *graph = finder->graph;
	struct step_range painted = { NO_STEP, 0 };
	struct value last = { 0 };

	vec_for_each(piece, &graph->pieces)
		paint_register(finder, piece, reg, &painted);
	for (uint32_t i = painted.first; i < painted.end; i++) {
		const struct graph_step *step = &graph->steps.items[i];
		struct declaration *declaration = &finder->by_step.items[i];
		struct value value = declaration->is_tied ? UNKNOWN_VALUE : declaration->value;

		if (value.base == BASE_TYPE &&
		    (!values_are_equal(value, last) || step->begins_block ||
		     step_writes(graph, step - 1) & REGISTER_BIT(reg)))
			TRY(vec_push(&finder->declarations->registers,
				     (struct register_declaration){ i, value, reg,
								    declaration->is_weak }));
		last = value;
		*declaration = (struct declaration){ 0 };
	}
	return NULL;
}

static struct error *declare_in_memory(struct declaration_finder *finder,
				       const struct variable_place *place)
{
	const struct flow_graph *graph = finder->graph;

	vec_for_each(piece, &graph->pieces) {
		struct step_range range = steps_of(graph, piece, place);

		if (range.first >= range.end)
			continue;
		for (uint32_t block = graph->steps.items[range.first].block;
		     block <= graph->steps.items[range.end - 1].block && spend(finder, 16); block++)
			TRY(vec_push(&finder->declarations->in_memory,
				     (struct block_place){ block, place }));
	}
	return NULL;
}

static struct error *find(struct declaration_finder *finder)
{
	struct declarations *declarations = finder->declarations;
	const struct flow_graph *graph = finder->graph;

	TRY(vec_resize(&finder->by_step, graph->steps.count));
	for (uint8_t reg = DWARF_REGISTER(0); reg <= (uint8_t)LAST_GENERAL_REGISTER; reg++)
		if (reg != graph->convention->stack_pointer)
			TRY(declare_register(finder, reg));
	vec_for_each(place, &declarations->places.list)
		if (place->is_in_memory)
			TRY(declare_in_memory(finder, place));
	if (!finder->work_left)
		declarations->registers.count = declarations->in_memory.count = 0;
	TRY(sort_by_key(declarations->registers.items, declarations->registers.count,
			sizeof(struct register_declaration)));
	return sort_by_key(declarations->in_memory.items, declarations->in_memory.count,
			   sizeof(struct block_place));
}

struct error *declarations_find(struct declarations *declarations, const struct flow_graph *graph)
{
	struct declaration_finder finder = { declarations, graph,
					     .work_left = 32 * LIMIT_VARIABLE_PLACES };

	if (graph->types)
		graph->types->variables(graph->types,
					&(graph->entry ?: graph->pieces.items)->symbol,
					&declarations->places);

	struct error *error = declarations->places.list.count ? find(&finder) : NULL;

	vec_free(&finder.by_step);
	return error;
}

void declarations_free(struct declarations *declarations)
{
	vec_free(&declarations->places.list);
	vec_free(&declarations->registers);
	vec_free(&declarations->in_memory);
}
