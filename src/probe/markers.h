/* Finds the sites of an SDT marker. */
#pragma once

#include "capture/probe_event.h"
#include "probe/user_code.h"

/* Adds a site for each use of the marker. `location` has its name, and maybe its provider. */
MUST_CHECK struct error *markers_add_sites(const struct user_code *code,
					   const struct probe_location *location,
					   struct probe *probe);

/* Says that there is no such marker, and which the file has. */
MUST_CHECK struct error *markers_explain_none(const struct user_code *code,
					      const struct probe_location *location);
