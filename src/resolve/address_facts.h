/*
 * What a dso says about one address: its symbol, lines and inlined calls. Gathering these is the
 * slow part of making a frame, and needs no lock.
 */
#pragma once

#include "base/text.h"
#include "object/object.h"
#include "resolve/options.h"

enum address_role {
	ADDRESS_EXACT,	    /* an instruction that was running */
	ADDRESS_RETURN = 1, /* the instruction after a call; walker.c uses it as a bit */
	ADDRESS_DATA,
	ADDRESS_ASKED, /* an instruction that was asked for, whose frame is never merged */
};

/* A zeroed struct holds no facts. */
struct address_facts {
	struct symbol symbol;
	struct source_lines lines;
	size_t inlined_count; /* how many levels of `lines` are inlined calls */
	bool is_return_address;
};

MUST_CHECK struct error *address_facts_gather(struct address_facts *facts, struct object *object,
					      struct place place, enum address_role role,
					      bool with_lines);
void address_facts_free(struct address_facts *facts);

/* Where the address's function begins. An address in no function counts as a function by itself. */
static inline struct file_offset address_facts_start(const struct address_facts *facts,
						     struct place place)
{
	return facts->symbol.name || facts->symbol.size ? facts->symbol.offset : place.offset;
}

/* The put_*() functions append names as they are shown, each followed by a NUL. */
void put_function_name(struct text *names, const struct address_facts *facts, struct place place,
		       const struct resolve_options *options);
void put_inlined_names(struct text *names, const struct address_facts *facts,
		       const struct resolve_options *options);
