/*
 * Loads the C disassembler of any installed LLVM at run time, since LLVM is large and x86 does not
 * need it. $PERFSYM_LLVM names a library to use instead of searching.
 */
#pragma once

#include "base/error.h"

/* A zeroed struct is closed. */
struct llvm_library {
	void *handle;
	unsigned version; /* at least this major version */

	void *(*create)(const char *triple, const char *cpu, const char *features, void *info,
			int tag_type, void *operand_callback, void *symbol_callback);
	/* Returns the size, or 0 if the bytes are no instruction. */
	size_t (*decode)(void *context, const uint8_t *code, uint64_t size, uint64_t address,
			 char *text, size_t text_size);
	void (*dispose)(void *context);
};

/* `target` is as LLVM spells it: "AArch64". Close the library even after a failure. */
MUST_CHECK struct error *llvm_library_open(const char *target, struct llvm_library *library);
void llvm_library_close(struct llvm_library *library);
