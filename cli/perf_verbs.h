/* The verbs and leading flags of perf that perfsym lacks, with our way to do their jobs. */
#pragma once

#include "base/error.h"

/*
 * If a command line, from its verb on, begins with one of them, this puts our verb in its place, or
 * else returns a usage error.
 */
MUST_CHECK struct error *perf_verb_translate(char ***words);
