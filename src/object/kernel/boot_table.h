/*
 * The kernel takes some 50 ms to write /proc/kallsyms, and its own symbols never change while it
 * runs. So the first reader of a boot keeps them as a table in the user's cache, for the others.
 *
 * A table only stands in for the file that it was made from. It counts if nobody else could have
 * written it, and its checksum fits this boot and the way that /proc/kallsyms begins now. The
 * latter shows whether kernel.kptr_restrict hides the addresses.
 */
#pragma once

#include "base/file.h"
#include "format/kernel/kallsyms.h"

/* Where the table of the running kernel belongs. If it is zeroed, none is used or kept. */
struct boot_table {
	struct text folder, name;
	uint32_t origin; /* a checksum of all that the table depends on */
};

/* `listing` is this machine's /proc/kallsyms, of which nothing has been read. */
MUST_CHECK struct error *boot_table_locate(const struct file *listing, struct boot_table *table);
void boot_table_free(struct boot_table *table);

/* Leaves `file` closed unless there is a table that is private to this user. */
MUST_CHECK struct error *boot_table_open(const struct boot_table *table, struct file *file);
/* The names point into `contents`. Free that and `kallsyms` even on failure. */
MUST_CHECK struct error *boot_table_load(const struct boot_table *table, const struct file *file,
					 struct contents *contents, struct kallsyms *kallsyms);

/* Writes the table, and removes those from before the boot. */
MUST_CHECK struct error *boot_table_keep(const struct boot_table *table,
					 const struct kallsyms *kallsyms);
