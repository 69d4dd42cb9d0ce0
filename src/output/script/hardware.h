/* Prints the branch stack, registers, data source and page sizes of a sample as perf does. */
#pragma once

#include "output/script/frames.h"

/* Appends the sample's branch stack. `form` is one bit of SCRIPT_BRANCH_FIELDS. */
void script_put_branches(struct text *text, const struct resolved_sample *sample, uint64_t form,
			 struct frame_style style);

/* `number` is perf's for the register. */
void script_put_register_name(struct text *text, enum arch arch, unsigned number);
void script_put_registers(struct text *text, const struct sample_registers *registers,
			  enum arch arch);

/* Appends a perf_mem_data_src in hex, and then decoded: "|OP LOAD|LVL L1 hit|SNP None|...". */
void script_put_data_source(struct text *text, uint64_t source);

/* Appends text such as " 4K" or " 2M", or " N/A" for a size of 0. */
void script_put_page_size(struct text *text, uint64_t size);
