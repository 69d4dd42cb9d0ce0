/* The instructions of a function that the kernel patched, as they were while it was sampled. */
#pragma once

#include "object/text_pokes.h"
#include "profile/code/annotation.h"
#include "profile/code/targets.h"

struct version_request {
	struct function_code *code; /* its bytes are overwritten */
	const struct code_changes *changes;
	const struct sampled_function *sampled; /* or NULL */
	struct time_span period; /* from its first code time to its last, inclusive */
	struct disassembler *disassembler;
	struct target_finder *finder;
};

/* Gives an empty annotation every instruction that stood there in the period, with its samples. */
MUST_CHECK struct error *list_versions(struct annotation *annotation,
				       const struct version_request *request);
