/*
 * Reads /proc/kallsyms and System.map: lines of `ADDRESS TYPE NAME [MODULE]`, in any order.
 *
 * One unreadable line fails the whole file, since its addresses would go to the symbol before it.
 * Undefined symbols and the assembler's labels are left out.
 */
#pragma once

#include "base/arena.h"
#include "base/file.h"
#include "base/sort.h"
#include "base/table.h"
#include "format/kernel/landmarks.h"

struct kallsyms_entry {
	uint64_t address;
	const char *name; /* name[-1] is the type, which saves a third of the memory */
};

/* The symbols of the core kernel, of one module, or of a pseudo-module such as "bpf". */
struct kallsyms_group {
	const char *name;
	VEC(struct kallsyms_entry) entries; /* by address */
	struct key_guide guide;		    /* speeds up searching `entries` */
	uint64_t first_code, last_code;	    /* addresses of functions; 0 if it has none */
};

/* A zeroed struct is empty. */
struct kallsyms {
	struct kallsyms_group core;
	VEC(struct kallsyms_group *) modules;
	struct kernel_landmarks landmarks;
	bool is_restricted; /* every address is zero */

	struct table modules_by_name;
	struct arena arena;
};

/* `root` confines `path`; see file_open(). Free `kallsyms` even on failure. */
MUST_CHECK struct error *kallsyms_read(const char *root, const char *path,
				       struct kallsyms *kallsyms);
MUST_CHECK struct error *kallsyms_load(const struct file *file, struct kallsyms *kallsyms);
/* Parses text that is in memory. `name` is for error messages. Free `kallsyms` even on failure. */
MUST_CHECK struct error *kallsyms_parse(struct bytes text, const char *name,
					struct kallsyms *kallsyms);
void kallsyms_free(struct kallsyms *kallsyms);
size_t kallsyms_memory(const struct kallsyms *kallsyms);

const struct kallsyms_group *kallsyms_module(const struct kallsyms *kallsyms, const char *name);

/* How many of the group's entries lie at or below the address. */
static inline size_t kallsyms_count_up_to(const struct kallsyms_group *group, uint64_t address)
{
	return key_guide_count_up_to(&group->guide, group->entries.items, group->entries.count,
				     sizeof(struct kallsyms_entry), address);
}

/* Estimates where a module begins, without /proc/modules: the loader puts its code first. */
static inline uint64_t kallsyms_group_base(const struct kallsyms_group *group)
{
	return group->first_code & ~(KERNEL_PAGE_SIZE - 1);
}

/* Returns the symbol's type letter, as nm prints it. */
static inline char kallsyms_type(const struct kallsyms_entry *entry)
{
	return entry->name[-1];
}

static inline bool kallsyms_is_code(const struct kallsyms_entry *entry)
{
	int lower_case = kallsyms_type(entry) | 0x20;

	return lower_case == 't' || lower_case == 'w';
}

/* A module's per-CPU variables are listed as absolute symbols. */
static inline bool kallsyms_is_per_cpu(const struct kallsyms_entry *entry)
{
	return (kallsyms_type(entry) | 0x20) == 'a';
}
