/*
 * Copies a recording while its files are still here, to add their build-ids or to unwind its
 * stacks.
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

/* The sessions and the reader are all at the start of the same recording, each on its own source.
 */
struct inject_request {
	struct reader *reader;
	struct session *for_objects;
	struct session *for_unwinding; /* NULL unless stack copies are to become call chains */
	enum inject_scope scope;
	struct recording_writer_options output;
};

/*
 * An id is added only if every accepted source of every object at that path has it, since it will
 * count as proof from then on.
 */
MUST_CHECK struct error *inject(const struct inject_request *request);
