/* Reads the header, attributes and feature sections of a perf.data file, or a pipe's header. */
#pragma once

#include "base/notifier.h"
#include "recording/info.h"
#include "recording/read/byte_source.h"

/* Where the records of a file are. */
struct record_extent {
	struct file_section section; /* within the input */
	bool is_truncated;	     /* its end is missing, and the user has been warned */
};

/* Fills in `info` and `records`. Damage is an error only if it leaves no records to read. */
MUST_CHECK struct error *file_header_read(struct byte_source *input,
					  const struct notifier *notifier,
					  struct recording_info *info,
					  struct record_extent *records);
