/*
 * Text pokes are replayed on the function's original bytes. After each poke, the instructions that
 * it touched are decoded anew, and they get the samples that were taken before the next poke.
 */
#include "profile/code/versions.h"

#include "base/limits.h"
#include "base/sort.h"

/* One instruction at one position, which pokes may put in and take out many times. */
struct instruction_variant {
	struct annotated_instruction row;
	size_t position;
	uint64_t came;	 /* when it was last put in */
	bool is_listed;	 /* it was in place at some time in the period */
	bool is_passing; /* it was in place for only a part of the period */
};

struct version_replay {
	const struct version_request *request;
	struct annotation *annotation;
	uint64_t time;
	size_t decodes_left;

	/* These arrays are indexed by position in the function. */
	struct instruction_variant **standing; /* the instruction that starts there now, or NULL */
	uint8_t *first_bytes;
	bool *was_start; /* whether an instruction started there in `first_bytes` */

	struct table variants;
	VEC(struct instruction_variant *) listed;
	VEC(struct sampled_place) places; /* by code time */
	size_t places_done;
	struct arena arena;
};

static void replay_free(struct version_replay *replay)
{
	table_free(&replay->variants);
	vec_free(&replay->listed);
	vec_free(&replay->places);
	arena_free(&replay->arena);
}

static struct error *find_variant(struct version_replay *replay, size_t position,
				  const struct instruction *instruction,
				  struct instruction_variant **found)
{
	uint64_t hash = hash_add(hash_bytes(instruction->bytes, instruction->size), position);
	const struct version_request *request = replay->request;

	table_for_each_match(*found, &replay->variants, hash) {
		const struct instruction *known = &(*found)->row.instruction;

		if ((*found)->position == position && known->size == instruction->size &&
		    !memcmp(known->bytes, instruction->bytes, known->size))
			return NULL;
	}
	*found = TRY_ALLOC(arena_new(&replay->arena, struct instruction_variant));
	(*found)->position = position;
	TRY(annotation_make_row(replay->annotation, request->finder, request->code, instruction,
				&(*found)->row));
	return table_add(&replay->variants, hash, *found);
}

/*
 * Takes out the instruction that starts at `position`, which was in place until just before `end`.
 */
static struct error *retire(struct version_replay *replay, size_t position, uint64_t end)
{
	struct time_span period = replay->request->period;
	struct instruction_variant *variant = TAKE(replay->standing[position]);

	if (!variant || end <= MAX(variant->came, period.start))
		return NULL;
	variant->is_passing |= variant->came > period.start || end <= period.end;
	if (variant->is_listed)
		return NULL;
	variant->is_listed = true;
	variant->row.since = variant->came > period.start ? variant->came : 0;
	return vec_push(&replay->listed, variant);
}

/* The instruction that starts at the position, or the nearest before it. */
static struct instruction_variant *standing_at(const struct version_replay *replay, size_t position)
{
	while (position && !replay->standing[position])
		position--;
	return replay->standing[position];
}

static bool is_breakpoint(const struct function_code *code, const struct instruction *instruction)
{
	const uint8_t int3 = 0xcc;

	return instruction->size == 1 && instruction->bytes[0] == int3 &&
	       arch_is_x86(code->read.arch);
}

/* A probe's int3 or jump leaves the rest of an instruction behind it, which is no code. */
static size_t next_position(const struct version_replay *replay,
			    const struct instruction_variant *variant)
{
	const struct function_code *code = replay->request->code;
	const struct instruction *instruction = &variant->row.instruction;
	size_t end = variant->position + instruction->size, next = end;

	if (replay->time == BEFORE_ALL_POKES ||
	    (instruction->flow != FLOW_JUMP && !is_breakpoint(code, instruction)))
		return end;
	for (; next < code->read.size && !replay->was_start[next]; next++)
		if (code->bytes[next] != replay->first_bytes[next])
			return end;
	return next;
}

/*
 * Decodes from `start` to `end`, and on until it meets the start of an instruction that is in
 * place.
 */
static struct error *decode_from(struct version_replay *replay, size_t start, size_t end)
{
	const struct function_code *code = replay->request->code;
	size_t size = code->read.size;
	struct instruction instruction;
	struct instruction_variant *variant;

	for (size_t at = start, next; at < size && (at < end || !replay->standing[at]); at = next) {
		struct bytes rest = { code->bytes + at, code->readable - at };

		if (!replay->decodes_left--)
			return error_new(ERROR_LIMIT,
					 "its versions have more than %zu instructions",
					 LIMIT_INSTRUCTIONS);
		(at == start ? disassemble : disassemble_next)(replay->request->disassembler, rest,
							       code->address + at, &instruction);
		TRY(find_variant(replay, at, &instruction, &variant));
		next = next_position(replay, variant);
		for (size_t covered = at + 1; covered < MIN(next, size); covered++)
			TRY(retire(replay, covered, replay->time));
		if (replay->standing[at] == variant)
			continue;
		TRY(retire(replay, at, replay->time));
		replay->standing[at] = variant;
		variant->came = replay->time;
	}
	return NULL;
}

