/* Telling the user what a file is, when it is not a recording. */
#pragma once

#include "base/error.h"

enum {
	REFUSAL_HEAD_SIZE = 4096
};

/* `head` is the start of the file: REFUSAL_HEAD_SIZE bytes, or all that there is. */
ERROR_CONSTRUCTOR struct error *refuse_as_recording(const char *name, struct bytes head);
