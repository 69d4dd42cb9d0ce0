/* Parses --source and -M, which `annotate` shares with the browsers of `report` and `top`. */
#pragma once

#include "cli/verb.h"
#include "profile/code/annotation.h"

MUST_CHECK struct error *annotation_flags_parse(enum flag_choice source, const char *syntax,
						struct annotation_options *options);
