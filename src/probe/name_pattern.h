/*
 * Decides whether a symbol is the function or variable that a user named. The name may be mangled,
 * or demangled with or without its parameters and template arguments.
 */
#pragma once

#include "base/arena.h"
#include "base/scan.h"
#include "base/text.h"

enum name_fit {
	NAME_DIFFERS,
	NAME_IS_PART, /* a piece that is entered from the function itself: NAME.cold, NAME.part.0 */
	NAME_IS_WHOLE, /* itself, a version of it, or a clone that is called in its place */
};

struct name_pattern {
	const char *typed;
	const char *stem;  /* a word that is in the name, mangled or not */
	const char *plain; /* as put_plain_name() writes it */
	bool has_parameters, has_arguments;
};

MUST_CHECK struct error *name_pattern_make(struct slice typed, struct arena *arena,
					   struct name_pattern *pattern);
/* `name` is a symbol, or a qualified name from DWARF. It is safe from any thread. */
MUST_CHECK struct error *name_pattern_fit(const struct name_pattern *pattern, const char *name,
					  enum name_fit *fit);
