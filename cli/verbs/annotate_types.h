/* The work of `annotate --data-type`. */
#pragma once

#include "output/annotation.h"
#include "profile/code/function_search.h"

struct type_listing_request {
	const char *name; /* of the types to show, with or without "struct"; "" for all */
	double percent_limit;
	const struct annotation_style *style;
	struct json *json; /* an open object; NULL for text */
};

/* Lists the types that the functions accessed, which must be among `samples` or have none. */
MUST_CHECK struct error *list_sampled_types(const struct type_listing_request *request,
					    const struct function_samples *samples,
					    const struct function_list *functions,
					    struct text *out);
