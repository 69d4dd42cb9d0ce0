/* Keeps the source lines of BPF programs, in the header features where perf keeps them. */
#pragma once

#include "base/table.h"
#include "base/text.h"
#include "recording/info.h"

struct bpf_prog_info;

/* A zeroed struct is empty. */
struct bpf_lines {
	struct text programs, btf; /* the entries of FEATURE_BPF_PROG_INFO and FEATURE_BPF_BTF */
	uint32_t program_count;
	struct table kept_btf; /* by id */
};

/* Adds the lines of the program that `fd` refers to, if it has any. `sizes` is its description. */
MUST_CHECK struct error *bpf_lines_add(struct bpf_lines *lines, int fd,
				       const struct bpf_prog_info *sizes);
MUST_CHECK struct error *bpf_lines_store(const struct bpf_lines *lines,
					 struct recording_info *info);
void bpf_lines_free(struct bpf_lines *lines);
