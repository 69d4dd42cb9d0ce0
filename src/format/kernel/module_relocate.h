/* Applies the relocations that x86 and arm64 modules have in their code. */
#pragma once

#include "base/address.h"
#include "base/arch.h"

/* Returns how many bytes a relocation rewrites, or 0 for R_*_NONE. */
size_t relocation_width(enum arch arch, uint32_t type);

/*
 * Makes the `relocation_width()` bytes at `code`, which run at `at`, refer to `target`. False, with
 * nothing written, if the type is unknown or the target out of reach.
 */
bool relocation_apply(enum arch arch, uint32_t type, uint8_t *code, struct runtime_addr at,
		      struct runtime_addr target);
