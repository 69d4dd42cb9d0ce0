/* Reads kernel memory by address from /proc/kcore, a partial copy of it, or an ELF vmcore. */
#pragma once

#include "base/address.h"
#include "base/arch.h"
#include "base/file.h"
#include "format/kernel/vmcoreinfo.h"

/* A zeroed struct is closed. */
struct kcore {
	struct file file;
	enum arch arch;
	VEC(struct mapping) ranges;

	/* A vmcore has modules only by physical address, to which its page tables lead. */
	struct vmcoreinfo info;
	VEC(struct mapping) physical_ranges;
};

/* `root` confines `path`; see file_open(). Close `kcore` even on failure. */
MUST_CHECK struct error *kcore_open(const char *root, const char *path, struct kcore *kcore);
void kcore_close(struct kcore *kcore);

/* The smallest range that holds the address, or NULL. */
const struct mapping *kcore_range_at(const struct kcore *kcore, struct runtime_addr address);

/* Whether the kernel starts at or just before `reference`, which is _text or _stext. */
bool kcore_has_kernel_at(const struct kcore *kcore, struct runtime_addr reference);

/* Stops at the end of a range, or at the first address that is absent or unreadable. */
MUST_CHECK struct error *kcore_read(const struct kcore *kcore, struct runtime_addr address,
				    void *buffer, size_t size, size_t *done);
