/*
 * Copies a recording, and adds the build-ids of its objects while their files are still here.
 *
 * Which objects were sampled is known only in time order and after unwinding, while a faithful
 * copy keeps the order of the file. So the recording is read twice.
 */
#pragma once

#include "record/sampled_objects.h"
#include "recording/read/reader.h"
#include "recording/writer.h"

enum inject_scope {
	INJECT_NOTHING,
	INJECT_SAMPLED,
	INJECT_MAPPED
};

/*
 * `session` and `reader` are both at the start of the same recording. An id is added only if every
 * accepted source of every object at that path has it, since it will count as proof from then on.
 */
MUST_CHECK struct error *inject_build_ids(struct session *session, enum inject_scope scope,
					  struct reader *reader,
					  struct recording_writer_options output);
