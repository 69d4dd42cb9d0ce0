#include "format/dwarf/function_name.h"

#include "format/demangle.h"

/* Whether a component of `qualified` starts with `length` bytes of `part`, followed by `next`. */
static bool has_part(const char *qualified, const char *part, size_t length, char next)
{
	for (const char *at = qualified; at; at = strstr(at, "::")) {
		at += strspn(at, ":");
		if (!strncmp(at, part, length) && at[length] == next)
			return true;
	}
	return false;
}

struct error *function_likeness(const char *symbol, const char *name, enum name_likeness *likeness)
{
	AUTO(text_free) struct text symbol_text = { 0 };
	AUTO(text_free) struct text name_text = { 0 };

	*likeness = symbol && name && symbol_spells(symbol, name) ? LIKENESS_SAME : LIKENESS_NONE;
	if (*likeness || !symbol || !name || !symbol_is_mangled(symbol))
		return NULL;
	text_put_demangled(&symbol_text, symbol, false);
	text_put_demangled(&name_text, name, false);

	const char *shown = text_string(&symbol_text), *own = text_string(&name_text);

	if (has_part(shown, own, strlen(own), '\0'))
		*likeness = LIKENESS_SHOWN;
	else if (!symbol_is_mangled(name) && has_part(shown, own, strcspn(own, "<"), '<'))
		*likeness = LIKENESS_STEM;
	return text_error(&symbol_text) ?: text_error(&name_text);
}
