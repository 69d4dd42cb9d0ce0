/* The vdso that the running kernel gave this process. */
#pragma once

#include "base/file.h"

/* A copy of it as an ELF file. It is empty if there is none. */
MUST_CHECK struct error *own_vdso_copy(struct contents *image);
