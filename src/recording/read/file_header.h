/* Reads what precedes and follows the records of a file or pipe. */
#pragma once

#include "base/notifier.h"
#include "recording/info.h"
#include "recording/read/byte_source.h"

struct record_extent {
	struct file_section section; /* within the input */
	bool is_truncated;	     /* its end is missing, and the user has been warned */
};

/* Fills in `info`. It fails only if there can be no records to read. */
MUST_CHECK struct error *file_header_read(struct byte_source *input,
					  const struct notifier *notifier,
					  struct recording_info *info,
					  struct record_extent *records);
