/* The fields that a PMU adds to a sample, in perf's words. */
#pragma once

#include "output/script/frames.h"

/* `form` is one of SCRIPT_BRANCH_FIELDS. */
void script_put_branches(struct text *text, const struct resolved_sample *sample, unsigned form,
			 struct frame_style style);

void script_put_registers(struct text *text, const struct sample_registers *registers,
			  enum arch arch);

/* Where a load or store found its data: "|OP LOAD|LVL L1 hit|SNP None|..." after the number. */
void script_put_data_source(struct text *text, uint64_t source);

/* " 4K", " 2M" or " N/A" */
void script_put_page_size(struct text *text, uint64_t size);
