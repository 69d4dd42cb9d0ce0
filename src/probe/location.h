/* The place that a probe or a breakpoint names, and the search for it in an object. */
#pragma once

#include "base/notifier.h"
#include "lookup/lookup.h"
#include "probe/name_pattern.h"
#include "recording/probe_syntax.h"

/* One of NUMBER, NAME[+OFFSET] and FILE:LINE. The last two may follow a SCOPE and a colon. */
struct probe_location {
	struct slice scope;	  /* a module, or a marker's provider */
	struct name_pattern name; /* zeroed if there is none */
	struct slice file;
	uint32_t line;
	uint64_t offset; /* from the name's start; or the number */
	bool has_offset;
};

MUST_CHECK struct error *probe_location_parse(struct slice text, struct arena *arena,
					      struct probe_location *location);

struct code_place {
	const struct loaded_object *loaded;
	struct file_offset offset;
	struct symbol function; /* that holds it; only its size is set if it has no name */
	bool is_inlined;	/* it is where an inlined copy is entered */
};

/* A zeroed struct is empty. */
struct code_places {
	VEC(struct code_place) list;
	bool wants_calls; /* an input: inlined copies are left out, since they have no returns */
	bool has_left_out_copies;
	bool is_imported;  /* the name has a PLT stub */
	bool is_split;	   /* the function has a NAME.part, so its head was inlined */
	bool is_uncertain; /* as in struct dwarf_hits */
	bool has_dwarf, has_file;
	uint32_t next_line;
};

/* Each adds what one object has, at most once for an address. */
MUST_CHECK struct error *code_places_add_symbols(struct code_places *places,
						 const struct loaded_object *loaded,
						 const struct probe_location *location);
/* Adds the copies of the line, or the inlined copies of the function. */
MUST_CHECK struct error *code_places_add_dwarf(struct code_places *places,
					       const struct loaded_object *loaded,
					       const struct probe_location *location);
MUST_CHECK struct error *code_places_add(struct code_places *places,
					 const struct loaded_object *loaded,
					 struct file_offset offset);

/* Says why nothing was found in `objects`, which `where` names, and what comes nearest. */
MUST_CHECK struct error *code_places_explain_none(const struct code_places *places,
						  const struct loaded_objects *objects,
						  const struct probe_location *location,
						  const char *where);

/* Warns of what the probe will miss, sorts the places, and lists them for -v. */
MUST_CHECK struct error *code_places_settle(struct code_places *places,
					    const struct probe_text *probe,
					    const struct notifier *notifier);

/* Appends "; did you mean NAME?" if a symbol of `objects` is near the name. */
MUST_CHECK struct error *put_nearest_symbol(struct text *text, const struct loaded_objects *objects,
					    const struct name_pattern *name);
