/* The parts of session_warn(), which says what may have spoiled a session's results. */
#pragma once

#include "object/catalog.h"
#include "session/workers.h"

/* Warns of samples that were lost, or that are malformed in the recording at `path`. */
void warn_of_missing_samples(const struct notifier *notifier, const struct session_totals *totals,
			     const char *path);
/* Warns of sources that were used although they were refused or could not be verified. */
void warn_of_doubtful_sources(const struct catalog *catalog);
/* Warns if code without frame pointers broke many call chains, and names the dsos at fault. */
void warn_of_broken_chains(const struct catalog *catalog, const struct workers *workers,
			   const struct session_totals *totals);
/* Warns if many stacks are cut short, or many samples have no symbol. */
void warn_of_poor_samples(const struct notifier *notifier, const struct session_totals *totals);
