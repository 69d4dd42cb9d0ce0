#include "dataflow/state.h"

#include "dataflow/locate.h"

enum {
	WORD_SIZE = 8,
	LARGEST_INDEX_BIAS = 4096,
	STACK_CANARY_OFFSET = 0x28, /* from %fs, or in the kernel from %gs */
};

void state_reset(const struct flow_context *context, struct machine_state *state,
		 struct value stack)
{
	for (size_t i = 0; i < ARRAY_SIZE(state->registers); i++)
		state->registers[i] = UNKNOWN_VALUE;
	state->registers[context->graph.convention->stack_pointer] = stack;
	state->slot_count = 0;
}

static struct value register_value(const struct flow_context *context,
				   const struct machine_state *state, uint8_t reg)
{
	struct type_source *types = context->graph.types;
	const struct data_type *task;

	switch (reg) {
	case REGISTER_ZERO:
		return (struct value){ BASE_NUMBER };
	case REGISTER_ANY:
	case REGISTER_THREAD:
		return UNKNOWN_VALUE;
	case REGISTER_IMAGE:
		return (struct value){ BASE_IMAGE };
	case REGISTER_PER_CPU:
		return (struct value){ BASE_PER_CPU };
	case REGISTER_CURRENT:
		task = types && context->graph.image->is_kernel
			       ? types->struct_named(types, "task_struct")
			       : NULL;
		return task ? value_in_type(task, 0) : UNKNOWN_VALUE;
	default:
		return state->registers[reg];
	}
}

static struct value evaluate(const struct flow_context *context, const struct machine_state *state,
			     const struct register_sum *sum)
{
	struct value base = register_value(context, state, sum->base);
	struct value index = register_value(context, state, sum->index);
	struct value factor = register_value(context, state, sum->factor);

	if (!sum->index)
		return value_plus(base, sum->constant);
	if (sum->factor && value_is_exactly(factor, BASE_NUMBER))
		index = value_multiply(index, factor.offset);
	else if (sum->factor)
		index = value_is_exactly(index, BASE_NUMBER) ? value_multiply(factor, index.offset)
							     : UNKNOWN_VALUE;
	return value_plus(value_add(base, index, sum->scale), sum->constant);
}

/* Returns what holds of `known` once a variable is known to have that value. */
static struct value declare(struct flow_context *context, const struct machine_state *state,
			    const struct graph_step *step, struct value known,
			    struct value declared)
{
	if (declared.base != BASE_TYPE || known.base == BASE_CONFLICT)
		return known;
	if (known.base == BASE_TYPE)
		return value_declare(known, declared);

	/* An exact address tells more, since the variables beside it can be reached from it. */
	struct value typed = locate(context, state, step, known).value;

	return typed.base == BASE_TYPE && !known.stride && value_covers(typed, declared) ? known
	       : typed.base == BASE_TYPE ? value_declare(typed, declared)
					 : declared;
}

/* What has a type by one name has it by every other. */
static void declare_copies(struct machine_state *state, struct value bare, struct value declared)
{
	if (!value_is_bare(bare) || declared.base != BASE_TYPE)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(state->registers); i++)
		if (values_are_equal(state->registers[i], bare))
			state->registers[i] = declared;
	for (size_t i = 0; i < state->slot_count; i++)
		if (values_are_equal(state->slots[i].value, bare))
			state->slots[i].value = declared;
}

void state_declare(struct flow_context *context, struct machine_state *state,
		   const struct graph_step *step, const struct register_declaration *declaration)
{
	struct value *known = &state->registers[declaration->reg];

	declare_copies(state, *known, declaration->value);
	if (known->base != BASE_STACK || !declaration->is_weak)
		*known = declare(context, state, step, *known, declaration->value);
}

static const struct stack_slot *slot_at(const struct machine_state *state, uint64_t frame,
					int64_t offset)
{
	for (size_t i = 0; i < state->slot_count; i++)
		if (state->slots[i].offset == offset && state->slots[i].frame == frame)
			return &state->slots[i];
	return NULL;
}

static void forget_slots(struct machine_state *state, struct value start, uint64_t size)
{
	size_t kept = 0;

	for (size_t i = 0; i < state->slot_count; i++) {
		const struct stack_slot *slot = &state->slots[i];
		uint64_t last = (uint64_t)slot->offset - (uint64_t)start.offset + WORD_SIZE - 1;

		if (slot->frame != start.frame || last >= size + WORD_SIZE - 1)
			state->slots[kept++] = *slot;
	}
	state->slot_count = kept;
}

/* A constant is not worth keeping, and may change through a pointer to it. */
static bool is_worth_keeping(struct value value)
{
	return value.base != BASE_NUMBER || value_is_bare(value);
}

