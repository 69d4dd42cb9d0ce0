/* The full-screen views, for the verbs that open them. Each returns when the user leaves it. */
#pragma once

#include "cli/tui/feed.h"
#include "output/table/report.h"
#include "profile/code/annotation.h"

/*
 * They are used if a terminal can show them, unless a flag asks for text. It is an error if they
 * are not, and the user `insists` with --tui.
 */
MUST_CHECK struct error *tui_choose(bool wants_text, bool insists, bool *browses);

struct browser_options {
	struct histogram_options histogram;
	struct report_options report;
	struct annotation_options annotation; /* its `source` only sets how a listing starts */
	struct feed *feed;		      /* NULL for a recording */
	bool enter_annotates; /* where it has nothing to unfold; else it opens a menu */
};

/* The tables of a profile. With a feed, that is only the first profile. */
MUST_CHECK struct error *tui_browse(const struct profile *profile,
				    const struct browser_options *options);

/* Shows one function, or with NULL a table of the sampled functions to choose from. */
MUST_CHECK struct error *tui_annotate(const struct profile *profile,
				      const struct annotation_options *options,
				      const struct function *function);
