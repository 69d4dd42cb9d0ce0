/*
 * Finds the Go table in an ELF file as Go's runtime does, through the module data. The table's own
 * section cannot be relied on: linkers rename it or merge it into others, and it says neither where
 * the code begins nor where the trees of inlined calls are.
 */
#pragma once

#include "format/go/go_table.h"

/* The type of the section in which an abridged copy keeps what go_table_put_copy() wrote. */
#define SHT_GO_TABLE (SHT_LOUSER + 0x707367)

/* A quick test, which is true for any file that has a table, and for few others. */
bool go_table_may_be_in(const struct elf_file *file);

/* Returns false unless the file has a table that can be read. The file must outlive the table. */
bool go_table_find(const struct elf_file *file, struct go_table *table);

/* Appends all that the table is made from, in this machine's byte order. The format is stored. */
void go_table_put_copy(struct text *copy, const struct go_table *table);
