/*
 * Lists the instructions of a function that the kernel patched, as they were while it was sampled.
 */
#pragma once

#include "object/text_pokes.h"
#include "profile/code/annotation.h"
#include "profile/code/targets.h"

struct version_request {
	struct function_code *code; /* its bytes are overwritten */
	const struct code_changes *changes;
	const struct sampled_function *sampled;
	struct time_span period; /* from the function's first code time to its last, inclusive */
	struct disassembler *disassembler;
	struct target_finder *finder;
};

/* Fills an empty annotation with every instruction that existed in the period, and its samples. */
MUST_CHECK struct error *list_versions(struct annotation *annotation,
				       const struct version_request *request);
