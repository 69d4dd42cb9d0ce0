#include "format/kernel/vmcoreinfo.h"

static struct slice value_of(struct slice note, const char *key)
{
	struct line_scanner scanner = line_scanner_over(note.data, note.size);

	for (struct slice line; scan_line(&scanner, &line);)
		if (slice_is(slice_cut(&line, '='), key))
			return line;
	return slice_of("");
}

/* A symbol is in hex without 0x, and a number may be negative. */
static uint64_t number_of(struct slice note, const char *key)
{
	struct slice text = value_of(note, key);
	bool is_negative = slice_skip(&text, "-");
	bool is_hex = starts_with(key, "SYMBOL(") || slice_starts_with(text, "0x");
	uint64_t value;

	if (!(is_hex ? scan_hex : scan_decimal)(&text, &value))
		return 0;
	return is_negative ? -value : value;
}

static struct page_tables x86_tables(struct slice note)
{
	const uint64_t kernel_map_start = 0xffffffff80000000;
	uint64_t root = number_of(note, "SYMBOL(init_top_pgt)");

	if (!root)
		return (struct page_tables){ 0 };
	return (struct page_tables){
		root - kernel_map_start + number_of(note, "NUMBER(phys_base)"),
		0x000ffffffffff000 & ~number_of(note, "NUMBER(sme_mask)"),
		12,
		number_of(note, "NUMBER(pgtable_l5_enabled)") ? 57 : 48,
	};
}

static struct page_tables arm64_tables(struct slice note)
{
	uint64_t root = number_of(note, "SYMBOL(swapper_pg_dir)");
	uint64_t page_size = number_of(note, "PAGESIZE"), bits = number_of(note, "NUMBER(VA_BITS)");
	uint64_t unused_bits = number_of(note, "NUMBER(TCR_EL1_T1SZ)");

	/* On a CPU that has fewer bits, a kernel with 4 KB pages leaves out the top level. */
	if (unused_bits && page_size == 4 * KIB)
		bits = 64 - unused_bits;
	if (!root || bits < 36 || bits > 52 ||
	    (page_size != 4 * KIB && page_size != 16 * KIB && page_size != 64 * KIB))
		return (struct page_tables){ 0 };
	return (struct page_tables){ root - number_of(note, "NUMBER(kimage_voffset)"),
				     (UINT64_C(1) << 48) - page_size,
				     (unsigned)__builtin_ctzll(page_size), (unsigned)bits };
}

struct vmcoreinfo vmcoreinfo_parse(struct slice note, enum arch arch)
{
	struct vmcoreinfo info = { .build_id = build_id_in_text(value_of(note, "BUILD-ID")),
				   .stext = number_of(note, "SYMBOL(_stext)") };

	kernel_version_of_release(value_of(note, "OSRELEASE"), &info.version);
	if (arch == ARCH_X86_64)
		info.tables = x86_tables(note);
	else if (arch == ARCH_ARM64)
		info.tables = arm64_tables(note);
	return info;
}
