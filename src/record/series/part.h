/* One recording that a recorder writes, with a header of its own. */
#pragma once

#include "record/destination.h"
#include "record/live/capture.h"
#include "record/mapped_files.h"
#include "recording/writer.h"

/* What all the recordings of a recorder share. What it points at must outlive them. */
struct recording_part_options {
	struct capture *capture;
	const struct mapped_files *listed; /* for the header's build-ids; NULL to list none */
	struct module_keeper *modules;	   /* for the kcore_dir */
	bool keeps_kcore;
	int compression_level;
	struct stop_request *stop;
};

/* A zeroed part is closed. */
struct recording_part {
	const struct recording_part_options *options;
	struct destination destination;
	/* A copy of the capture's info that owns only its build-ids and its arena. */
	struct recording_info header;
	struct recording_writer *writer;
	uint64_t samples;
};

/* Close the part even after a failure. It has no name until destination_publish(). */
MUST_CHECK struct error *recording_part_open(const struct recording_part_options *options,
					     const char *path, struct recording_part *part);
void recording_part_close(struct recording_part *part);

MUST_CHECK struct error *recording_part_put(struct recording_part *part,
					    const struct record *record);

/* Completes the header. Call it after a failed write too. */
MUST_CHECK struct error *recording_part_finish(struct recording_part *part);
/* Adds the kcore_dir, if one is wanted, to a finished part that has its name. */
MUST_CHECK struct error *recording_part_keep_kcore(struct recording_part *part);
