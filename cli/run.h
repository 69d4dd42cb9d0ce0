/* From a command line to a verb's work. */
#pragma once

#include "cli/verb.h"

/*
 * `words` begin with the verb's name and end with NULL. The verb starts from the parent's common
 * options, and leaves its exit status in the parent.
 */
MUST_CHECK struct error *run_verb(char **words, struct invocation *parent);
