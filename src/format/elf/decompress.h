/* Files that are compressed as a whole: modules, MiniDebugInfo, archived programs. */
#pragma once

#include "base/file.h"

/* Whether the data begins like xz, zstd or gzip. */
bool is_compressed(struct bytes data);

/* The most that a file or section of this size may expand to. */
size_t expansion_limit(size_t stored_size);

/* `name` is for errors. Output beyond `limit` bytes is one of them. */
MUST_CHECK struct error *decompress(const char *name, struct bytes data, size_t limit,
				    struct contents *contents);
