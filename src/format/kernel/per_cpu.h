/*
 * Until Linux 6.15, x86-64 links its per-CPU variables from 0, and KASLR does not move them. Their
 * values are offsets from %gs and not addresses, so they have a table of their own.
 */
#pragma once

#include "format/elf/elf_file.h"
#include "format/kernel/kallsyms.h"
#include "format/symbol_table.h"

/* These add the per-CPU variables of kallsyms or a vmlinux, unless they are ordinary data. */
MUST_CHECK struct error *per_cpu_add_listed(struct symbol_table *table,
					    const struct kallsyms_group *core);
MUST_CHECK struct error *per_cpu_add_vmlinux(struct symbol_table *table,
					     const struct elf_file *vmlinux);
