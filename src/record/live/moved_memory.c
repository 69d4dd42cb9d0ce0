#include "record/live/moved_memory.h"

#include <sys/mman.h>

#include "machine/jit_maps.h"
#include "object/user/moved_text.h"
#include "object/user/process_memory.h"
#include "record/live/map_identity.h"

#define CHUNK_SIZE (64 * KIB)

static struct error *holds_file(const struct process_memory *memory, const struct mapping *mapping,
				const struct file *file, bool *holds)
{
	AUTO_FREE uint8_t *chunk = TRY_ALLOC(malloc(CHUNK_SIZE));
	enum memory_match match = MEMORY_EQUALS;

	for (uint64_t done = 0; done < mapping->size && match == MEMORY_EQUALS;
	     done += CHUNK_SIZE) {
		TRY(file_read_at(file, mapping->offset.value + done, chunk, CHUNK_SIZE));
		match = process_memory_compare(memory, RUNTIME_ADDR(mapping->start.value + done),
					       (struct bytes){ chunk, CHUNK_SIZE });
	}
	*holds = match == MEMORY_EQUALS;
	return NULL;
}

/* Only the alignment of a program's segments leaves a gap between their maps. */
static bool is_close(const struct mapping *a, const struct mapping *b)
{
	return a->start.value <= b->start.value + b->size + HUGE_PAGE_SIZE &&
	       b->start.value <= a->start.value + a->size + HUGE_PAGE_SIZE;
}

static struct error *try_neighbour(struct mmap_record *mmap, struct event_clock clock,
				   uint64_t time, const struct process_memory *memory,
				   const struct proc_map *neighbour, struct text *path)
{
	AUTO(file_close) struct file file = { 0 };
	bool holds = false;

	path->size = 0;
	text_put(path, neighbour->path.data, neighbour->path.size);

	struct mmap_record restored = {
		.pid = mmap->pid,
		.tid = mmap->tid,
		.mapping = neighbour->mapping,
		.major = neighbour->major,
		.minor = neighbour->minor,
		.inode = neighbour->inode,
		.protection = mmap->protection,
		.flags = MAP_PRIVATE | MAP_ANONYMOUS,
		.path = text_string(path),
	};

	TRY(text_error(path));
	TRY(map_identify(&restored, clock, time, &file, path));
	restored.mapping =
		(struct mapping){ mmap->mapping.start,
				  runtime_to_offset(&restored.mapping, mmap->mapping.start),
				  mmap->mapping.size };
	if (file.path)
		TRY(error_tolerate(holds_file(memory, &restored.mapping, &file, &holds)));
	if (holds)
		*mmap = restored;
	return NULL;
}

struct error *map_restore_moved_file(struct mmap_record *mmap, struct event_clock clock,
				     uint64_t time, struct text *path)
{
	AUTO(process_memory_close) struct process_memory memory = { 0 };

	if (!mmap_is_of_jit_code(mmap) || !mapping_fits_huge_pages(&mmap->mapping) ||
	    memory_may_change(mmap->protection, time))
		return NULL;
	TRY(process_memory_open(mmap->pid, mmap->mapping.start, &memory));
	for (size_t i = 0; memory.bytes.path && i < ARRAY_SIZE(memory.neighbours); i++)
		if (mmap_is_of_jit_code(mmap) && memory.neighbours[i].inode &&
		    is_close(&memory.neighbours[i].mapping, &mmap->mapping))
			TRY(try_neighbour(mmap, clock, time, &memory, &memory.neighbours[i], path));
	return NULL;
}
