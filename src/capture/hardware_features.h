/* Describes the CPU and its PMUs in a recording's header, in the features that perf has for that.
 */
#pragma once

#include "recording/info.h"

/*
 * Readers need them to tell what an event's type is, how precise it is, and what its branches and
 * raw data mean. A recording of only software events gets none. Its events must have been added.
 */
MUST_CHECK struct error *hardware_features_add(struct recording_info *info);
