/* Looks up each distinct frame of a log once, in every build that it may be of. */
#pragma once

#include "lookup/answer.h"
#include "lookup/log/builds.h"
#include "lookup/log/code_check.h"

/* What one build has at a frame, or why it has nothing. */
struct site_match {
	struct logged_build *build;
	struct lookup_answer answer;
	enum place_role role;
	struct source_lines lines;

	const char *problem; /* NULL if it fits */
	const char *lack;    /* it fits, but why it adds nothing to the log; or NULL */
	bool refutes_build;  /* the log cannot be of this build */
};

struct frame_site {
	struct log_frame frame; /* the first like it, with its own copy of the text */
	VEC(struct site_match) matches;
	const char *problem; /* why there are none */
	bool is_variable;    /* so it is no frame */
};

/* Set up `builds`, and zero the rest. */
struct site_cache {
	struct build_finder builds;
	struct table by_frame;
	struct arena arena;
};

struct frame_sites {
	VEC(const struct frame_site *) list; /* parallel to a batch's frames */
};

MUST_CHECK struct error *sites_find(struct site_cache *cache, const struct log_batch *batch,
				    struct frame_sites *sites);
void site_cache_free(struct site_cache *cache);
