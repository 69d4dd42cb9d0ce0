/* What an object says about one address: the slow part of making a frame, which needs no lock. */
#pragma once

#include "base/text.h"
#include "object/object.h"
#include "resolve/options.h"

enum address_role {
	ADDRESS_EXACT,	    /* an instruction that was running */
	ADDRESS_RETURN = 1, /* the one after a call; the walker uses it as a bit */
	ADDRESS_DATA,
	ADDRESS_ASKED, /* an instruction that was asked for, whose frame is never merged */
};

/* A zeroed one knows nothing. */
struct address_facts {
	struct symbol symbol;
	struct source_lines lines;
	size_t inlined_count; /* how many of the levels become frames of their own */
	bool is_return_address;
};

MUST_CHECK struct error *address_facts_gather(struct address_facts *facts, struct object *object,
					      struct place place, enum address_role role,
					      const struct resolve_options *options);
void address_facts_free(struct address_facts *facts);

/* Where its function begins. An address in none is a function by itself. */
static inline struct file_offset address_facts_start(const struct address_facts *facts,
						     struct place place)
{
	return facts->symbol.name || facts->symbol.size ? facts->symbol.offset : place.offset;
}

/* The names that are shown. Each is terminated. */
void put_function_name(struct text *names, const struct address_facts *facts, struct place place,
		       const struct resolve_options *options);
void put_inlined_names(struct text *names, const struct address_facts *facts,
		       const struct resolve_options *options);
