/* Reads kernel memory by address from /proc/kcore, or from a partial copy of it. */
#pragma once

#include "base/address.h"
#include "base/arch.h"
#include "base/file.h"

/* A zeroed struct is closed. */
struct kcore {
	struct file file;
	enum arch arch;
	VEC(struct mapping) ranges;
};

/* `root` confines `path`; see file_open(). Close `kcore` even on failure. */
MUST_CHECK struct error *kcore_open(const char *root, const char *path, struct kcore *kcore);
void kcore_close(struct kcore *kcore);

/* The smallest range that holds the address, or NULL. */
const struct mapping *kcore_range_at(const struct kcore *kcore, struct runtime_addr address);

/* Whether the kernel's range starts at or just before `reference`, which is _text or _stext. */
bool kcore_has_kernel_at(const struct kcore *kcore, struct runtime_addr reference);

/* Reads up to the end of a range at most. `done` is 0 if the address is absent or unreadable. */
MUST_CHECK struct error *kcore_read(const struct kcore *kcore, struct runtime_addr address,
				    void *buffer, size_t size, size_t *done);
