/* Turning what a machine of the other byte order wrote into ours, in place. */
#pragma once

#include "recording/info.h"

void swap_attr(struct perf_event_attr *attr);

/* Of a whole record whose header has been turned already. record.h says what stays as it is. */
void swap_record_body(const struct recording_info *info, uint8_t *data);
