/* Expands files that are compressed as a whole: modules, MiniDebugInfo, archived programs. */
#pragma once

#include "base/file.h"

/* Whether the data begins like xz, zstd or gzip. */
bool is_compressed(struct bytes data);

/* Returns the most bytes that a compressed file or section of this size may expand to. */
size_t expansion_limit(size_t stored_size);

/* Expands xz, zstd or gzip data, and fails beyond `limit` bytes. `name` is for error messages. */
MUST_CHECK struct error *decompress(const char *name, struct bytes data, size_t limit,
				    struct contents *contents);
