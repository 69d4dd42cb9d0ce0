/*
 * Regular expressions in the syntax that Perl, Go and pprof share. A match never backtracks, so no
 * pattern takes exponential time. Any number of threads may use a pattern at once.
 */
#pragma once

#include "base/error.h"

struct pattern;

/* Errors begin with `flag`, which must outlive the pattern. */
MUST_CHECK struct error *pattern_compile(const char *flag, const char *source,
					 struct pattern **pattern);
void pattern_destroy(struct pattern *pattern);

/* Finds out whether the pattern matches any part of `text`, which must be valid UTF-8. */
MUST_CHECK struct error *pattern_test(const struct pattern *pattern, const char *text,
				      bool *matches);
