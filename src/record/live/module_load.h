/* Reads what the running kernel's sysfs and kcore tell of one load of a module. */
#pragma once

#include "base/address.h"
#include "base/build_id.h"
#include "base/text.h"
#include "format/kernel/kcore.h"
#include "format/kernel/module_list.h"

enum {
	MODULE_NAME_SIZE = 64
};

struct module_load {
	char name[MODULE_NAME_SIZE];
	struct build_id build_id;
	struct mapping core;
	/* module_load_find_code() sets these, but only for root. The sizes are upper bounds. */
	uint64_t code_size;
	struct mapping init;
};

MUST_CHECK struct error *module_load_read(const struct listed_module *listed,
					  struct module_load *load);
MUST_CHECK struct error *module_load_find_code(struct module_load *load);

/* Whether the module is still loaded and its init code is still running. */
bool module_load_is_starting(const struct module_load *load);
bool module_load_is_out_of_tree(const struct module_load *load);

/*
 * module_load_copy_code() and module_load_copy_init_code() replace `code` with the bytes in kcore.
 * They leave it empty if the code is gone or too large.
 */
MUST_CHECK struct error *module_load_copy_code(const struct module_load *load,
					       const struct kcore *kcore, struct text *code);
MUST_CHECK struct error *module_load_copy_init_code(const struct module_load *load,
						    const struct kcore *kcore, struct text *code);
