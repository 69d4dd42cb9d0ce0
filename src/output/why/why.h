/* The findings of `perfsym why`, for people and for programs. No session may be running. */
#pragma once

#include "output/why/findings.h"

MUST_CHECK struct error *why_print_text(const struct why_findings *findings, bool in_color,
					struct sink *sink);
MUST_CHECK struct error *why_print_json(const struct why_findings *findings, struct sink *sink);
