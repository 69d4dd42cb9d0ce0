/* Spells the parts of a sample's data source, which says where an access found its data. */
#pragma once

#include "base/text.h"

/* Each appends perf's words for one part, such as "L1 hit", or "N/A". */
typedef void data_source_printer(struct text *text, uint64_t source);

data_source_printer data_source_put_operation, data_source_put_level, data_source_put_snoop;
data_source_printer data_source_put_tlb, data_source_put_lock, data_source_put_block;
