#include "dataflow/locate.h"

#include "base/sort.h"

static struct value in_object(const struct data_type *type, uint64_t offset)
{
	struct value value = value_in_type(type, (int64_t)offset);

	value.is_object = value.base == BASE_TYPE;
	return value;
}

/* Compilers give a distance from the stack pointer for a whole function, but mean its body. */
static struct value place_base(const struct flow_context *context,
			       const struct machine_state *state,
			       const struct variable_place *place)
{
	uint8_t reg = DWARF_REGISTER(place->dwarf_register);

	if (place->dwarf_register == PLACE_CFA)
		return (struct value){ BASE_STACK };
	if (reg == context->graph.convention->stack_pointer &&
	    !values_are_equal(state->registers[reg], context->body_stack))
		return UNKNOWN_VALUE;
	return state->registers[reg];
}

static struct located locate_on_stack(struct flow_context *context,
				      const struct machine_state *state,
				      const struct graph_step *step, struct value address)
{
	const struct block_place *each = context->declarations.in_memory.items;
	size_t count = count_keys_up_to(each, context->declarations.in_memory.count, sizeof(*each),
					step->block);
	struct located found = { .contents = UNKNOWN_VALUE };
	struct declaration best = { 0 };

	while (count-- && each[count].block == step->block && context->work_left) {
		const struct variable_place *place = each[count].place;
		struct value base = place_base(context, state, place);
		uint64_t offset =
			(uint64_t)address.offset - (uint64_t)value_plus(base, place->offset).offset;

		context->work_left--;
		if (step->address - place->start >= place->end - place->start ||
		    !value_is_exactly(base, BASE_STACK) || base.frame != address.frame)
			continue;
		if (place->is_indirect && !offset && !place->piece_size)
			found.contents = value_in_type(place->type, 0);
		if (place->is_indirect || offset >= (place->piece_size ?: place->type->size))
			continue;

		struct declaration declaration = { in_object(place->type,
							     offset + place->piece_offset),
						   place->name, place->rank };

		if (declaration.value.base == BASE_TYPE)
			declaration_merge(&best, &declaration);
	}
	found.value = best.is_tied ? UNKNOWN_VALUE : best.value;
	found.variable = best.name;
	return found;
}

static struct value got_contents(struct flow_context *context, const char *slot)
{
	struct type_source *types = context->graph.types;
	const char *name = arena_string(&context->arena, slot, strcspn(slot, "@"));
	struct global global = name ? types->global_named(types, name) : (struct global){ 0 };

	context->failed |= !name;
	return global.type ? in_object(global.type, 0) : UNKNOWN_VALUE;
}

/* A word that is in no symbol is the linker's, such as a GOT slot for a variable of this file. */
static struct value linked_contents(struct code_image *image, uint64_t address)
{
	uint8_t word[sizeof(uint64_t)];

	if (image->read(image, address, word, sizeof(word)) < sizeof(word))
		return UNKNOWN_VALUE;

	struct global_symbol target = image->symbol_at(image, load_u64(word, 0), false);

	return target.name && target.start == load_u64(word, 0)
		       ? (struct value){ BASE_IMAGE, .offset = (int64_t)target.start }
		       : UNKNOWN_VALUE;
}

static struct located find_global(struct flow_context *context, uint64_t address, bool is_per_cpu)
{
	struct code_image *image = context->graph.image;
	struct type_source *types = context->graph.types;
	struct global_symbol symbol = image->symbol_at(image, address, is_per_cpu);
	struct located found = { UNKNOWN_VALUE, .contents = UNKNOWN_VALUE };
	const char *name = symbol.name ?: "";

	if (ends_with(name, "@got")) {
		found.contents = got_contents(context, name);
		return found;
	}
	if (image->is_kernel && (streq(name, "this_cpu_off") || streq(name, "__per_cpu_offset")))
		found.contents = (struct value){ BASE_PER_CPU };

	struct global global = types->global_at(types, address, &symbol);

	/* An array that another unit defines may be declared without its length. */
	if (global.type && address - global.address < (global.type->size ?: symbol.size))
		found.value = in_object(global.type, address - global.address);
	else if (!symbol.name && !image->is_kernel)
		found.contents = linked_contents(image, address);
	return found;
}

static struct located locate_global(struct flow_context *context, uint64_t address, bool is_per_cpu)
{
	uint64_t key = is_per_cpu ? ~address : address;
	struct located *known = table_get(&context->globals, key);

	if (known)
		return *known;

	struct located found = find_global(context, address, is_per_cpu);

	known = arena_copy(&context->arena, &found, sizeof(found));
	context->failed |= !known || table_add(&context->globals, key, known);
	return found;
}

struct located locate(struct flow_context *context, const struct machine_state *state,
		      const struct graph_step *step, struct value address)
{
	const struct code_image *image = context->graph.image;
	struct located found = { address, .contents = UNKNOWN_VALUE };
	bool is_per_cpu = address.base == BASE_PER_CPU && image->is_kernel;

	if (!context->graph.types)
		return found;
	if (address.base == BASE_STACK)
		found = locate_on_stack(context, state, step, address);
	else if (address.base == BASE_IMAGE || is_per_cpu ||
		 (address.base == BASE_NUMBER && (uint64_t)address.offset >= image->lowest_address))
		found = locate_global(context, (uint64_t)address.offset, is_per_cpu);
	found.value.stride = found.value.base == BASE_TYPE ? address.stride : 1;
	return found;
}
