/*
 * Prints the findings of `perfsym why` as text or as JSON. The session must not be running, because
 * the verdicts of its objects are read without their locks.
 */
#pragma once

#include "output/why/findings.h"

struct why_style {
	bool in_color;
	bool is_verbose; /* also list the paths that were tried in vain, and all folded names */
};

MUST_CHECK struct error *why_print_text(const struct why_findings *findings, struct why_style style,
					struct sink *sink);
MUST_CHECK struct error *why_print_json(const struct why_findings *findings, struct sink *sink);
