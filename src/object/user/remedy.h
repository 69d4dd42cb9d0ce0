/* Adds remedies to verdicts: what the user could do about a program that is missing or stripped. */
#pragma once

#include "object/user/sources.h"

MUST_CHECK struct error *suggest_program(struct object *object);
MUST_CHECK struct error *suggest_debug_file(const struct user_source *program);
