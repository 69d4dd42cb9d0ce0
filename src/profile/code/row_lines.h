/* Gives the rows of an annotation their source lines. */
#pragma once

#include "profile/code/annotation.h"
#include "profile/code/source_text.h"

/* What an annotator keeps between functions. Set `files.recording`, and zero the rest. */
struct line_finder {
	struct source_files files;
	struct source_lines lines;
};

MUST_CHECK struct error *annotation_add_lines(struct annotation *annotation,
					      struct line_finder *finder,
					      const struct annotation_options *options,
					      const struct resolve_options *names);
void line_finder_free(struct line_finder *finder);
