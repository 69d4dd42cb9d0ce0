/* Adds remedies to verdicts: what the user could do about a program that is missing or stripped. */
#pragma once

#include "object/user/sources.h"

/* Whether a file comes with the system, going by its path, so that its user cannot rebuild it. */
bool object_is_distributed(const struct object *object);

MUST_CHECK struct error *suggest_program(struct object *object);
MUST_CHECK struct error *suggest_debug_file(const struct user_source *program);
