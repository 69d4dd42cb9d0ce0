/* The linker's marks in a kernel image. They give its KASLR slide and tell builds apart. */
#pragma once

#include "base/macros.h"

/* The smallest that any architecture has. */
#define KERNEL_PAGE_SIZE ((uint64_t)4096)

/* In the addresses of one source. 0: it lacks the symbol. */
struct landmarks {
	uint64_t text, stext, etext, edata, end;
};

/* The member that stands for this symbol, or NULL. */
static inline uint64_t *landmark_named(struct landmarks *marks, const char *name)
{
	if (name[0] != '_' || name[1] == '_')
		return NULL;
	if (streq(name, "_text"))
		return &marks->text;
	if (streq(name, "_stext"))
		return &marks->stext;
	if (streq(name, "_etext"))
		return &marks->etext;
	if (streq(name, "_edata"))
		return &marks->edata;
	return streq(name, "_end") ? &marks->end : NULL;
}

/* Where the image begins. arm64's kallsyms has no _text. */
static inline uint64_t landmarks_start(const struct landmarks *marks)
{
	return marks->text ? marks->text : marks->stext;
}
