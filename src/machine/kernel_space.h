/* Applies the records that change a kernel's address space or its code. */
#pragma once

#include "machine/state.h"

/* `time` is 0 for a map that was there before the recording began. */
MUST_CHECK struct error *kernel_space_map(struct machine *machine, struct shared_spaces *shared,
					  const struct mmap_record *mmap, uint64_t time);
MUST_CHECK struct error *kernel_space_ksymbol(struct machine *machine,
					      const struct ksymbol_record *ksymbol);
MUST_CHECK struct error *kernel_space_poke(struct machine *machine,
					   const struct text_poke_record *poke, uint64_t time);
