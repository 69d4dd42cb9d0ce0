/* A comparison as CSV or JSON. docs/diff.md describes the keys. */
#pragma once

#include "diff/gate.h"
#include "diff/rows.h"
#include "output/sheet.h"

/* Call judgement_estimate() first. */
MUST_CHECK struct error *diff_sheet_write(const struct judgement *judgement,
					  const struct diff_style *style,
					  const struct regression_gate *gate, enum sheet_form form,
					  struct sink *sink);
