/* Reads the vdso that the running kernel gave this process. */
#pragma once

#include "base/file.h"

/* Copies the vdso as an ELF image, which is empty if there is no vdso. */
MUST_CHECK struct error *own_vdso_copy(struct contents *image);
