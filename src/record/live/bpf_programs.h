/* Fetches the JIT-compiled code of BPF programs with bpf(2), which works without /proc/kcore. */
#pragma once

#include "base/address.h"
#include "record/live/bpf_lines.h"

struct bpf_function {
	size_t size;
	uint8_t code[];
};

/* A zeroed struct is empty. */
struct bpf_programs {
	uint32_t last_id;
	struct table functions; /* by address */
	struct bpf_lines lines;
};

/* Adds the functions of the programs loaded since the last call, if this user may list them. */
MUST_CHECK struct error *bpf_programs_fetch_new(struct bpf_programs *programs);
void bpf_programs_free(struct bpf_programs *programs);

/* Returns the function that was last fetched at this address, or NULL. */
static inline const struct bpf_function *bpf_programs_find(const struct bpf_programs *programs,
							   struct runtime_addr start)
{
	return table_get(&programs->functions, start.value);
}

void bpf_programs_forget(struct bpf_programs *programs, struct runtime_addr start);
