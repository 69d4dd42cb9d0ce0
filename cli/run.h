/* Finds the verb that a command line names, parses its flags and runs it. */
#pragma once

#include "cli/verb.h"

/*
 * `words` begins with the verb's name and ends with NULL; the parser reorders it. The verb starts
 * from the parent's common options, and leaves its exit status in the parent. The parent is
 * main()'s empty invocation, or that of `kvm`.
 */
MUST_CHECK struct error *run_verb(char **words, struct invocation *parent);
