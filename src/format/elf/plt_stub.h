/* Decodes one PLT stub, as bfd, gold, lld and mold write them. */
#pragma once

#include "base/address.h"
#include "base/arch.h"

enum plt_target {
	PLT_NO_STUB,
	PLT_SLOT,	       /* the address of the slot that it jumps through */
	PLT_GOT_OFFSET,	       /* the same, counted from the GOT: position-independent i386 */
	PLT_RELOCATION_INDEX,  /* the lazy half of a split stub names an entry of .rela.plt */
	PLT_RELOCATION_OFFSET, /* the same in bytes, on i386 */
};

struct plt_stub {
	enum plt_target kind;
	uint64_t target;
	uint64_t size; /* at most; the next stub may begin sooner */
};

struct plt_format {
	enum arch arch;
	unsigned alignment;			   /* of stubs */
	uint32_t jump_slot, global_data, indirect; /* relocation types */
	struct plt_stub (*decode)(struct bytes code, struct link_addr address);
};

/* NULL for an architecture whose stubs we cannot read. */
const struct plt_format *plt_format_of(enum arch arch);
