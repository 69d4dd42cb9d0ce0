/* C++, Rust, OCaml and Java names as perf shows them. */
#pragma once

#include "base/text.h"

/*
 * Appends the demangled name, or the name itself if it is not mangled; printable either way.
 * `with_parameters` is what perf's -v shows.
 */
void text_put_demangled(struct text *text, const char *name, bool with_parameters);
