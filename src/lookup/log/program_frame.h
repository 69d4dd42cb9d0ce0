/* Parses the places in programs that the kernel, glibc and the sanitizers report. */
#pragma once

#include "lookup/log/log.h"

bool program_frame_parse(struct slice line, struct log_frame *frame);

/*
 * arm64 names the map of a fault in one line, and gives the pc in a later one. The first function
 * leaves the map's start as the frame's address, and the second completes the frame.
 */
bool program_map_parse(struct slice line, struct log_frame *frame);
bool program_map_place(struct log_frame *frame, uint64_t program_counter);
