#include "resolve/unwind/unwind.h"
#include "object/jit/jit_rules.h"

#include "base/hash.h"
#include "base/limits.h"
#include "disasm/encoding.h"
#include "resolve/unwind/failed_step.h"
#include "resolve/unwind/frame_record.h"
#include "resolve/unwind/planted.h"
#include "resolve/unwind/step.h"

#define CACHED_PAIRS 8192
#define FETCH_DISTANCE (2 * KIB)
#define SCANNED_WORDS 32

static const struct unwind_rule root_rule = { .is_outermost = true };

/* What is known about the code at one address. Maps of data have no bearing on it. */
struct unwind_site {
	uint64_t code_id;
	struct runtime_addr pointer;	/* the instruction pointer, as unwinding found it */
	const struct unwind_rule *rule; /* NULL: follow the frame pointer */
	uint8_t end_without_rule;	/* enum stack_end */
	uint8_t planted;		/* enum planted_return */
	bool is_return_address;
	bool is_code, is_vdso, is_jit;
	bool has_changing_rule;	 /* of JIT code: it depends on the time, and is not cached here */
	bool lacks_frame_record; /* arm64: x30 is its return address, and x29 its caller's record */
};

/* The last two sites that had one hash. They are fetched from memory together. */
struct unwind_site_pair {
	_Alignas(CACHE_LINE) struct unwind_site newer;
	struct unwind_site older;
};

struct unwinder {
	enum arch arch;
	/* The cache is this thread's own, so a hit takes no lock. NULL until a stack is unwound. */
	struct unwind_site_pair *cache;
	struct runtime_addr addresses[LIMIT_STACK_DEPTH];
};

/* The state of unwinding one stack. */
struct unwind_walk {
	struct unwinder *unwinder;
	const struct thread_context *context;
	uint64_t time;
	struct unwind_state state;
	struct unwind_site site; /* of the current frame */
	bool followed_frame_pointer;
	size_t fetched; /* bytes of the copied stack */
};

struct error *unwinder_create(enum arch arch, struct unwinder **unwinder)
{
	*unwinder = TRY_ALLOC(calloc(1, sizeof(**unwinder)));
	(*unwinder)->arch = arch == ARCH_UNKNOWN ? arch_of_this_machine() : arch;
	return NULL;
}

void unwinder_destroy(struct unwinder *unwinder)
{
	if (unwinder)
		free(unwinder->cache);
	free(unwinder);
}

static struct error *create_cache(struct unwinder *unwinder)
{
	size_t size = CACHED_PAIRS * sizeof(struct unwind_site_pair);

	unwinder->cache = memset(TRY_ALLOC(aligned_alloc(CACHE_LINE, size)), 0, size);
	return NULL;
}

static struct error *is_signal_return(const struct unwind_abi *abi,
				      const struct mapped_address *location, bool *result)
{
	struct bytes expected = abi->signal_return_code;
	uint8_t code[16];
	struct code_request request = {
		.place = { location->offset },
		.time = UINT64_MAX,
		.source = CODE_BEST,
		.buffer = code,
		.size = expected.size,
	};
	struct code_read read;

	*result = false;
	if (!expected.size || !location->object || !location->is_code)
		return NULL;
	TRY(object_read_code(location->object, &request, &read));
	*result = read.size == expected.size && !memcmp(code, expected.data, read.size);
	return NULL;
}

static struct error *describe_site(const struct unwind_walk *walk, struct unwind_site *site)
{
	const struct unwind_abi *abi = walk->state.abi;
	/* A call may be the last instruction of its function. */
	struct runtime_addr inside = RUNTIME_ADDR(site->pointer.value - site->is_return_address);
	struct mapped_address location;
	enum planted_return planted = PLANTED_NO;
	bool is_signal;

	TRY(thread_context_locate(walk->context, MODE_USER, inside, &location));

	struct object *object = location.object;

	site->is_code = object && location.is_code;
	site->end_without_rule = STACK_NO_FILE;
	if (site->is_code) {
		TRY(object_unwind_rule_at(object, (struct place){ location.offset }, &site->rule));
		site->is_vdso = object->identity.kind == OBJECT_VDSO;
		site->is_jit = object->identity.kind == OBJECT_JIT;
		if (site->is_jit)
			TRY(jit_object_may_have_rules(object, &site->has_changing_rule));
		if (!site->rule && (site->is_jit || object_has_source_for(object, ~0U)))
			site->end_without_rule = STACK_NO_UNWIND_DATA;
		if (abi->arch == ARCH_ARM64 && !site->is_return_address)
			TRY(frame_record_is_missing(&location, site->rule,
						    &site->lacks_frame_record));
		if (site->is_return_address)
			TRY(planted_return_after(abi, &location, site->rule, &planted));
	}
	site->planted = (uint8_t)planted;
	if (planted != PLANTED_NO) /* the rule is that of whatever code comes before */
		site->rule = NULL;

