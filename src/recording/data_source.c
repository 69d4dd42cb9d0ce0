#include "recording/data_source.h"

#include <linux/perf_event.h>

/* Appends the names of the bits that are set, or else `none`. `names` ends with NULL. */
static void put_bits(struct text *text, uint64_t bits, const char *const *names, const char *none)
{
	const char *separator = "";

	for (; *names; names++, bits >>= 1) {
		if (bits & 1) {
			text_puts(text, separator);
			text_puts(text, *names);
			separator = " or ";
		}
	}
	text_puts(text, separator[0] ? "" : none);
}

/* mem_lvl and mem_dtlb begin with the same three bits: not available, hit and miss. */
static const char *outcome(uint64_t bits)
{
	return bits & PERF_MEM_LVL_HIT ? " hit" : bits & PERF_MEM_LVL_MISS ? " miss" : "";
}

void data_source_put_level(struct text *text, uint64_t value)
{
	static const char *const numbered[] = {
		[1] = "L1",	  "L2",	 "L3",	"L4",	     "L2 MHB",	"Memory-side Cache",
		[8] = "Uncached", "CXL", "I/O", "Any cache", "LFB/MAB", "RAM",
		"PMEM",
	};
	static const char *const levels[] = {
		"L1",
		"LFB/MAB",
		"L2",
		"L3",
		"Local RAM",
		"Remote RAM (1 hop)",
		"Remote RAM (2 hops)",
		"Remote Cache (1 hop)",
		"Remote Cache (2 hops)",
		"I/O",
		"Uncached",
		NULL,
	};
	union perf_mem_data_src source = { .val = value };
	const char *name = NAME_IN(numbered, source.mem_lvl_num, "");

	if (name[0]) {
		text_puts(text, source.mem_remote ? "Remote " : "");
		text_puts(text, name);
	} else {
		put_bits(text, source.mem_lvl >> 3, levels, "N/A");
	}
	text_puts(text, name[0] || source.mem_lvl >> 3 ? outcome(source.mem_lvl) : "");
}

void data_source_put_operation(struct text *text, uint64_t value)
{
	static const char *const operations[] = { "LOAD", "STORE", "PFETCH", "EXEC", NULL };

	put_bits(text, (union perf_mem_data_src){ .val = value }.mem_op >> 1, operations, "N/A");
}

void data_source_put_snoop(struct text *text, uint64_t value)
{
	static const char *const snoops[] = { "N/A",  "None", "Hit",  "Miss",
					      "HitM", "Fwd",  "Peer", NULL };
	union perf_mem_data_src source = { .val = value };

	put_bits(text, source.mem_snoop | (uint64_t)source.mem_snoopx << 5, snoops, "N/A");
}

void data_source_put_tlb(struct text *text, uint64_t value)
{
	static const char *const tlbs[] = { "L1", "L2", "Walker", "Fault", NULL };
	union perf_mem_data_src source = { .val = value };

	put_bits(text, source.mem_dtlb >> 3, tlbs, "N/A");
	text_puts(text, outcome(source.mem_dtlb));
}

void data_source_put_lock(struct text *text, uint64_t value)
{
	uint64_t lock = (union perf_mem_data_src){ .val = value }.mem_lock;

	text_puts(text, lock & PERF_MEM_LOCK_NA	      ? "N/A"
			: lock & PERF_MEM_LOCK_LOCKED ? "Yes"
						      : "No");
}

void data_source_put_block(struct text *text, uint64_t value)
{
	static const char *const blocks[] = { "Data", "Addr", NULL };

	put_bits(text, (union perf_mem_data_src){ .val = value }.mem_blk >> 1, blocks, "N/A");
}
