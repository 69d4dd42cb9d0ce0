/* The functions and inlined calls of one unit, flattened for look-up by address. */
#pragma once

#include "format/dwarf/die.h"
#include "format/dwarf/range_map.h"

struct scope {
	uint64_t die;	 /* an offset in .debug_info */
	uint64_t caller; /* the scope it was inlined into; NO_OWNER for a function of its own */
	uint32_t call_file, call_line, call_column;
	_Atomic(const char *) name; /* once it was asked for */
};

/* A zeroed one is empty. */
struct scopes {
	const struct unit *unit;
	VEC(struct scope) list;
	struct range_map innermost;
	VEC(struct owned_range) functions; /* the ranges of those not inlined, by address */
	VEC(uint64_t) codeless; /* the DIEs of functions whose code was folded or discarded */
};

MUST_CHECK struct error *scopes_read(const struct unit *unit, uint64_t lowest_code,
				     struct scopes *scopes);
/* Only the function at this offset, whose code others may share. */
MUST_CHECK struct error *scopes_read_function(const struct unit *unit, uint64_t die,
					      uint64_t lowest_code, struct scopes *scopes);
void scopes_free(struct scopes *scopes);
size_t scopes_memory(const struct scopes *scopes);

/* These three yield NULL if there is none, and are safe from any thread. */
struct scope *scope_at(const struct scopes *scopes, struct link_addr address);
struct scope *scope_caller(const struct scopes *scopes, const struct scope *scope);
const char *scope_name(const struct scopes *scopes, struct scope *scope);

/* The function that a scope is, or was inlined into. */
struct scope *scope_function(const struct scopes *scopes, struct scope *scope);
bool scopes_function_starts_at(const struct scopes *scopes, struct link_addr address);
