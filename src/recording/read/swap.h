/* Converts the attributes and records of a machine with the other byte order, in place. */
#pragma once

#include "recording/info.h"

void swap_attr(struct perf_event_attr *attr);

/* Swaps a whole record whose header is swapped already. record.h lists what stays unswapped. */
void swap_record_body(const struct recording_info *info, uint8_t *data);