	/* arm64's CFI for signal frames, where there is any, skips the interrupted function. */
	if (site->rule && abi->arch != ARCH_ARM64)
		return NULL;
	TRY(thread_context_locate(walk->context, MODE_USER, site->pointer, &location));
	TRY(is_signal_return(abi, &location, &is_signal));
	if (is_signal) {
		site->rule = abi->signal_return_rule;
		site->is_code = true;
		site->planted = PLANTED_NO;
	}
	return NULL;
}

static struct error *find_jit_rule(struct unwind_walk *walk)
{
	struct object *jit = walk->context->spaces[MODE_USER].jit;
	struct unwind_site *site = &walk->site;
	struct place place = { FILE_OFFSET(site->pointer.value - site->is_return_address) };

	TRY(object_version(jit, place.offset, walk->time, &place.version));
	return object_unwind_rule_at(jit, place, &site->rule);
}

static ALWAYS_INLINE struct error *move_to(struct unwind_walk *walk, uint64_t pointer,
					   bool is_return_address)
{
	uint64_t code_id = walk->context->spaces[MODE_USER].code_id;
	uint64_t hash = hash_add(code_id << 48, pointer);
	struct unwind_site_pair *pair = &walk->unwinder->cache[hash % CACHED_PAIRS];
	const struct unwind_site *site =
		pair->newer.pointer.value == pointer ? &pair->newer : &pair->older;

	if (unlikely(site->pointer.value != pointer || site->code_id != code_id ||
		     site->is_return_address != is_return_address)) {
		struct unwind_site found = {
			.code_id = code_id,
			.pointer = { pointer },
			.is_return_address = is_return_address,
		};

		TRY(describe_site(walk, &found));
		*pair = (struct unwind_site_pair){ .newer = found, .older = pair->newer };
		site = &pair->newer;
	}
	walk->site = *site;
	if (unlikely(site->is_vdso) && !site->rule && walk->state.abi->infer_vdso_rule)
		walk->site.rule = walk->state.abi->infer_vdso_rule(&walk->state, is_return_address);
	return unlikely(site->has_changing_rule) && !site->rule ? find_jit_rule(walk) : NULL;
}

/*
 * Pointer authentication signs a return address in the bits that user addresses leave unused.
 * Recordings do not say how many those are, so try each size that Linux offers. If none leads to
 * code, the usual one stands.
 */
static struct error *move_to_signed(struct unwind_walk *walk, uint64_t pointer)
{
	static const uint8_t address_bits[] = { 48, 52, 47, 42, 39, 36, 48 };

	for (size_t i = 0; i < ARRAY_SIZE(address_bits); i++) {
		TRY(move_to(walk, pointer & ((1ULL << address_bits[i]) - 1), true));
		if (walk->site.is_code)
			break;
	}
	return NULL;
}

static ALWAYS_INLINE struct error *move_to_caller(struct unwind_walk *walk, uint64_t pointer)
{
	return walk->state.abi->arch == ARCH_ARM64 ? move_to_signed(walk, pointer)
						   : move_to(walk, pointer, true);
}

/* Finds the site of the first word, a little way up from `address`, that may be a return address.
 */
static struct error *scan_for_return_address(const struct unwind_walk *walk, uint64_t address,
					     struct unwind_site *site)
{
	const uint64_t unsigned_bits = (1ULL << 48) - 1;
	struct unwind_walk scan = *walk;
	struct mapped_address location;
	uint64_t word;

	*site = (struct unwind_site){ 0 };
	for (unsigned i = 0; i < SCANNED_WORDS && !site->is_code; i++) {
		if (!unwind_read(&scan.state, address + i * scan.state.abi->word_size, &word))
			break;
		TRY(thread_context_locate(walk->context, MODE_USER,
					  RUNTIME_ADDR(word & unsigned_bits), &location));
		if (!location.object || !location.is_code)
			continue;
		TRY(move_to_caller(&scan, word));
		if (scan.site.planted == PLANTED_NO)
			*site = scan.site;
	}
	return NULL;
}

/* The stack copy is not in the CPU's cache, and without a prefetch each step would wait for it. */
static void fetch_stack_ahead(struct unwind_walk *walk)
{
	const struct unwind_state *state = &walk->state;
	uint64_t wanted = state->lowest_frame - state->stack_address + FETCH_DISTANCE;
	size_t fetched = walk->fetched;

	for (; fetched < MIN(wanted, state->stack.size); fetched += CACHE_LINE)
		prefetch(state->stack.data + fetched);
	walk->fetched = fetched;
}

/*
 * A null or planted return address is the root of a stack, unless `rule` is wrong and read some
 * other word. Assembly code that pushes without saying so leaves its rule frameless or its CFA
 * misaligned, and then its real return address lies a little further up.
 */
