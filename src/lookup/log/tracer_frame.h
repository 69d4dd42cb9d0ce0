/* Parses the frames of ftrace and bpftrace, which may lack a size or an offset. */
#pragma once

#include "lookup/log/log.h"

bool tracer_frame_parse(struct slice line, struct log_frame *frame);

/* Whether the line shows that a tracer wrote what follows, so that bare names there are frames. */
bool announces_tracer(struct slice line);
