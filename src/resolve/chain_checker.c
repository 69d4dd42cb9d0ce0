#include "resolve/chain_checker.h"

#include "resolve/frame_pointer.h"

enum {
	CACHED_PROGRAMS = 64,
	MAPS_BEFORE_PROGRAM = 64, /* the most that are passed over in the search for it */
};

/* Linux maps code between these addresses, unless a process goes out of its way. */
#define LOWEST_CODE 0x1000
#define HIGHEST_CODE (1ULL << 48)

/* The executable of the address spaces that have one code id. */
struct running_program {
	uint64_t code_id;
	struct object *object; /* NULL if it was not found */
	bool is_static, lacks_frame_pointers;
};

struct object_habit {
	uint8_t use; /* enum frame_pointer_use */
	bool is_runtime_library, is_known;
	bool is_library_without; /* any other library that was built without frame pointers */
};

struct chain_checker {
	struct running_program programs[CACHED_PROGRAMS];
	VEC(struct object_habit) habits; /* by object index */
};

/* The state of checking one chain. */
struct chain_check {
	struct chain_checker *checker;
	const struct address_space *space;
	const struct user_chain *chain;
	size_t real_count;
	bool has_junk;
};

struct error *chain_checker_create(struct chain_checker **checker)
{
	*checker = TRY_ALLOC(calloc(1, sizeof(**checker)));
	return NULL;
}

void chain_checker_destroy(struct chain_checker *checker)
{
	if (checker)
		vec_free(&checker->habits);
	free(checker);
}

static ALWAYS_INLINE struct error *find_habit(struct chain_checker *checker, struct object *object,
					      struct object_habit *habit)
{
	if (unlikely(object->index >= checker->habits.count))
		TRY(vec_resize(&checker->habits, object->index + 1));

	struct object_habit *cached = &checker->habits.items[object->index];

	if (unlikely(!cached->is_known)) {
		enum frame_pointer_use use;

		TRY(usual_frame_pointer_use(object, &use));
		*cached = (struct object_habit){ (uint8_t)use, is_runtime_library(object), true };
		cached->is_library_without = use == FRAME_POINTER_CLOBBERED &&
					     !cached->is_runtime_library &&
					     is_named_like_library(object);
	}
	*habit = *cached;
	return NULL;
}

static ALWAYS_INLINE struct error *site_of(struct chain_checker *checker,
					   const struct stack_entry *entry, struct chain_site *site)
{
	struct object_habit habit;

	*site = (struct chain_site){ 0 };
	if (!entry->set->object)
		return NULL;
	TRY(find_habit(checker, entry->set->object, &habit));
	/* Sampled addresses are many, and in such a library each would lead to the same verdict. */
	if (entry->set->role == ADDRESS_EXACT && habit.is_library_without) {
		site->use = FRAME_POINTER_CLOBBERED;
		return NULL;
	}
	return chain_site_find(entry->set, entry->place, site);
}

static ALWAYS_INLINE struct error *find_site(const struct chain_check *check, size_t index,
					     struct chain_site *site)
{
	return site_of(check->checker, &check->chain->entries[index], site);
}

struct error *chain_checker_is_hopeless(struct chain_checker *checker,
					const struct stack_entry *callee, bool *answer)
{
	struct chain_site site;

	TRY(site_of(checker, callee, &site));
	*answer = site.use == FRAME_POINTER_CLOBBERED;
	return NULL;
}

static struct error *find_habit_at(const struct chain_check *check, size_t index,
				   struct object_habit *habit)
{
	return find_habit(check->checker, check->chain->entries[index].set->object, habit);
}

/* The program is the lowest file with code that is not named like a library. */
static struct error *describe_program(const struct chain_check *check,
				      struct running_program *program)
{
	size_t passed = 0;
	bool has_others = false;

