/* What a Go program says about its own code, as a value in the store. */
#pragma once

#include "format/go/go_rules.h"
#include "object/user/sources.h"

struct go_code {
	struct go_table table;
	struct go_rules rules;
};

/* Yields NULL if `program` is NULL or has no Go table. The object's lease holds the result. */
MUST_CHECK struct error *go_code_get(const struct user_source *program, struct go_code **code);
