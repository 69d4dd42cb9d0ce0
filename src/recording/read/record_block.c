#include "recording/read/record_block.h"

#define RESIDENT_SIZE (12 * MIB)

/*
 * Pages of a mapped file are given back some way behind a window, since other threads still read
 * the latest records. A second pass, much further behind, catches what stragglers faulted in again.
 */
static void give_back_pages_behind(const struct record_block *block)
{
	uint64_t near = MAX(RESIDENT_SIZE / (1 + block->input->siblings), WINDOW_SIZE);
	const uint64_t lags[] = { near, 8 * near };
	struct file_section window = block->window;

	for (size_t i = 0; i < ARRAY_SIZE(lags) && window.offset >= lags[i]; i++)
		byte_source_give_back_pages(
			block->input,
			(struct file_section){ window.offset - lags[i], window.size });
}

struct record_block *record_block_new_window(const struct byte_source *input,
					     struct file_section window)
{
	struct record_block *block = malloc(sizeof(*block));

	if (!block)
		return NULL;
	*block = (struct record_block){ .references = 1, .input = input, .window = window };
	/* Without FINISHED_ROUND records, no window is released until the whole file is scanned. */
	give_back_pages_behind(block);
	return block;
}

struct record_block *record_block_new_buffer(size_t capacity, size_t *buffered)
{
	struct record_block *block = malloc(sizeof(*block) + capacity);

	if (!block)
		return NULL;
	*block = (struct record_block){ .references = 1,
					.buffered = buffered,
					.capacity = capacity };
	*buffered += capacity;
	return block;
}

void record_block_release(struct record_block *block)
{
	if (!block || --block->references)
		return;
	if (block->input)
		give_back_pages_behind(block);
	else
		*block->buffered -= block->capacity;
	free(block);
}
