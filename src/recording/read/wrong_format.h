/* Tells the user what kind of file was given in place of a recording. */
#pragma once

#include "base/error.h"

enum {
	FORMAT_HEAD_SIZE = 4096
};

/* `head` is the first FORMAT_HEAD_SIZE bytes of the file, or all of a shorter file. */
ERROR_CONSTRUCTOR struct error *error_wrong_format(const char *name, struct bytes head);