	maps_for_each(map, check->space->maps) {
		struct object *object = map->object;
		struct object_habit habit;

		if (passed++ == MAPS_BEFORE_PROGRAM || (program->object && has_others))
			return NULL;
		if (!map->is_code || object->identity.kind != OBJECT_FILE ||
		    object == program->object)
			continue;
		if (program->object || is_named_like_library(object)) {
			has_others = true;
			continue;
		}
		TRY(find_habit(check->checker, object, &habit));
		program->object = object;
		program->lacks_frame_pointers = habit.use == FRAME_POINTER_CLOBBERED ||
						habit.use == FRAME_POINTER_UNTOUCHED;
	}
	program->is_static = !has_others;
	return NULL;
}

static struct error *find_program(const struct chain_check *check,
				  const struct running_program **program)
{
	uint64_t code_id = check->space->code_id;
	struct running_program *cached = &check->checker->programs[code_id % CACHED_PROGRAMS];

	if (unlikely(cached->code_id != code_id)) {
		struct running_program found = { code_id };

		TRY(describe_program(check, &found));
		*cached = found;
	}
	*program = cached;
	return NULL;
}

/* Start code has no name in a stripped C library, which a static program has within it. */
static struct error *is_start_code(const struct chain_check *check, size_t index,
				   struct chain_site site, bool *answer)
{
	const struct running_program *program;

	*answer = site.start == START_CERTAIN || (site.start == START_IF_ALONE && !check->has_junk);
	if (site.start != START_POSSIBLE)
		return NULL;

	const struct object *object = check->chain->entries[index].set->object;

	TRY(find_program(check, &program));
	*answer = is_runtime_library(object) || (program->is_static && program->object == object &&
						 site.use != FRAME_POINTER_UNKNOWN);
	return NULL;
}

static size_t skip_unmapped(const struct user_chain *chain, size_t index)
{
	for (; index < chain->count; index++) {
		const struct stack_entry *entry = &chain->entries[index];

		if (entry->set->object || entry->set->mode != MODE_USER ||
		    entry->address.value < LOWEST_CODE || entry->address.value >= HIGHEST_CODE)
			break;
	}
	return index;
}

static size_t skip_code(const struct chain_check *check, size_t index)
{
	for (; index < check->chain->count; index++) {
		const struct stack_entry *entry = &check->chain->entries[index];

		if (!entry->set->object || entry->set->mode != MODE_USER ||
		    !maps_find(check->space->maps, entry->address)->is_code)
			break;
	}
	return index;
}

/*
 * An address in no map may be code whose map was lost or never reported, such as the trampoline of
 * a uretprobe. It is taken for that if it comes from a frame record that surely is one, or if the
 * chain goes on to start code. Sets `real_count` past such addresses and the code after them.
 */
static struct error *cross_unmapped_code(struct chain_check *check, struct chain_site callee,
					 bool *has_crossed)
{
	size_t resumed = skip_unmapped(check->chain, check->real_count);
	struct object_habit habit = { 0 };
	struct chain_site site;

	*has_crossed = false;
	if (resumed == check->real_count)
		return NULL;
	if (callee.use == FRAME_POINTER_KEPT)
		TRY(find_habit_at(check, check->real_count - 1, &habit));

	size_t end = skip_code(check, resumed);

	*has_crossed = habit.use == FRAME_POINTER_KEPT;
	if (!*has_crossed && end > resumed) {
		TRY(find_site(check, end - 1, &site));
		if (!site.follows_no_call && site.use != FRAME_POINTER_UNKNOWN)
			TRY(is_start_code(check, end - 1, site, has_crossed));
	}
	if (*has_crossed) {
		check->real_count = end;
		check->has_junk = end < check->chain->count;
	}
	return NULL;
}

/*
 * A leaf that leaves the frame pointer alone was handed a bad one, by a caller that the chain does
 * not show. The suspects are the leaf's own dso and then the program, if they were built so.
 */
static struct error *suspect_a_caller(const struct chain_check *check, struct object **culprit)
{
	const struct running_program *program;
	struct object_habit habit;

	TRY(find_habit_at(check, 0, &habit));
	*culprit = check->chain->entries[0].set->object;
	if (habit.use == FRAME_POINTER_CLOBBERED && !habit.is_runtime_library)
		return NULL;
	TRY(find_program(check, &program));
	*culprit = program->lacks_frame_pointers ? program->object : NULL;
	return NULL;
}

