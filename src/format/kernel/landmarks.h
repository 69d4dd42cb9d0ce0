/*
 * Landmarks are the linker's symbols for the bounds of a kernel image, such as _text and _etext.
 * They give its KASLR slide and tell builds apart.
 */
#pragma once

#include "base/macros.h"

/* The smallest page size of any architecture. */
#define KERNEL_PAGE_SIZE ((uint64_t)4096)

/* The addresses as one source gives them; 0 where it lacks the symbol. */
struct kernel_landmarks {
	uint64_t text, stext, etext, edata, end;
};

/* Returns the member for the symbol `name`, or NULL if that is not a landmark. */
static inline uint64_t *landmark_named(struct kernel_landmarks *marks, const char *name)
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

/* Returns where the image begins: _text, or _stext since arm64's kallsyms has no _text. */
static inline uint64_t landmarks_start(const struct kernel_landmarks *marks)
{
	return marks->text ? marks->text : marks->stext;
}
