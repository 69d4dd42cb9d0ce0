/* The functions behind the sort keys of data types and data addresses, which keys.c lists. */
#pragma once

#include "profile/table/key.h"

key_reader read_type, read_type_offset, read_type_line;
key_reader read_data_symbol, read_data_object, read_data_line;
key_reader read_memory_level, read_snoop, read_tlb, read_locked, read_blocked;
key_reader read_weight, read_instruction_latency, read_pipeline_cycles;

/* Asks the objects all that the keys of data addresses would ask about a sample. */
MUST_CHECK struct error *memory_keys_ask(struct session *session,
					 const struct resolved_sample *sample);
