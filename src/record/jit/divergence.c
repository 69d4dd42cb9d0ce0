#include "record/jit/divergence.h"

#include <unistd.h>

#include "object/user/process_memory.h"

enum {
	CHUNK_WORDS = 4 * KIB /* the ranges of one chunk fit in one record */
};

struct compared_chunk {
	uint64_t of_child[CHUNK_WORDS], of_parent[CHUNK_WORDS];
	struct diverged_range ranges[CHUNK_WORDS / 2];
};

static void put_chunk(const struct divergence_search *search, struct compared_chunk *chunk,
		      uint64_t address, size_t words)
{
	struct jit_record record = { JIT_DIVERGED, .pid = search->child, .by = search->time };
	size_t count = 0;

	for (size_t i = 0; i < words; i++, address += sizeof(uint64_t)) {
		if (chunk->of_child[i] == chunk->of_parent[i])
			continue;
		if (!count || chunk->ranges[count - 1].end != address)
			chunk->ranges[count++].start = address;
		chunk->ranges[count - 1].end = address + sizeof(uint64_t);
	}
	record.data = (struct bytes){ (uint8_t *)chunk->ranges, count * sizeof(*chunk->ranges) };
	if (count)
		jit_record_put(search->out, &record);
}

struct error *divergence_put(struct divergence_search *search, struct mapping mapping)
{
	AUTO_FREE struct compared_chunk *chunk = TRY_ALLOC(malloc(sizeof(*chunk)));
	int child = process_memory_fd(search->child), parent = process_memory_fd(search->parent);
	uint64_t size = child >= 0 && parent >= 0 ? MIN(mapping.size, search->bytes_left) : 0;

	search->bytes_left -= size;
	for (uint64_t done = 0; done < size; done += sizeof(chunk->of_child)) {
		uint64_t address = mapping.start.value + done;
		size_t words = (size_t)MIN((size - done) / sizeof(uint64_t), (uint64_t)CHUNK_WORDS);

		words = process_memory_read_words(parent, address, chunk->of_parent, words);
		put_chunk(search, chunk, address,
			  process_memory_read_words(child, address, chunk->of_child, words));
	}
	if (child >= 0)
		close(child);
	if (parent >= 0)
		close(parent);
	return NULL;
}
