/* The value of -g: [TYPE][,THRESHOLD[,LIMIT]][,ORDER][,KEY][,VALUE], in any order. */
#pragma once

#include "cli/verb.h"
#include "profile/table/call_tree.h"

/* Parses the value of -g, and changes only the options that it gives. Words may be abbreviated. */
MUST_CHECK struct error *graph_flag_parse(const char *text, struct graph_options *options,
					  enum flag_choice *callers_first);

/* Returns false unless `text` is a number from 0 to 100 and nothing else. */
bool parse_percent(const char *text, double *percent);
