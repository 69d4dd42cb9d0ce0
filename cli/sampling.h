/* Runs `record`: its command, its signals and the orders that it gets. */
#pragma once

#include "cli/process/control.h"
#include "cli/process/workload.h"
#include "record/recorder.h"

/*
 * `workload` has been forked and not released, or is zeroed. Sets `exit_status` to the command's,
 * unless an order or --max-size ended the recording first.
 */
MUST_CHECK struct error *sampling_run(const struct recorder_options *options,
				      struct workload *workload, struct control *control,
				      int *exit_status);
