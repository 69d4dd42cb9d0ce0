/* A histogram as CSV or JSON. Each event has its own rows, even if it shares a table. */
#pragma once

#include "output/table/report.h"

/* Prints in the form that `options->form` names. */
MUST_CHECK struct error *report_print_sheet(const struct histogram *histogram,
					    const struct report_options *options,
					    struct sink *sink);
