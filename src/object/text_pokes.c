#include "object/text_pokes.h"

#include "base/sort.h"
#include "object/catalog.h"

enum {
	/* Turning ftrace on pokes every function, so pokes are filed by the block they fall in. */
	POKE_BLOCK_SIZE = 64,
	MOST_BLOCKS_SEARCHED = 1024,
};

/* The known bytes of a block. Each mask in this file has a bit for each byte of a block. */
struct partial_code {
	uint64_t known;
	uint8_t code[POKE_BLOCK_SIZE];
};

/* The contents of a block from `time` until its next state. */
struct poke_state {
	uint64_t time;
	uint64_t changed; /* the bytes that changed at `time` */
	uint64_t poked;	  /* the other known bytes were only stored */
	struct partial_code current;
	struct partial_code *original; /* the pokes' old bytes in this load, or NULL */
};

struct poke_block {
	struct poke_state *states; /* the first holds from the beginning */
	size_t count;
	struct poke_block *next_poked;
	bool is_listed;
};

struct poked_object {
	struct table blocks;
	struct poke_block *poked_blocks; /* since it was last loaded */
};

/* The part of an address range that lies in one block. */
struct poke_part {
	uint64_t number;
	size_t start, size; /* in the block */
	size_t position;    /* in the range */
};

static struct poke_part part_at(struct runtime_addr start, size_t size, size_t position)
{
	uint64_t at = start.value + position;
	size_t into = at % POKE_BLOCK_SIZE;

	return (struct poke_part){ at / POKE_BLOCK_SIZE, into,
				   MIN(size - position, POKE_BLOCK_SIZE - into), position };
}

#define for_each_part(part, start, total)                                 \
	for (struct poke_part part = part_at(start, total, 0); part.size; \
	     part = part_at(start, total, part.position + part.size))

static uint64_t mask_of(struct poke_part part)
{
	return UINT64_MAX >> (POKE_BLOCK_SIZE - part.size) << part.start;
}

/* Keys an object by its identity, since pokes that were read ahead come from another catalog. */
static uint64_t key_of(const struct object *object)
{
	bool is_core = !object || object->identity.kind == OBJECT_KERNEL;

	return is_core ? 0 : identity_hash(&object->identity, HOST_PID);
}

static struct poked_object *owner_of(const struct object *object)
{
	return table_get(&object->system->pokes.owners, key_of(object));
}

static struct runtime_addr address_in(const struct object *object, struct file_offset offset)
{
	return offset_to_runtime(&object->identity.mapping, offset);
}

/* Recording pokes */

static struct error *get_owner(struct text_pokes *pokes, uint64_t key, struct poked_object **owner)
{
	if ((*owner = table_get(&pokes->owners, key)))
		return NULL;
	*owner = TRY_ALLOC(arena_new(&pokes->arena, struct poked_object));
	return table_add(&pokes->owners, key, *owner);
}

static struct error *get_block(struct arena *arena, struct poked_object *owner, uint64_t number,
			       struct poke_block **block)
{
	if ((*block = table_get(&owner->blocks, number)))
		return NULL;
	*block = TRY_ALLOC(arena_new(arena, struct poke_block));
	(*block)->states = TRY_ALLOC(arena_new(arena, struct poke_state));
	(*block)->count = 1;
	return table_add(&owner->blocks, number, *block);
}

static struct poke_state *last_state(const struct poke_block *block)
{
	return &block->states[block->count - 1];
}

/* Appends a state, which begins as a copy of the last. */
static struct error *add_state(struct arena *arena, struct poke_block *block, uint64_t time,
			       uint64_t changed)
{
	size_t count = block->count;

	if (!(count & (count - 1)))
		block->states =
			memcpy(TRY_ALLOC(arena_array(arena, 2 * count, sizeof(struct poke_state))),
			       block->states, count * sizeof(struct poke_state));

	struct poke_state *added = &block->states[block->count++];

	*added = added[-1];
	added->time = MAX(time, added->time);
	added->changed = changed;
	return NULL;
}

static struct error *keep_old(struct arena *arena, struct poke_block *block, struct poke_part part,
			      const uint8_t *code)
{
	struct poke_state *state = last_state(block);

	if (!state->original)
		state->original = TRY_ALLOC(arena_new(arena, struct partial_code));

	struct partial_code *original = state->original;

	for (size_t i = 0; i < part.size; i++)
		if (!((original->known | state->poked) >> (part.start + i) & 1))
			original->code[part.start + i] = code[i];
	original->known |= mask_of(part) & ~state->poked;
	return NULL;
}

static void put_code(struct poke_state *state, struct poke_part part, const uint8_t *code)
{
	memcpy(state->current.code + part.start, code, part.size);
	state->current.known |= mask_of(part);
}

