/* What a new recording may take the place of. */
#pragma once

#include "base/error.h"

/* As output_check_replaceable(), and of directories only one that holds a recording and no more. */
MUST_CHECK struct error *recording_check_replaceable(const char *path);
