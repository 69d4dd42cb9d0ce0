/* Reads the BPF programs in a recording's header: their compiled code and their source lines. */
#pragma once

#include "base/cursor.h"
#include "base/table.h"
#include "recording/info.h"
#include "recording/record.h"

/* A stored bpf_prog_info has these arrays after it, and offsets in place of their pointers. */
enum stored_bpf_array {
	BPF_ARRAY_CODE = 1 << 0,
	BPF_ARRAY_STARTS = 1 << 3,
	BPF_ARRAY_SIZES = 1 << 4,
	BPF_ARRAY_FUNCTIONS = 1 << 5,
	BPF_ARRAY_LINES = 1 << 6,
	BPF_ARRAY_LINE_ADDRESSES = 1 << 7,
	BPF_ARRAY_TAGS = 1 << 8,
};

/* Decodes FEATURE_BPF_PROG_INFO into info->bpf_code. */
MUST_CHECK struct error *bpf_code_decode(struct recording_info *info, struct cursor feature);

/* Set `info`, and zero the other members. */
struct bpf_code_index {
	const struct recording_info *info;
	size_t indexed_count;	/* of info->bpf_code */
	struct table functions; /* by address and tag */
	struct table strings;	/* of each BTF, by its id */
	struct arena arena;
};

/*
 * Finds what the header has of a KSYMBOL record's function, and otherwise leaves both results
 * alone. `lines` has its lines by address. Each is its offset and the kernel's line_col in 32 bits,
 * and then its file and its text as C strings.
 */
MUST_CHECK struct error *bpf_code_find(struct bpf_code_index *index,
				       const struct ksymbol_record *ksymbol, struct bytes *code,
				       struct bytes *lines);
void bpf_code_index_free(struct bpf_code_index *index);
