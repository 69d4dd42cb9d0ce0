/* What the user could do about a program that is missing or stripped. Both note it on a verdict. */
#pragma once

#include "object/user/sources.h"

MUST_CHECK struct error *suggest_program(struct object *object);
MUST_CHECK struct error *suggest_debug_file(const struct user_source *program);
