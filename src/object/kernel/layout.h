/*
 * Reads where a root's kernel and modules are now: what a recording's kernel maps would say if it
 * were made at this moment. Recording and live views use it, as do guests with no recorded maps.
 */
#pragma once

#include "base/address.h"
#include "base/arena.h"
#include "base/build_id.h"
#include "base/vec.h"

struct kallsyms;

struct kernel_layout_options {
	const char *root; /* confines paths; see file_open() */
	bool has_no_root; /* read only the files named below */
	/* Files outside any root to read instead of its proc/kallsyms and proc/modules, or NULL. */
	const char *kallsyms, *modules;
	const struct kallsyms *parsed; /* the root's kallsyms, if it has been read already */
	bool skip_kernel; /* only the modules are wanted, which spares reading kallsyms */
	bool skip_modules;
};

struct loaded_module {
	const char *name; /* as the kernel spells it, with underscores */
	const char *path; /* of its file under the root if one is installed, else "[name]" */
	struct runtime_addr start;
	uint64_t size;
	struct build_id build_id; /* of the loaded module, not of the file */
};

/* What is not known is zero. */
struct kernel_layout {
	struct build_id build_id;
	const char *release;
	const char *reference_symbol; /* "_text" or "_stext", which is at `start` */
	struct runtime_addr start;
	uint64_t size;			   /* up to _etext */
	bool is_restricted;		   /* kptr_restrict hides the addresses from this user */
	VEC(struct loaded_module) modules; /* by address; none if restricted */
	struct arena arena;
};

/* A missing file is an error only if the options name it. Free the layout even on failure. */
MUST_CHECK struct error *kernel_layout_read(const struct kernel_layout_options *options,
					    struct kernel_layout *layout);
void kernel_layout_free(struct kernel_layout *layout);
