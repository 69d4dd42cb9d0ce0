/* Reads a running kernel's kallsyms, module list and module build-ids together, for storing. */
#pragma once

#include "format/kernel/kallsyms.h"
#include "format/kernel/module_list.h"
#include "object/kernel/module/ids.h"

/* A zeroed struct is empty. */
struct kernel_lists {
	const char *root; /* as for file_open() */
	struct contents kallsyms_text, modules_text;
	struct kallsyms kallsyms;
	struct module_list modules;
	struct module_ids ids;
};

/* Free `lists` even after a failure. */
MUST_CHECK struct error *kernel_lists_read(const char *root, struct kernel_lists *lists);
void kernel_lists_free(struct kernel_lists *lists);

/* One of the files in which a module is kept: see object/kernel/module/kept.h. */
struct kept_member {
	const char *module; /* the module's name */
	struct build_id build_id;
	const char *name; /* the file's name, a static string such as KEPT_FILE */
	struct bytes contents;
};

typedef struct error *kept_member_visitor(void *context, const struct kept_member *member);

/*
 * Visits the function list of each module that has a build-id, and that of its init code if that is
 * still running.
 */
MUST_CHECK struct error *kernel_lists_each_member(const struct kernel_lists *lists,
						  kept_member_visitor *visit, void *context);