/* Code that is stored where nothing was known is no change, and holds from the beginning. */
static struct error *store(struct arena *arena, struct poke_block *block, uint64_t time,
			   struct poke_part part, const uint8_t *code)
{
	if (block->count > 1 || block->states->current.known & mask_of(part)) {
		TRY(add_state(arena, block, time, mask_of(part)));
		last_state(block)->poked &= ~mask_of(part);
		last_state(block)->original = NULL;
	}
	put_code(last_state(block), part, code);
	return NULL;
}

static struct error *change(struct arena *arena, struct poked_object *owner,
			    struct poke_block *block, uint64_t time, struct poke_part part,
			    const uint8_t *code)
{
	TRY(add_state(arena, block, time, mask_of(part)));
	last_state(block)->poked |= mask_of(part);
	put_code(last_state(block), part, code);
	if (!block->is_listed) {
		block->is_listed = true;
		block->next_poked = owner->poked_blocks;
		owner->poked_blocks = block;
	}
	return NULL;
}

struct error *text_pokes_record(struct system *system, const struct object *holder,
				const struct text_poke *poke)
{
	struct text_pokes *pokes = &system->pokes;
	struct arena *arena = &pokes->arena;
	struct poked_object *owner;
	struct poke_block *block;

	assert(owner_allows_caller(&system->catalog->owner));
	LOCK(&system->catalog->lock);
	if (pokes->were_read_ahead)
		return NULL;
	pokes->count++;
	TRY(get_owner(pokes, key_of(holder), &owner));
	for_each_part(part, poke->address, poke->old_code.size) {
		TRY(get_block(arena, owner, part.number, &block));
		TRY(keep_old(arena, block, part, poke->old_code.data + part.position));
	}
	for_each_part(part, poke->address, poke->new_code.size) {
		const uint8_t *code = poke->new_code.data + part.position;

		TRY(get_block(arena, owner, part.number, &block));
		TRY(poke->old_code.size ? change(arena, owner, block, poke->time, part, code)
					: store(arena, block, poke->time, part, code));
	}
	return NULL;
}

struct error *text_pokes_reload(const struct object *object, uint64_t time)
{
	struct text_pokes *pokes = &object->system->pokes;

	assert(owner_allows_caller(&object->system->catalog->owner));
	LOCK(&object->system->catalog->lock);
	struct poked_object *owner = pokes->were_read_ahead ? NULL : owner_of(object);

	for (struct poke_block *block; owner && (block = owner->poked_blocks);) {
		TRY(add_state(&pokes->arena, block, time, last_state(block)->poked));

		struct poke_state *fresh = last_state(block);

		fresh->current.known &= ~fresh->poked;
		fresh->poked = 0;
		if (fresh->original)
			fresh->original = TRY_ALLOC(arena_copy(&pokes->arena, fresh->original,
							       sizeof(*fresh->original)));
		block->is_listed = false;
		owner->poked_blocks = block->next_poked;
		pokes->count++;
	}
	return NULL;
}

void text_pokes_move(struct text_pokes *to, struct text_pokes *from)
{
	text_pokes_free(to);
	to->owners = from->owners;
	to->arena = from->arena;
	to->count += from->count;
	from->owners = (struct table){ 0 };
	from->arena = (struct arena){ 0 };
}

void text_pokes_free(struct text_pokes *pokes)
{
	struct poked_object *owner;

	table_for_each(owner, &pokes->owners)
		table_free(&owner->blocks);
	table_free(&pokes->owners);
	arena_free(&pokes->arena);
}

/* Applying pokes to code */

static const struct poke_state *state_at(const struct poke_block *block, uint64_t time)
{
	return &block->states[count_keys_up_to(block->states, block->count,
					       sizeof(struct poke_state), time) -
			      1];
}

static struct error *read_ahead(void *context)
{
	struct system *system = context;
	struct text_pokes *pokes = &system->pokes;
	AUTO(text_pokes_free) struct text_pokes all = { 0 };

	TRY(pokes->read_ahead(system->catalog->recording, &all));

	LOCK(&system->catalog->lock);
	text_pokes_move(pokes, &all);
	pokes->were_read_ahead = true;
	pokes->are_complete = true;
	return NULL;
}

/*
 * Patches one block's part, and returns the mask of the bytes written. A byte comes from an earlier
 * poke if there is one, else from a later poke's old bytes, else from stored code.
 */
static uint64_t patch_part(const struct poke_state *state, bool undoes, bool uses_stores,
			   struct poke_part part, const struct code_request *request)
{
	const struct partial_code *original = undoes ? state->original : NULL;
	uint64_t undone = original ? original->known & ~state->poked : 0;
	uint64_t known = uses_stores ? state->current.known : state->poked;
	uint64_t written = (known | undone) & mask_of(part);

