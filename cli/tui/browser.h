/* The full-screen views, for the verbs that open them. Each returns when the user leaves it. */
#pragma once

#include "profile/annotation.h"

/* Whether there is a terminal that can show them. Without one, print text instead. */
bool tui_is_available(void);

/*
 * Shows one function, or with NULL a table of the sampled functions to choose from. Source lines
 * are shown at first if `options` asks for them.
 */
MUST_CHECK struct error *tui_annotate(const struct profile *profile,
				      const struct annotation_options *options,
				      const struct function *function);
