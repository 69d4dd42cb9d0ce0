/* Gives the rows of an annotation the fields that they access. */
#pragma once

#include "profile/code/annotation.h"

MUST_CHECK struct error *annotation_add_types(struct annotation *annotation, enum type_marks marks);