	for (uint64_t left = written; left; left &= left - 1) {
		size_t at = (size_t)__builtin_ctzll(left), to = part.position + at - part.start;

		request->buffer[to] = (undone >> at & 1 ? original : &state->current)->code[at];
		if (request->relocated)
			request->relocated[to] = 0;
	}
	return written;
}

/* Patches the request's buffer. Returns how many bytes it wrote before the first gap. */
static size_t patch(const struct object *object, const struct code_request *request, size_t size,
		    bool uses_stores)
{
	struct runtime_addr start = address_in(object, request->place.offset);
	bool undoes = object->system->pokes.are_complete;
	size_t supplied = 0;

	LOCK(&object->system->catalog->lock);
	const struct poked_object *owner = owner_of(object);

	for_each_part(part, start, owner ? size : 0) {
		const struct poke_block *block = table_get(&owner->blocks, part.number);
		uint64_t written = block ? patch_part(state_at(block, request->time), undoes,
						      uses_stores, part, request)
					 : 0;
		uint64_t gaps = ~(written >> part.start);

		if (supplied == part.position)
			supplied += gaps ? (size_t)__builtin_ctzll(gaps) : POKE_BLOCK_SIZE;
	}
	return supplied;
}

struct error *text_pokes_patch(const struct object *object, const struct code_request *request,
			       struct code_read *result)
{
	struct system *system = object->system;
	struct text_pokes *pokes = &system->pokes;
	const struct mapping *mapping = &object->identity.mapping;
	struct runtime_addr address = address_in(object, request->place.offset);
	size_t size = result->size;

	if (request->source == CODE_FILE || request->source == CODE_LIVE)
		return NULL;
	if (!pokes->are_complete && pokes->read_ahead && request->time != UINT64_MAX)
		TRY(once_run(&pokes->read_ahead_once, read_ahead, system));
	if (!size && mapping_has_address(mapping, address))
		size = MIN(request->size, mapping->start.value + mapping->size - address.value);

	/* A module's stored code is a copy of kcore, which the user may not want. */
	bool wants_file = result->size && object->identity.kind == OBJECT_MODULE &&
			  system->catalog->options.no_kcore;
	size_t supplied = patch(object, request, size, !wants_file);

	if (supplied && supplied >= result->size)
		*result = (struct code_read){
			.size = supplied,
			.source = CODE_RECORDED,
			.path = "the recording",
			.arch = result->arch ?: system->arch,
		};
	return NULL;
}

struct time_span text_pokes_quiet_span(const struct object *object, const struct symbol *symbol,
				       uint64_t time)
{
	struct runtime_addr start = address_in(object, symbol->offset);
	struct time_span span = { 0, UINT64_MAX };

	LOCK(&object->system->catalog->lock);
	const struct poked_object *owner = owner_of(object);

	if (owner && symbol->size > MOST_BLOCKS_SEARCHED * POKE_BLOCK_SIZE)
		return (struct time_span){ time, time + 1 };
	for_each_part(part, start, owner ? (size_t)symbol->size : 0) {
		const struct poke_block *block = table_get(&owner->blocks, part.number);
		const struct poke_state *state = block ? state_at(block, time) : NULL;

		if (state)
			span.start = MAX(span.start, state->time);
		if (state && state != last_state(block))
			span.end = MIN(span.end, state[1].time);
	}
	return span;
}

static struct error *list_changes(const struct poke_block *block, struct poke_part part,
				  struct code_changes *changes)
{
	for (size_t i = 1; block && i < block->count; i++) {
		uint64_t changed = (block->states[i].changed & mask_of(part)) >> part.start;

		if (!changed)
			continue;

		size_t first = (size_t)__builtin_ctzll(changed);
		size_t end = POKE_BLOCK_SIZE - (size_t)__builtin_clzll(changed);

		TRY(vec_push(&changes->list,
			     (struct code_change){ block->states[i].time, part.position + first,
						   end - first }));
	}
	return NULL;
}

struct error *text_pokes_changes(const struct object *object, struct file_offset start, size_t size,
				 struct code_changes *changes)
{
	struct runtime_addr address = address_in(object, start);

	LOCK(&object->system->catalog->lock);
	const struct poked_object *owner = object_is_in_kernel(object) ? owner_of(object) : NULL;

	for_each_part(part, address, owner ? size : 0)
		TRY(list_changes(table_get(&owner->blocks, part.number), part, changes));
	return sort_by_key(changes->list.items, changes->list.count, sizeof(struct code_change));
}