static struct value load(struct flow_context *context, const struct machine_state *state,
			 const struct graph_step *step, struct value address)
{
	struct located found = locate(context, state, step, address);
	const struct stack_slot *slot = value_is_exactly(address, BASE_STACK)
						? slot_at(state, address.frame, address.offset)
						: NULL;
	struct type_access access;

	if (found.contents.base == BASE_NUMBER && found.value.base == BASE_TYPE &&
	    value_access(found.value, WORD_SIZE, 0, &access))
		found.contents = value_loaded(context->graph.types->reader, &access);
	return slot ? declare(context, state, step, slot->value, found.contents) : found.contents;
}

/* Storing a value in a pointer shows that it has the pointer's type. */
static void store(struct flow_context *context, struct machine_state *state,
		  const struct graph_step *step, struct value address, uint8_t reg)
{
	const struct value *value = &state->registers[reg];

	if (value_is_bare(*value) && !step->effect.is_stack_operation)
		declare_copies(state, *value, load(context, state, step, address));
	if (!value_is_exactly(address, BASE_STACK) || !is_worth_keeping(*value))
		return;
	if (state->slot_count == MOST_STACK_SLOTS)
		memmove(state->slots, state->slots + 1,
			--state->slot_count * sizeof(*state->slots));
	state->slots[state->slot_count++] =
		(struct stack_slot){ address.frame, address.offset, *value };
}

static void describe(struct flow_context *context, const struct machine_state *state,
		     const struct graph_step *step, struct value address,
		     struct memory_access *access)
{
	const struct effect *effect = &step->effect;
	struct located found = locate(context, state, step, address);

	/* A variable is in a stack slot only after the store that spills it. */
	if (found.value.base != BASE_TYPE && address.base == BASE_STACK && effect->writes &&
	    step->falls_through && !step[1].begins_block)
		found = locate(context, state, step + 1, address);
	if (effect->segment && !effect->address.base && !effect->address.index &&
	    effect->address.constant == STACK_CANARY_OFFSET) {
		access->kind = ACCESS_CANARY;
	} else if (!effect->is_stack_operation && found.value.base == BASE_TYPE &&
		   value_access(found.value, effect->access_size, effect->bits, &access->touched)) {
		access->kind = ACCESS_TYPED;
		access->variable = found.variable;
	} else if (effect->is_stack_operation || value_is_exactly(address, BASE_STACK)) {
		access->kind = ACCESS_STACK;
	}
}

static void run_call(struct flow_context *context, struct machine_state *state,
		     const struct graph_step *step, struct value address)
{
	const struct calling_convention *convention = context->graph.convention;
	const struct effect *effect = &step->effect;
	const struct data_type *callee = step->callee;
	struct value result = UNKNOWN_VALUE;

	if (!effect->has_target) {
		struct value target = effect->through ? state->registers[effect->through]
						      : load(context, state, step, address);

		callee = target.base == BASE_TYPE ? target.type : NULL;
	}
	if (callee && callee->kind == TYPE_FUNCTION) {
		struct type_reader *reader = context->graph.types->reader;
		struct type_access whole = { type_load(reader, callee->inner), .size = WORD_SIZE };

		/* C++ returns even a small class through memory, if it has a destructor. */
		if (type_without_aliases(whole.type)->kind == TYPE_POINTER)
			result = value_loaded(reader, &whole);
	}
	/* The callee may write to whatever it is given the address of. */
	for (size_t i = 0; i < ARRAY_SIZE(convention->arguments) && convention->arguments[i]; i++) {
		struct value given = state->registers[convention->arguments[i]];

		if (given.base != BASE_STACK)
			continue;

		struct value variable = locate(context, state, step, given).value;

		forget_slots(state, given,
			     variable.base == BASE_TYPE
				     ? variable.type->size - (uint64_t)variable.offset
				     : WORD_SIZE);
	}
	for (uint64_t left = convention->call_clobbers; left; left &= left - 1)
		state->registers[__builtin_ctzll(left)] = UNKNOWN_VALUE;
	state->registers[convention->result] = result;
}

/* Two addresses meet as the variables that they lie in. */
static struct value meet(struct flow_context *context, const struct machine_state *state,
			 const struct graph_step *step, struct value a, struct value b)
{
	if (values_are_equal(a, b))
		return a;

	struct value met = value_meet(a, b);

	if (met.base != BASE_NUMBER || (a.base == BASE_NUMBER && a.offset == b.offset))
		return met;
	a = locate(context, state, step, a).value;
	b = a.base == BASE_TYPE ? locate(context, state, step, b).value : a;
	return b.base == BASE_TYPE ? value_meet(a, b) : met;
}

