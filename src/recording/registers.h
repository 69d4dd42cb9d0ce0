/* The names of the registers in samples, by the numbers that the kernel gives them for perf. */
#pragma once

#include "base/arch.h"

/* Each of the sixteen takes two numbers, of which the first has its low half. */
#define X86_XMM_REGISTERS (~0ULL << 32)

/* Returns NULL for a number that has no name. */
const char *register_name(enum arch arch, unsigned number);
