/* Whether a symbol stands for a function that DWARF names. */
#pragma once

#include "base/text.h"

/* gcc gives a C++ function without linkage only its bare name, so a match has degrees. */
enum name_likeness {
	LIKENESS_NONE,
	LIKENESS_STEM, /* but for the arguments of a template, which compilers spell in many ways */
	LIKENESS_SHOWN, /* when both are demangled, or the bare name ends the symbol's */
	LIKENESS_SAME,
};

/* A symbol may add to the name, as "sort.isra.0", "sort.cold" and "sort@@V2" do. */
static inline bool symbol_spells(const char *symbol, const char *name)
{
	size_t length = strlen(name);

	return !strncmp(symbol, name, length) && strchr(".@", symbol[length]);
}

/* By the C++ or the Rust scheme. */
static inline bool symbol_is_mangled(const char *symbol)
{
	return starts_with(symbol, "_Z") || starts_with(symbol, "_R");
}

/* Either may be NULL. */
MUST_CHECK struct error *function_likeness(const char *symbol, const char *name,
					   enum name_likeness *likeness);
