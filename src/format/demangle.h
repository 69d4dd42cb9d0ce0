/* Demangles C++, Rust, D, OCaml and Java names, in perf's form where perf has one. */
#pragma once

#include "base/text.h"

/*
 * Appends the demangled name, or the name itself if it is not mangled; both are made printable.
 * `with_parameters` adds the parameter lists, as perf's -v does.
 */
void text_put_demangled(struct text *text, const char *name, bool with_parameters);
