/* The object of a mapped ELF file: a program, a library or the vdso. It loads on first use. */
#pragma once

#include "object/user/sources.h"

/* Yields the accepted file's build-id, or else the recorded one, or one of size 0. */
MUST_CHECK struct error *file_object_build_id(struct object *object, const struct build_id **id);
/* Yields the accepted file that has the object's code, or NULL. */
MUST_CHECK struct error *file_object_code(struct object *object, const struct user_source **code);
/* Yields the accepted files that meet `needs`, as user_sources_find() does. */
MUST_CHECK struct error *file_object_sources(struct object *object, unsigned needs,
					     const struct source_roles **roles);
