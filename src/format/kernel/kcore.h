/* /proc/kcore, or a copy of part of it: kernel memory as an ELF core file, read by address. */
#pragma once

#include "base/address.h"
#include "base/arch.h"
#include "base/file.h"

/* A zeroed one is closed. */
struct kcore {
	struct file file;
	enum arch arch;
	VEC(struct mapping) ranges;
};

/* `root` and `path` are as for file_open(). Close the result either way. */
MUST_CHECK struct error *kcore_open(const char *root, const char *path, struct kcore *kcore);
void kcore_close(struct kcore *kcore);

/* The smallest range that holds the address, or NULL. */
const struct mapping *kcore_range_at(const struct kcore *kcore, struct runtime_addr address);

/* The kernel has a range of its own, so this tells whether `_text` or `_stext` is there. */
bool kcore_has_kernel_at(const struct kcore *kcore, struct runtime_addr reference);

/* Stops at the end of a range. `done` is 0 if the address is absent or cannot be read. */
MUST_CHECK struct error *kcore_read(const struct kcore *kcore, struct runtime_addr address,
				    void *buffer, size_t size, size_t *done);