/*
 * Finds the innermost frame after which the frame pointer means nothing: start code, or a function
 * that clobbers it. The next address may lie in code and yet be no caller, as a pointer to a
 * function does; the junk then begins there.
 */
static struct error *find_first_doubt(struct chain_check *check, bool *is_start,
				      struct object **clobberer)
{
	struct chain_site site;
	size_t next = 0;

	for (; next < check->real_count && !*is_start && !*clobberer; next++) {
		TRY(find_site(check, next, &site));
		if (next)
			TRY(is_start_code(check, next, site, is_start));
		if (site.use == FRAME_POINTER_CLOBBERED)
			*clobberer = check->chain->entries[next].set->object;
	}
	if (next == check->real_count)
		return NULL;
	TRY(find_site(check, next, &site));
	if (site.follows_no_call) {
		check->real_count = next;
		check->has_junk = true;
	}
	return NULL;
}

/* Code that starts a fiber plants a return address, which a true frame record then leads to. */
static struct error *ends_at_fiber_root(const struct chain_check *check, bool *answer)
{
	struct object_habit habit = { 0 };
	size_t callee = check->real_count - 2;

	if (check->chain->entries[callee].set->object)
		TRY(find_habit_at(check, callee, &habit));
	*answer = habit.use == FRAME_POINTER_KEPT;
	return NULL;
}

/* Judges a chain whose last real frame, `last`, is not start code. */
static struct error *judge_early_end(struct chain_check *check, struct chain_site last,
				     enum cpu_mode sample_mode, struct chain_verdict *verdict)
{
	struct object *clobberer = NULL;
	bool is_whole = false;

	if (check->real_count > 1) {
		TRY(find_first_doubt(check, &is_whole, &clobberer));
		TRY(find_site(check, check->real_count - 1, &last));
	}
	if (!is_whole && check->real_count > 1 && last.follows_no_call)
		TRY(ends_at_fiber_root(check, &is_whole));
	if (is_whole)
		return NULL;

	struct object *object = check->chain->entries[check->real_count - 1].set->object;
	bool is_leaf = check->real_count == 1;

	verdict->culprit = clobberer ?: object;
	switch ((enum frame_pointer_use)last.use) {
	case FRAME_POINTER_UNKNOWN:
		verdict->is_broken = object && (check->has_junk || object->jit);
		break;
	case FRAME_POINTER_KEPT: /* its record was unreadable or the last, or it is junk itself */
		verdict->is_broken = check->has_junk && clobberer;
		break;
	case FRAME_POINTER_UNTOUCHED:
		if (is_leaf)
			TRY(suspect_a_caller(check, &verdict->culprit));
		/* A thread that is exiting has no user stack left for the kernel to walk. */
		verdict->is_broken =
			check->has_junk || (is_leaf ? verdict->culprit || sample_mode == MODE_USER
						    : !last.follows_no_call);
		break;
	case FRAME_POINTER_CLOBBERED:
		verdict->is_broken = check->has_junk || !last.follows_no_call;
		break;
	}
	return NULL;
}

struct error *chain_checker_run(struct chain_checker *checker,
				const struct resolved_sample *resolved,
				const struct user_chain *chain, struct chain_verdict *verdict)
{
	struct chain_check check = {
		.checker = checker,
		.space = &resolved->context->spaces[MODE_USER],
		.chain = chain,
		.real_count = MIN(chain->first_stray, chain->count),
		.has_junk = chain->first_stray != SIZE_MAX,
	};
	struct chain_site last;
	bool is_whole, has_crossed;

	*verdict = (struct chain_verdict){ 0 };
	do {
		TRY(find_site(&check, check.real_count - 1, &last));
		TRY(is_start_code(&check, check.real_count - 1, last, &is_whole));
		has_crossed = false;
		if (check.has_junk && !is_whole && last.use != FRAME_POINTER_CLOBBERED)
			TRY(cross_unmapped_code(&check, last, &has_crossed));
	} while (has_crossed);
	if (!is_whole && (check.has_junk || !chain->hit_depth_limit))
		TRY(judge_early_end(&check, last, resolved->mode, verdict));
	verdict->real_count = check.real_count;
	return NULL;
}
