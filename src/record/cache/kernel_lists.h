/* A running kernel's lists of symbols and modules at one moment, for keeping. */
#pragma once

#include "format/kernel/kallsyms.h"
#include "format/kernel/module_list.h"
#include "object/kernel/module/ids.h"

/* A zeroed one is empty. */
struct kernel_lists {
	const char *root; /* as for file_open() */
	struct contents kallsyms_text, modules_text;
	struct kallsyms kallsyms;
	struct module_list modules;
	struct module_ids ids;
};

/* Free them either way. */
MUST_CHECK struct error *kernel_lists_read(const char *root, struct kernel_lists *lists);
void kernel_lists_free(struct kernel_lists *lists);

/* One file that keeps a module: see object/kernel/module/kept.h. */
struct kept_member {
	const char *module; /* its name */
	struct build_id build_id;
	const char *name; /* a literal */
	struct bytes contents;
};

typedef struct error *kept_member_visitor(void *context, const struct kept_member *member);

/* The functions of each module that has a build-id, and of its init code if that is running. */
MUST_CHECK struct error *kernel_lists_each_member(const struct kernel_lists *lists,
						  kept_member_visitor *visit, void *context);
