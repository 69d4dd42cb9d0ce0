/* Files that are compressed as a whole: modules, MiniDebugInfo, archived programs. */
#pragma once

#include "base/file.h"

/* Whether the data begins like xz, zstd or gzip. */
bool is_compressed(struct bytes data);

/* `name` is for errors. Output beyond `limit` bytes is one of them. */
MUST_CHECK struct error *decompress(const char *name, struct bytes data, size_t limit,
				    struct contents *contents);
