/* The verbs and leading flags of perf that perfsym lacks, with our way to do their jobs. */
#pragma once

#include "base/error.h"

/* Returns a usage error if the command line, from its verb on, begins with one of them. */
MUST_CHECK struct error *perf_verb_refuse(char *const *words);
