/*
 * Demangles names of the D language, by the grammar in the "ABI" chapter of its specification, and
 * spells them as `c++filt -s dlang` does. libiberty's own demangler is of no use for untrusted
 * names: one of 140 characters makes it fill the memory, and then it exits.
 */
#pragma once

#include "base/text.h"

/* Appends the demangled name. If it returns false, whatever it appended is to be dropped. */
bool text_put_d_name(struct text *text, const char *name, bool with_parameters);