static NEVER_INLINE struct error *judge_root(struct unwind_walk *walk,
					     const struct unwind_rule *rule, enum stack_end *end)
{
	const struct unwind_abi *abi = walk->state.abi;
	uint64_t cfa = walk->state.lowest_frame;
	bool is_null = !walk->state.registers.values[abi->instruction_pointer];
	bool is_misaligned = !is_null && abi->arch == ARCH_X86_64 && cfa % 16;
	struct unwind_site real = { 0 };

	if (arch_is_x86(abi->arch) && walk->site.planted != PLANTED_BY_MAKECONTEXT &&
	    (is_misaligned || unwind_rule_is_frameless(abi, rule)))
		TRY(scan_for_return_address(walk, cfa, &real));
	if (real.is_code || (!is_null && walk->site.planted == PLANTED_NO))
		*end = STACK_BAD_FRAME;
	else if (is_null)
		*end = STACK_COMPLETE;
	else
		walk->site.rule = &root_rule;
	return NULL;
}

/*
 * musl has neither rules nor frame pointers, and one of its functions calls main() or a thread's.
 * That function's caller is known if the next return address on the stack is the outermost one.
 */
static NEVER_INLINE struct error *step_to_root(struct unwind_walk *walk, uint64_t stack_pointer,
					       enum stack_end *end)
{
	TRY(scan_for_return_address(walk, stack_pointer, &walk->site));
	if (walk->site.rule && walk->site.rule->is_outermost)
		*end = STACK_RECORDED;
	return NULL;
}

static ALWAYS_INLINE struct error *step_without_rule(struct unwind_walk *walk, enum stack_end *end)
{
	struct unwind_state *state = &walk->state;
	const struct unwind_site callee = walk->site;
	uint64_t stack_pointer = 0;

	register_get(&state->registers, state->abi->stack_pointer, &stack_pointer);
	if (unwind_step_by_frame_pointer(state)) {
		TRY(move_to_caller(walk, state->registers.values[state->abi->instruction_pointer]));
		if (!walk->site.is_code) /* a guess that nothing confirms */
			*end = callee.end_without_rule;
		else if (walk->site.planted == PLANTED_BY_MAKECONTEXT)
			walk->site.rule = &root_rule;
	} else {
		/* JIT compilers that expect to be profiled keep their frame pointers. */
		*end = explain_failed_frame_pointer(state,
						    callee.is_jit || walk->followed_frame_pointer,
						    callee.end_without_rule);
	}
	walk->followed_frame_pointer = true;
	if (*end == STACK_NO_UNWIND_DATA && callee.is_return_address && !callee.is_jit)
		return step_to_root(walk, stack_pointer, end);
	return NULL;
}

/* Moves to the caller, or sets `end`. */
static ALWAYS_INLINE struct error *step(struct unwind_walk *walk, enum stack_end *end)
{
	struct unwind_state *state = &walk->state;
	const struct unwind_rule *rule = walk->site.rule;

	state->missed_stack = state->missed_vector_length = false;
	if (!rule)
		return step_without_rule(walk, end);
	if (rule->is_outermost) {
		*end = STACK_COMPLETE;
		return NULL;
	}
	if (!unwind_step_by_rule(state, rule, walk->site.is_return_address))
		return explain_failed_rule(walk->context, state, rule, walk->followed_frame_pointer,
					   end);
	walk->followed_frame_pointer = false;

	uint64_t pointer = state->registers.values[state->abi->instruction_pointer];

	if (unlikely(rule->is_signal_frame))
		return move_to(walk, pointer, false);
	TRY(move_to_caller(walk, pointer));
	if (unlikely(!walk->site.pointer.value || walk->site.planted != PLANTED_NO))
		return judge_root(walk, rule, end);
	return NULL;
}

/* A JIT's rule stands only if it leads to code. Otherwise the frame pointer is tried. */
static NEVER_INLINE struct error *step_by_jit_rule(struct unwind_walk *walk, enum stack_end *end)
{
	const struct unwind_walk before = *walk;

	TRY(step(walk, end));
	if (*end == STACK_RECORDED ? walk->site.is_code
				   : *end == STACK_COPY_RAN_OUT || *end == STACK_OUT_OF_REACH ||
					     before.site.rule->is_outermost)
		return NULL;
	*walk = before;
	*end = STACK_RECORDED;
	walk->site.rule = NULL;
	return step(walk, end);
}

