/* Reads the note in which a dump of the kernel says whose memory it is, and how that was mapped. */
#pragma once

#include "base/arch.h"
#include "base/build_id.h"
#include "base/scan.h"
#include "format/kernel/version.h"

struct page_tables {
	uint64_t root;			   /* a physical address */
	uint64_t address_mask;		   /* of an entry */
	unsigned page_shift, address_bits; /* both are 0 if the tables are not known */
};

/* What the note does not say is zero. */
struct vmcoreinfo {
	struct kernel_version version; /* only the release */
	struct build_id build_id;
	uint64_t stext;
	struct page_tables tables;
};

struct vmcoreinfo vmcoreinfo_parse(struct slice note, enum arch arch);
