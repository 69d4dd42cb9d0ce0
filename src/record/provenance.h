/* Says in a new recording where and how it was made. */
#pragma once

#include "recording/info.h"

/* Sets the host's name, kernel and architecture, our version, and this process's command line. */
MUST_CHECK struct error *recording_describe_provenance(struct recording_info *info);
