/* Decides whether an ELF symbol stands for a function that DWARF names. */
#pragma once

#include "base/text.h"

/* How well the names match. gcc gives a C++ function without linkage only its bare name. */
enum name_likeness {
	LIKENESS_NONE,
	LIKENESS_STEM,	/* equal except for template arguments, whose spelling varies */
	LIKENESS_SHOWN, /* equal once demangled, or the bare name ends the symbol */
	LIKENESS_SAME,
};

/* Whether `symbol` is `name` with at most a suffix: "sort.isra.0", "sort.cold" or "sort@@V2". */
static inline bool symbol_spells(const char *symbol, const char *name)
{
	size_t length = strlen(name);

	return !strncmp(symbol, name, length) && strchr(".@", symbol[length]);
}

/* Whether the symbol is mangled in the C++ or the Rust scheme. */
static inline bool symbol_is_mangled(const char *symbol)
{
	return starts_with(symbol, "_Z") || starts_with(symbol, "_R");
}

/* Compares a symbol with a function's name in DWARF. Either may be NULL. */
MUST_CHECK struct error *function_likeness(const char *symbol, const char *name,
					   enum name_likeness *likeness);
