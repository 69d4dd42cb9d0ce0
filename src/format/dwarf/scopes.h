/* Flattens a unit's scopes, its functions and inlined calls, for look-up by address. */
#pragma once

#include "format/dwarf/die.h"
#include "format/dwarf/range_map.h"

struct dwarf_scope {
	uint64_t die;	 /* an offset in .debug_info */
	uint64_t caller; /* the scope it was inlined into; NO_OWNER for a function of its own */
	uint32_t call_file, call_line, call_column;
	_Atomic(const char *) name; /* NULL until first asked for */
};

/* The scopes of one unit. A zeroed struct is empty. */
struct dwarf_scopes {
	const struct dwarf_unit *unit;
	VEC(struct dwarf_scope) list;
	struct range_map innermost;
	VEC(struct owned_range) functions; /* ranges of non-inlined functions, by address */
	VEC(uint64_t) codeless; /* the DIEs of functions whose code was folded or discarded */
};

MUST_CHECK struct error *scopes_read(const struct dwarf_unit *unit, uint64_t lowest_code,
				     struct dwarf_scopes *scopes);
/* Reads only the function whose DIE is at offset `die`, for code that folded functions share. */
MUST_CHECK struct error *scopes_read_function(const struct dwarf_unit *unit, uint64_t die,
					      uint64_t lowest_code, struct dwarf_scopes *scopes);
void scopes_free(struct dwarf_scopes *scopes);
size_t scopes_memory(const struct dwarf_scopes *scopes);

/* scope_at(), scope_caller() and scope_name() are thread-safe, and return NULL for none. */
struct dwarf_scope *scope_at(const struct dwarf_scopes *scopes, struct link_addr address);
struct dwarf_scope *scope_caller(const struct dwarf_scopes *scopes,
				 const struct dwarf_scope *scope);
const char *scope_name(const struct dwarf_scopes *scopes, struct dwarf_scope *scope);

/* Returns the outermost function around a scope, which may be the scope itself. */
struct dwarf_scope *scope_function(const struct dwarf_scopes *scopes, struct dwarf_scope *scope);
bool scopes_function_starts_at(const struct dwarf_scopes *scopes, struct link_addr address);
