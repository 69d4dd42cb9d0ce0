/*
 * Decodes PERF_RECORD_SAMPLE. Arrays are not copied: they point into the record and may be
 * misaligned, so read them with load_u64().
 */
#pragma once

#include "recording/sample_id.h"

struct sample_branch {
	struct runtime_addr from, to;
	uint16_t cycles;
	uint8_t type, new_type, speculation;
	bool mispredicted, predicted, in_transaction, aborted;
};

struct sample_registers {
	uint64_t abi;  /* PERF_SAMPLE_REGS_ABI_*; NONE when there are no values */
	uint64_t mask; /* which of perf's register numbers `values` holds, lowest first */
	const void *values;
};

struct sample_counter {
	uint64_t id, value;
};

/* The user frames of a sample that was unwound before it was stored: see unwound_sample.h. */
struct unwound_chain {
	const void *addresses;
	size_t length; /* 0 if the sample was not unwound */
	uint8_t end;   /* enum stack_end, untrusted */
};

/* Fields that were not recorded are zero, except as noted. */
struct sample {
	struct runtime_addr ip, addr;
	int32_t pid, tid; /* -1 if not recorded */
	uint32_t cpu;	  /* NO_CPU if not recorded */
	uint64_t time, id, stream_id;
	uint64_t period; /* if not recorded, the event's fixed period or 1 */
	uint64_t weight, data_source, transaction, physical_address, cgroup;
	uint64_t data_page_size, code_page_size;
	uint16_t instruction_latency, pipeline_cycles;

	const void *chain; /* addresses and PERF_CONTEXT_* markers, innermost first */
	size_t chain_length;
	const void *deferred_chain; /* user addresses that follow `chain`, its marker left out */
	size_t deferred_chain_length;
	uint64_t deferred_cookie;     /* names the CALLCHAIN_DEFERRED record that completes it */
	struct unwound_chain unwound; /* follows `chain`, its marker left out */

	const void *branches; /* see sample_branch() */
	size_t branch_count;
	const void *counters; /* PERF_SAMPLE_READ; see sample_counter() */
	size_t counter_count;

	struct sample_registers user_registers, interrupt_registers;
	struct bytes user_stack; /* the part that the kernel filled */
	size_t user_stack_capacity;
	struct bytes raw, aux;
};

/* Returns false if the record is shorter than its fields. Safe from any thread. */
bool sample_decode(const struct record *record, struct sample *sample);

/*
 * sample_decode() in two steps: sample_prepare() sets an event's defaults once, and
 * sample_decode_prepared() can then decode any number of that event's samples into the same struct.
 */
void sample_prepare(struct sample *sample, const struct event *event);
bool sample_decode_prepared(const struct record *record, struct sample *sample);

/* Returns a sample's `raw`, which is empty if the sample is malformed. */
struct bytes record_payload(const struct record *record);

/*
 * Returns how many words of branch counters begin `rest`, the part of a sample after its branch
 * stack. There is one for each branch if any event of the group asks for them. If the sample's size
 * contradicts that, the size wins: a killed recording has lost its group descriptions, and not
 * every PMU driver writes what was asked.
 */
uint64_t sample_branch_counters(const struct event *event, uint64_t branch_count,
				struct cursor rest);

/* The length of `chain` in the record, where any unwound frames and their marker follow it. */
static inline size_t sample_stored_chain_length(const struct sample *sample)
{
	return sample->chain_length + (sample->unwound.length ? 1 + sample->unwound.length : 0);
}

struct sample_branch sample_branch(const struct sample *sample, size_t index);
struct sample_counter sample_counter(const struct event *event, const struct sample *sample,
				     size_t index);

/* Returns false if perf's register `number` was not recorded. */
bool sample_register(const struct sample_registers *registers, unsigned number, uint64_t *value);
