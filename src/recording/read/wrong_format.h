/* Telling the user what a file is, when it is not a recording. */
#pragma once

#include "base/error.h"

enum {
	FORMAT_HEAD_SIZE = 4096
};

/* `head` is the start of the file: FORMAT_HEAD_SIZE bytes, or all that there is. */
ERROR_CONSTRUCTOR struct error *error_wrong_format(const char *name, struct bytes head);
