/*
 * What tells the builds of a program apart when it has no GNU build-id.
 *
 * `record` puts it in a map's inode generation: the kernel fills only the low half of that field,
 * and perf compares it with other maps but never with a file. Recordings and the build-id cache
 * store it, so its definition is fixed:
 *
 *	bits 56-63	0xf5, or 0xf6 if the file has no .symtab
 *	bits 32-55	of the Adler-32 of the executable segments, which `strip` leaves alone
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

/* Old versions of perf leave stray pointers and text in a generation. Neither has such a tag. */
static inline bool is_checksum(uint64_t generation)
{
	return generation >> 56 == CHECKSUM_TAG || generation >> 56 == CHECKSUM_TAG_STRIPPED;
}

/* Whether the file with the checksum `stripped` may have been stripped from the other. */
bool checksum_is_stripped_from(uint64_t stripped, uint64_t other);

/* What the build-id cache keeps the file under. Its size is 0 if the checksum is. */
struct build_id checksum_cache_id(uint64_t checksum);

/* Yields 0 for what is no program or library. It maps nothing, so the file may shrink. */
MUST_CHECK struct error *checksum_read(const struct file *file, uint64_t *checksum);

/* The CRC-32 of the whole file, as a debug link has it. */
MUST_CHECK struct error *file_crc32(const struct file *file, uint32_t *crc);
