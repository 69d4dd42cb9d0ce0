/* Prints a recording of `stat record`. */
#pragma once

#include "recording/read/reader.h"
#include "stat/view.h"

/* As `stat` would have. `options.layout.places` of PLACE_WHOLE asks for the recorded places. */
MUST_CHECK struct error *stat_replay(struct reader *stored, struct stat_view_options options,
				     struct sink *sink);
/* As `perf script` does: every reading of every counter. */
MUST_CHECK struct error *stat_replay_readings(struct reader *stored, struct sink *sink);