static struct error *count_samples_before(struct version_replay *replay, uint64_t time)
{
	for (; replay->places_done < replay->places.count; replay->places_done++) {
		const struct sampled_place *place = &replay->places.items[replay->places_done];

		if (place->code_time >= time && time != UINT64_MAX)
			break;
		if (place->position < replay->request->code->read.size)
			TRY(annotation_add_samples(replay->annotation,
						   &standing_at(replay, place->position)->row,
						   place));
	}
	return NULL;
}

static struct error *begin(struct version_replay *replay)
{
	struct function_code *code = replay->request->code;
	const struct sampled_function *sampled = replay->request->sampled;
	struct arena *arena = &replay->arena;
	size_t size = code->read.size;

	for (size_t i = 0; i < sampled->places.count; i++)
		TRY(vec_push(&replay->places, sampled->places.items[i]));
	TRY(sort_by_key(replay->places.items, replay->places.count, sizeof(struct sampled_place)));
	TRY(function_code_update(code, 0, size, replay->time));
	replay->standing =
		TRY_ALLOC(arena_array(arena, size, sizeof(struct instruction_variant *)));
	replay->first_bytes = TRY_ALLOC(arena_copy(arena, code->bytes, size));
	replay->was_start = TRY_ALLOC(arena_array(arena, size, sizeof(bool)));
	TRY(decode_from(replay, 0, size));
	for (size_t i = 0; i < size; i++)
		replay->was_start[i] = replay->standing[i];
	return NULL;
}

/* The changes from `first` to `end` have one time. Together they may make one instruction. */
static struct error *apply(struct version_replay *replay, const struct code_change *first,
			   const struct code_change *end)
{
	TRY(count_samples_before(replay, first->time));
	replay->time = first->time;
	for (const struct code_change *change = first; change < end; change++)
		TRY(function_code_update(replay->request->code, change->position, change->size,
					 change->time));
	for (const struct code_change *change = first; change < end; change++)
		TRY(decode_from(replay, standing_at(replay, change->position)->position,
				change->position + change->size));
	return NULL;
}

static int by_position_and_age(const void *left, const void *right)
{
	const struct instruction_variant *a = *(struct instruction_variant *const *)left;
	const struct instruction_variant *b = *(struct instruction_variant *const *)right;

	return COMPARE(a->position, b->position) ?: COMPARE(a->row.since, b->row.since);
}

/* Of instructions that share bytes, those that came together are one version. */
static struct error *number_versions(struct instruction_variant **group, size_t count)
{
	AUTO(vec_free) VEC(uint64_t) times = { 0 };
	size_t distinct = 0;

	for (size_t i = 0; i < count; i++)
		TRY(vec_push(&times, group[i]->row.since));
	TRY(sort_by_key(times.items, count, sizeof(uint64_t)));
	vec_for_each(time, &times)
		if (!distinct || *time != times.items[distinct - 1])
			times.items[distinct++] = *time;
	for (size_t i = 0; i < count; i++)
		if (group[i]->is_passing)
			group[i]->row.version = (uint32_t)count_keys_up_to(
				times.items, distinct, sizeof(uint64_t), group[i]->row.since);
	return NULL;
}

static struct error *finish(struct version_replay *replay)
{
	TRY(count_samples_before(replay, UINT64_MAX));
	for (size_t i = 0; i < replay->request->code->read.size; i++)
		TRY(retire(replay, i, UINT64_MAX));
	vec_sort(&replay->listed, by_position_and_age);

	struct instruction_variant **listed = replay->listed.items;

	for (size_t first = 0, next = 0, count = replay->listed.count; first < count;
	     first = next) {
		size_t end = listed[first]->position + 1;

		for (; next < count && listed[next]->position < end; next++)
			end = MAX(end, listed[next]->position + listed[next]->row.instruction.size);
		if (next - first > 1 || listed[first]->is_passing)
			TRY(number_versions(&listed[first], next - first));
	}
	vec_for_each(variant, &replay->listed)
		TRY(vec_push(&replay->annotation->instructions, (*variant)->row));
	return NULL;
}

struct error *list_versions(struct annotation *annotation, const struct version_request *request)
{
	const struct code_change *change = request->changes->list.items;
	const struct code_change *end = change + request->changes->list.count;
	AUTO(replay_free)
	struct version_replay replay = {
		.request = request,
		.annotation = annotation,
		.time = BEFORE_ALL_POKES,
		.decodes_left =
			LIMIT_INSTRUCTIONS + INSTRUCTION_MAX_SIZE * request->changes->list.count,
	};

	TRY(begin(&replay));
	while (change < end && change->time <= request->period.end) {
		const struct code_change *first = change;

		while (change < end && change->time == first->time)
			change++;
		if (first->time > BEFORE_ALL_POKES)
			TRY(apply(&replay, first, change));
	}
	return finish(&replay);
}
