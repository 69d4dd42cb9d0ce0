/* A program, a library or the vdso: an ELF file that was mapped. Each need loads on first use. */
#pragma once

#include "object/object.h"

/* That of the accepted file, or else the recorded one. Its size is 0 if neither has one. */
MUST_CHECK struct error *file_object_build_id(struct object *object, const struct build_id **id);
