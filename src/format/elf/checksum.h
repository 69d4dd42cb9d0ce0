/*
 * A checksum tells the builds of a program apart when it has no GNU build-id.
 *
 * `record` puts it in a map's inode generation: the kernel fills only the low half of that field,
 * and perf compares it with other maps but never with a file. Recordings and the build-id cache
 * store it, so its definition is fixed:
 *
 *	bits 56-63	0xf5, or 0xf6 if the file has no .symtab
 *	bits 32-55	24 bits of the Adler-32 of the executable segments, which `strip` keeps
 *	bits 0-31	the CRC-32 of the file
 *
 * Go's own build id is a hash of the file. Where there is one, it is summed in place of both, and
 * the file's size is added to the CRC.
 */
#pragma once

#include "base/build_id.h"
#include "base/file.h"

enum {
	CHECKSUM_TAG = 0xf5,
	CHECKSUM_TAG_STRIPPED = 0xf6,
};

/* Whether an inode generation is a checksum. The junk that old perf leaves there has no tag. */
static inline bool is_checksum(uint64_t generation)
{
	return generation >> 56 == CHECKSUM_TAG || generation >> 56 == CHECKSUM_TAG_STRIPPED;
}

/* Whether the file with the checksum `stripped` may be a stripped copy of that with `other`. */
bool checksum_is_stripped_from(uint64_t stripped, uint64_t other);

/* Returns the id under which the build-id cache keeps a file; its size is 0 for checksum 0. */
struct build_id checksum_cache_id(uint64_t checksum);

/* Yields 0 unless the file is a program or library. It is not mapped, so it may safely shrink. */
MUST_CHECK struct error *checksum_read(const struct file *file, uint64_t *checksum);

/* Computes the CRC-32 of the whole file, as .gnu_debuglink records it. */
MUST_CHECK struct error *file_crc32(const struct file *file, uint32_t *crc);