static bool load_state(const struct sample *sample, struct unwind_state *state)
{
	const struct unwind_abi *abi = state->abi;
	uint64_t value;

	for (unsigned number = 0; number <= abi->instruction_pointer; number++)
		if (sample_register(&sample->user_registers,
				    abi->perf_registers ? abi->perf_registers[number] : number,
				    &value))
			register_set(&state->registers, number, unwind_word(state, value));
	if (abi->arch == ARCH_ARM64 &&
	    sample_register(&sample->user_registers, ARM64_VECTOR_GRANULES, &value))
		register_set(&state->registers, ARM64_VECTOR_GRANULES, value);
	state->stack = sample->user_stack;
	state->stack_capacity = sample->user_stack_capacity;
	return register_get(&state->registers, abi->stack_pointer, &state->stack_address) &&
	       register_get(&state->registers, abi->instruction_pointer, &value);
}

/* A signal's trampoline and a fiber's root are returned to, but made no call. */
static struct runtime_addr shown_address(const struct unwind_site *site)
{
	bool follows_call = site->is_return_address && site->planted == PLANTED_NO &&
			    !(site->rule && site->rule->is_signal_frame);

	return RUNTIME_ADDR(site->pointer.value - follows_call);
}

/* Without registers that we understand, the sample's own address is all there is. */
static struct error *take_sampled_address(struct unwinder *unwinder,
					  const struct thread_context *context,
					  const struct sample *sample, struct unwound_stack *stack)
{
	struct mapped_address location;

	TRY(thread_context_locate(context, MODE_USER, sample->ip, &location));
	unwinder->addresses[0] = sample->ip;
	stack->count = location.object ? 1 : 0;
	stack->end = STACK_NO_UNWIND_DATA;
	stack->lacked_rule = true;
	return NULL;
}

static void recall(struct unwinder *unwinder, const struct unwound_chain *chain, size_t max_depth,
		   struct unwound_stack *stack)
{
	stack->count = MIN(chain->length, max_depth);
	memcpy(unwinder->addresses, chain->addresses, stack->count * sizeof(*stack->addresses));
	if (stack->count < chain->length)
		stack->end = STACK_MAX_DEPTH;
	else if (chain->end < STACK_END_COUNT)
		stack->end = chain->end;
}

struct error *unwinder_run(struct unwinder *unwinder, const struct thread_context *context,
			   const struct sample *sample, size_t max_depth,
			   struct unwound_stack *stack)
{
	struct unwind_walk walk = { unwinder, context, sample->time };

	*stack = (struct unwound_stack){
		.addresses = unwinder->addresses,
		.count = 0,
		.end = STACK_RECORDED,
	};
	max_depth = MIN(max_depth, (size_t)LIMIT_STACK_DEPTH);
	if (sample->unwound.length)
		recall(unwinder, &sample->unwound, max_depth, stack);
	/* A kernel thread has no registers, and an unwound sample has them no longer. */
	if (sample->user_registers.abi == PERF_SAMPLE_REGS_ABI_NONE)
		return NULL;
	walk.state.abi = unwind_abi_for(unwinder->arch, &sample->user_registers);
	if (!walk.state.abi || !load_state(sample, &walk.state))
		return take_sampled_address(unwinder, context, sample, stack);

	if (unlikely(!unwinder->cache))
		TRY(create_cache(unwinder));
	walk.state.lowest_frame = walk.state.stack_address;
	fetch_stack_ahead(&walk);
	TRY(move_to(&walk, walk.state.registers.values[walk.state.abi->instruction_pointer],
		    false));
	while (stack->end == STACK_RECORDED) {
		if (stack->count == max_depth) {
			stack->end = STACK_MAX_DEPTH;
			break;
		}
		unwinder->addresses[stack->count++] = shown_address(&walk.site);
		stack->lacked_rule |= !walk.site.rule;
		fetch_stack_ahead(&walk);
		if (unlikely(walk.site.is_jit) && walk.site.rule)
			TRY(step_by_jit_rule(&walk, &stack->end));
		else
			TRY(step(&walk, &stack->end));
	}
	return NULL;
}

struct error *unwinder_skipped_caller(struct unwinder *unwinder,
				      const struct thread_context *context,
				      const struct sample *sample, struct runtime_addr pointer,
				      struct runtime_addr *caller)
{
	struct unwind_walk walk = { unwinder, context, sample->time };
	uint64_t link;

	*caller = RUNTIME_ADDR(0);
	walk.state.abi = unwind_abi_for(unwinder->arch, &sample->user_registers);
	if (!walk.state.abi || walk.state.abi->arch != ARCH_ARM64 ||
	    !sample_register(&sample->user_registers, ARM64_LINK_REGISTER, &link))
		return NULL;
	if (unlikely(!unwinder->cache))
		TRY(create_cache(unwinder));
	TRY(move_to(&walk, pointer.value, false));
	if (!walk.site.lacks_frame_record)
		return NULL;
	TRY(move_to_signed(&walk, link));
	if (walk.site.is_code)
		*caller = walk.site.pointer;
	return NULL;
}
