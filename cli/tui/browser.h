/* The full-screen views, for the verbs that open them. Each returns when the user leaves it. */
#pragma once

#include "cli/tui/feed.h"
#include "output/table/report.h"
#include "profile/code/annotation.h"

/*
 * Decides whether to open a full-screen view: yes if a terminal can show one and no flag asks for
 * text. If the answer is no and the user `insists` with --tui, that is an error.
 */
MUST_CHECK struct error *tui_choose(bool wants_text, bool insists, bool *browses);

struct browser_options {
	struct histogram_options histogram;
	struct report_options report;
	struct annotation_options annotation; /* its `source` only sets how a listing starts */
	struct profile_feed *feed;	      /* NULL for a recording */
	bool enter_annotates; /* Enter annotates a line that cannot unfold, instead of opening a
				 menu */
};

/* Browses the tables of a profile. With a feed, newer profiles replace this one as they come. */
MUST_CHECK struct error *tui_browse(const struct profile *profile,
				    const struct browser_options *options);

/* Shows one function, or with NULL a table of the sampled functions to choose from. */
MUST_CHECK struct error *tui_annotate(const struct profile *profile,
				      const struct annotation_options *options,
				      const struct function *function);
