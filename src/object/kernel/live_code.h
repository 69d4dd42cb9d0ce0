/* Reads an object's code from a kcore, if one holds the recorded code at the recorded address. */
#pragma once

#include "object/kernel/kallsyms_source.h"

/* The kcore chosen for one object. A zeroed struct has not chosen yet. */
struct live_code {
	struct once once;
	const struct kernel_snapshot *snapshot; /* NULL if no kcore was accepted */
	const struct module_id *module_id;
};

/* Reads at most `limit` bytes, and leaves `result` unchanged if there are none. */
MUST_CHECK struct error *live_code_read(struct object *object, struct live_code *live,
					const struct code_request *request, uint64_t limit,
					struct code_read *result);

typedef struct error *code_reader(struct object *object, const struct code_request *request,
				  struct code_read *result);

/* Calls the reader that the request names. CODE_BEST tries the live code, and then the file. */
MUST_CHECK struct error *read_live_or_file(struct object *object,
					   const struct code_request *request,
					   code_reader *read_live, code_reader *read_file,
					   struct code_read *result);
