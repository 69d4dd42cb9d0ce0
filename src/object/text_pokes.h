/* The changes that a kernel made to its own code while it was recorded. Zeroed, there are none. */
#pragma once

#include "base/address.h"
#include "base/arena.h"
#include "base/table.h"

struct text_pokes {
	struct table by_block;
	struct arena arena;
};

/* In time order. */
MUST_CHECK struct error *text_pokes_add(struct text_pokes *pokes, uint64_t time,
					struct runtime_addr address, struct bytes code);

/*
 * Writes the pokes up to `time` over `size` bytes of code. Returns how many bytes from the start
 * they supplied without a gap: trampolines have no other source.
 */
size_t text_pokes_apply(const struct text_pokes *pokes, uint64_t time, struct runtime_addr address,
			uint8_t *code, size_t size);

void text_pokes_free(struct text_pokes *pokes);
