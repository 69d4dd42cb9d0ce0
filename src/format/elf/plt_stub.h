/* Decodes one PLT stub, as bfd, gold, lld and mold write them. */
#pragma once

#include "base/address.h"
#include "base/arch.h"

enum plt_target {
	PLT_NO_STUB,
	PLT_SLOT,	       /* the address of the GOT slot that the stub jumps through */
	PLT_GOT_OFFSET,	       /* the slot's offset from the GOT, on position-independent i386 */
	PLT_RELOCATION_INDEX,  /* an index in .rela.plt, from the lazy half of a split stub */
	PLT_RELOCATION_OFFSET, /* a byte offset in .rel.plt, from such a half on i386 */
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

/* Returns NULL for an architecture whose stubs are not supported. */
const struct plt_format *plt_format_of(enum arch arch);