static struct value result_of(struct flow_context *context, const struct machine_state *state,
			      const struct graph_step *step, struct value address)
{
	const struct effect *effect = &step->effect;
	struct value result = evaluate(context, state, &effect->result);

	if (effect->adds_memory)
		result = value_add(
			result,
			effect->is_narrow ? UNKNOWN_VALUE : load(context, state, step, address), 1);
	if (effect->is_choice)
		result = meet(context, state, step, result,
			      register_value(context, state, effect->alternative));
	/* In array[i - 1] the displacement says which array is meant, and the 1 would hide that. */
	if (result.base == BASE_NUMBER && result.stride == 1 && result.offset < 0 &&
	    result.offset >= -LARGEST_INDEX_BIAS)
		result = UNKNOWN_VALUE;
	return effect->is_narrow && (result.base != BASE_NUMBER || value_is_bare(result))
		       ? UNKNOWN_VALUE
		       : result;
}

/* A stack pointer that was aligned, or moved by alloca(), is the base of a new frame. */
static void settle_stack(const struct flow_context *context, struct machine_state *state,
			 const struct graph_step *step, struct value before)
{
	struct value *stack = &state->registers[context->graph.convention->stack_pointer];

	if (!value_is_exactly(*stack, BASE_STACK))
		*stack = new_frame(step, true);
	else if (stack->frame == before.frame && stack->offset > before.offset)
		forget_slots(state, before, (uint64_t)stack->offset - (uint64_t)before.offset);
}

/* Gives an origin to each unknown number that the instruction may copy or multiply. */
static void name_unknowns(struct machine_state *state, const struct graph_step *step)
{
	const struct effect *effect = &step->effect;
	uint8_t used[] = { effect->result.base, effect->result.index,
			   effect->writes ? effect->moved[0] : REGISTER_ZERO,
			   effect->writes ? effect->moved[1] : REGISTER_ZERO };

	for (size_t i = 0; i < ARRAY_SIZE(used); i++) {
		if (!used[i] || used[i] > LAST_GENERAL_REGISTER)
			continue;

		struct value *value = &state->registers[used[i]];

		if (value->base == BASE_NUMBER && value->stride && !value->origin)
			value->origin = step->address * ARRAY_SIZE(used) + i + 1;
	}
}

void state_run(struct flow_context *context, struct machine_state *state,
	       const struct graph_step *step, struct memory_access *access)
{
	const struct effect *effect = &step->effect;
	struct value stack = state->registers[context->graph.convention->stack_pointer];
	struct value address = { 0 }, loaded[ARRAY_SIZE(effect->moved)] = { 0 }, result = { 0 };

	name_unknowns(state, step);
	if (effect->access_size) {
		address = value_add(register_value(context, state, effect->segment),
				    evaluate(context, state, &effect->address), 1);
		if (access)
			describe(context, state, step, address, access);
	}
	if (effect->flow == FLOW_CALL) {
		run_call(context, state, step, address);
		return;
	}
	if (effect->destination)
		result = result_of(context, state, step, address);
	if (effect->writes && value_is_exactly(address, BASE_STACK))
		forget_slots(state, address, effect->access_size);
	for (size_t i = 0; i < ARRAY_SIZE(loaded); i++) {
		uint8_t reg = effect->moved[i];
		struct value word = value_plus(address, WORD_SIZE * (int64_t)i);

		if (reg && !effect->writes)
			loaded[i] = load(context, state, step, word);
		else if (reg)
			store(context, state, step, word, reg);
	}

	for (uint64_t left = effect->clobbers; left; left &= left - 1)
		state->registers[__builtin_ctzll(left)] = UNKNOWN_VALUE;
	state->registers[effect->destination] = result;
	for (size_t i = 0; i < ARRAY_SIZE(loaded) && !effect->writes; i++)
		state->registers[effect->moved[i]] = loaded[i];
	state->registers[REGISTER_ZERO] = UNKNOWN_VALUE;
	settle_stack(context, state, step, stack);
	if (step == context->graph.prologue_end)
		context->body_stack = state->registers[context->graph.convention->stack_pointer];
}

bool state_meet(struct flow_context *context, struct machine_state *state,
		const struct machine_state *other, const struct graph_step *step)
{
	uint8_t stack_pointer = context->graph.convention->stack_pointer;
	size_t kept = 0;
	bool has_changed = false;

	for (uint8_t reg = 0; reg <= (uint8_t)LAST_GENERAL_REGISTER; reg++) {
		struct value own = state->registers[reg];

		if (values_are_equal(own, other->registers[reg]))
			continue;
		state->registers[reg] = reg == stack_pointer ? new_frame(step, false)
							     : meet(context, other, step, own,
								    other->registers[reg]);
		has_changed |= !values_are_equal(own, state->registers[reg]);
	}
	for (size_t i = 0; i < state->slot_count; i++) {
		struct stack_slot own = state->slots[i];
		const struct stack_slot *same = slot_at(other, own.frame, own.offset);
		struct value met =
			same ? meet(context, other, step, own.value, same->value) : UNKNOWN_VALUE;

		has_changed |= !values_are_equal(own.value, met);
		if (is_worth_keeping(met))
			state->slots[kept++] = (struct stack_slot){ own.frame, own.offset, met };
	}
	state->slot_count = kept;
	return has_changed;
}
