/* Writes one function's annotated code as JSON for the HTML page. page/format.js has the format. */
#pragma once

#include "output/flamegraph/parts.h"
#include "profile/code/annotation.h"

/* Lets several threads look for the parts that calls lead to. */
struct callee_finder {
	pthread_mutex_t lock;
	struct stack_labels *labels; /* under `lock` */
	const struct page_parts *parts;
	size_t recording; /* that the calls are in */
};

/* Sets a part's `listing` and `has_source`. The numbers of its places are those of its sites. */
MUST_CHECK struct error *put_listing(struct page_part *part, struct annotator *annotator,
				     const struct annotation *annotation,
				     struct callee_finder *callees);
