/*
 * Some programs copy their code onto anonymous huge pages, at the addresses where it was. In a
 * recording that looks the same as a JIT which reuses the addresses of an unloaded library.
 *
 * So such memory is an object of its own, which collects the samples there. Its version, which
 * an archive keeps like any other, says whose code is in the memory: by the process's memory if
 * that can be read, and otherwise by the samples.
 */
#pragma once

#include <sys/mman.h>

#include "object/object.h"

#define HUGE_PAGE_SIZE (2 * MIB)

/* Archives store these values, so none may change. */
enum moved_content {
	MOVED_OTHER_CODE = 0,
	MOVED_FILE_CODE = 1,
	MOVED_UNKNOWN_CODE = 2, /* there is too little evidence either way */
};

/* What an OBJECT_MOVED_TEXT has besides its identity, whose mapping has the file's offsets. */
struct moved_text {
	struct object *file;
	struct object *jit;	  /* of the process that mapped the memory; may be NULL */
	unsigned earlier_changes; /* how often the memory was mapped again since the file was */
	bool was_compared;	  /* the recorder found the file's bytes in the memory */
	bool may_change;	  /* see memory_may_change() */

	_Atomic int32_t pid; /* of a process that had this memory lately; the first may be gone */
	struct once judged;
	enum moved_content content;
};

static inline bool mapping_fits_huge_pages(const struct mapping *mapping)
{
	return mapping->start.value % HUGE_PAGE_SIZE == 0 && mapping->size % HUGE_PAGE_SIZE == 0;
}

/*
 * New memory that is still writable may get other code without another record, so no recorder
 * compares it with a file. `time` is the map's, or 0 if it preceded the recording.
 */
static inline bool memory_may_change(uint32_t protection, uint64_t time)
{
	return time && (protection & PROT_WRITE);
}

/*
 * Finds the object that owns the code in this memory, for the process whose JIT object is `jit`:
 * the file, `moved` itself while that is undecided, or else NULL.
 */
MUST_CHECK struct error *moved_text_owner(struct object *moved, const struct object *jit,
					  struct object **owner);
