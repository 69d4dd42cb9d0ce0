#include "object/text_pokes.h"

/* Turning ftrace on pokes every function, so pokes are filed by the block that they fall in. */
enum {
	BLOCK_SIZE = 64
};

struct poke {
	struct poke *later;
	uint64_t time;
	uint8_t start, size;
	uint8_t code[];
};

struct block {
	struct poke *first, *last;
};

static size_t part_in_block(uint64_t address, size_t size)
{
	return MIN(size, (size_t)(BLOCK_SIZE - address % BLOCK_SIZE));
}

static struct error *add_to_block(struct text_pokes *pokes, uint64_t time, uint64_t address,
				  struct bytes code)
{
	struct block *block = table_get(&pokes->by_block, address / BLOCK_SIZE);
	struct poke *poke = TRY_ALLOC(arena_alloc(&pokes->arena, sizeof(*poke) + code.size));

	if (!block) {
		block = TRY_ALLOC(arena_new(&pokes->arena, struct block));
		TRY(table_add(&pokes->by_block, address / BLOCK_SIZE, block));
	}
	poke->time = time;
	poke->start = address % BLOCK_SIZE;
	poke->size = (uint8_t)code.size;
	memcpy(poke->code, code.data, code.size);
	*(block->last ? &block->last->later : &block->first) = poke;
	block->last = poke;
	return NULL;
}

struct error *text_pokes_add(struct text_pokes *pokes, uint64_t time, struct runtime_addr address,
			     struct bytes code)
{
	for (size_t done = 0, part; done < code.size; done += part) {
		part = part_in_block(address.value + done, code.size - done);
		TRY(add_to_block(pokes, time, address.value + done,
				 (struct bytes){ code.data + done, part }));
	}
	return NULL;
}

/* Returns a bit for each byte that it wrote. */
static uint64_t apply_block(const struct block *block, uint64_t time, size_t start, uint8_t *code,
			    size_t size)
{
	uint64_t written = 0;

	for (const struct poke *poke = block->first; poke && poke->time <= time;
	     poke = poke->later) {
		size_t end = MIN(start + size, (size_t)poke->start + poke->size);

		for (size_t at = MAX(start, poke->start); at < end; at++) {
			code[at - start] = poke->code[at - poke->start];
			written |= 1ULL << (at - start);
		}
	}
	return written;
}

size_t text_pokes_apply(const struct text_pokes *pokes, uint64_t time, struct runtime_addr address,
			uint8_t *code, size_t size)
{
	size_t supplied = 0;

	for (size_t done = 0, part; pokes->by_block.count && done < size; done += part) {
		uint64_t at = address.value + done, written = 0;
		const struct block *block = table_get(&pokes->by_block, at / BLOCK_SIZE);

		part = part_in_block(at, size - done);
		if (block)
			written = apply_block(block, time, at % BLOCK_SIZE, code + done, part);
		if (supplied == done)
			supplied += ~written ? (size_t)__builtin_ctzll(~written) : BLOCK_SIZE;
	}
	return supplied;
}

void text_pokes_free(struct text_pokes *pokes)
{
	table_free(&pokes->by_block);
	arena_free(&pokes->arena);
}
