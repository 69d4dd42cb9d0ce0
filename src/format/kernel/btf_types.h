/*
 * The types of a kernel or a module from its BTF, which libbpf parses. BTF has no local variables:
 * a function's types start from its prototype, and from per-CPU variables.
 */
#pragma once

#include "base/arch.h"
#include "format/types/type_source.h"

struct btf_types;

struct btf_request {
	const char *path; /* for errors */
	struct bytes data;
	enum arch arch;
	struct btf_types *kernel; /* for a module: the BTF that its own adds to */
	/* A module's .BTF.base, which stands in for the kernel's types; may be empty. */
	struct bytes distilled_base;
};

/* The kernel's types must outlive a module's. The bytes are copied. */
MUST_CHECK struct error *btf_types_create(const struct btf_request *request,
					  struct btf_types **types);
void btf_types_destroy(struct btf_types *types);
size_t btf_types_memory(const struct btf_types *types);

/* Waits until no other thread has the source open. */
struct type_source *btf_types_open(struct btf_types *types);
