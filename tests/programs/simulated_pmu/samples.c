/*
 * Adds to the samples of cpu-clock what only hardware has. The branches are the calls that lead to
 * the sampled instruction, found by frame pointers: the latest was mispredicted, and the Nth latest
 * took N cycles. With LBR call stacks the chain loses its callers, so only the branches have them.
 */
#include <string.h>
#include <unistd.h>

#include "simulator.h"

enum {
	CALL_SIZE = 5,
	MAX_BRANCHES = 32,
	RECORD_WORDS = 8192,
};

#define WEIGHTS (300 | 20ULL << 32 | 1ULL << 48)
#define WORDS_BEFORE_COUNTERS                                                           \
	(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | \
	 PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU |  \
	 PERF_SAMPLE_PERIOD)

struct copier {
	const uint64_t *from;
	uint64_t *to;
};

static void copy(struct copier *copier, size_t words)
{
	while (words--)
		*copier->to++ = *copier->from++;
}

static size_t bits(uint64_t mask)
{
	return (size_t)__builtin_popcountll(mask);
}

static void copy_counters(struct copier *copier, uint64_t format)
{
	size_t times =
		bits(format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING));
	size_t each = 1 + bits(format & (PERF_FORMAT_ID | PERF_FORMAT_LOST));

	copy(copier, times + (format & PERF_FORMAT_GROUP ? 1 + *copier->from * each : each));
}

static void put_branches(struct copier *copier, uint64_t wanted, const uint64_t *frames,
			 size_t frame_count)
{
	size_t count = frame_count > MAX_BRANCHES ? MAX_BRANCHES : frame_count - !!frame_count;

	*copier->to++ = count;
	if (wanted & PERF_SAMPLE_BRANCH_HW_INDEX)
		*copier->to++ = ~0ULL;
	for (size_t i = 0; i < count; i++) {
		*copier->to++ = frames[i + 1] - CALL_SIZE;
		*copier->to++ = frames[i];
		*copier->to++ = (i ? 2 : 1) | (i + 1) << 4;
	}
	for (size_t i = 0; i < count && wanted & SAMPLE_BRANCH_COUNTERS; i++)
		*copier->to++ = 1;
}

/* The real sample of an event with branches has a chain, whether or not one was asked for. */
static void copy_chain_to_branches(struct copier *copier, const struct perf_event_attr *attr)
{
	bool has_branches = attr->sample_type & PERF_SAMPLE_BRANCH_STACK;
	bool has_chain = attr->sample_type & PERF_SAMPLE_CALLCHAIN;
	size_t length = has_chain || has_branches ? *copier->from++ : 0, user = length;
	const uint64_t *chain = copier->from;

	copier->from += length;
	for (size_t i = 0; i < length; i++)
		if (chain[i] == PERF_CONTEXT_USER)
			user = i + 1;
	if (has_chain) {
		bool is_cut = has_branches && user < length &&
			      attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK;
		size_t kept = *copier->to++ = is_cut ? user + 1 : length;

		memcpy(copier->to, chain, kept * sizeof(*chain));
		copier->to += kept;
	}
	if (attr->sample_type & PERF_SAMPLE_RAW)
		copy(copier, ((uint32_t)*copier->from + sizeof(uint32_t)) / sizeof(uint64_t));
	if (has_branches)
		put_branches(copier, attr->branch_sample_type, chain + user, length - user);
}

/* Each half holds its own number. The real sample has AX if no general register was asked for. */
static void add_vector_registers(struct copier *copier, uint64_t mask)
{
	copy(copier, 1 + bits((uint32_t)mask));
	copier->from += !(uint32_t)mask;
	for (uint64_t left = mask & XMM_REGISTERS; left; left &= left - 1)
		*copier->to++ = (uint64_t)__builtin_ctzll(left);
}

static size_t complete_sample(const struct perf_event_attr *attr, const uint64_t *sample,
			      size_t size, uint64_t *out)
{
	struct copier copier = { sample, out };
	uint64_t has = attr->sample_type;

	copy(&copier, 1 + bits(has & WORDS_BEFORE_COUNTERS));
	if (has & PERF_SAMPLE_READ)
		copy_counters(&copier, attr->read_format);
	copy_chain_to_branches(&copier, attr);
	if (has & PERF_SAMPLE_REGS_USER)
		copy(&copier, 1 + (*copier.from ? bits(attr->sample_regs_user) : 0));
	if (has & PERF_SAMPLE_STACK_USER)
		copy(&copier, 1 + (*copier.from ? *copier.from / sizeof(uint64_t) + 1 : 0));
	if (has & PERF_SAMPLE_WEIGHT_TYPE) {
		copier.from++;
		*copier.to++ = has & PERF_SAMPLE_WEIGHT ? (uint32_t)WEIGHTS : WEIGHTS;
	}
	copy(&copier, bits(has & (PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_TRANSACTION)));
	if (has & PERF_SAMPLE_REGS_INTR && attr->sample_regs_intr & XMM_REGISTERS)
		add_vector_registers(&copier, attr->sample_regs_intr);
	copy(&copier, size / sizeof(uint64_t) - (size_t)(copier.from - sample));
	size = (size_t)(copier.to - out) * sizeof(uint64_t);
	memcpy((char *)out + offsetof(struct perf_event_header, size), &(uint16_t){ size }, 2);
	return size;
}

static uint64_t *word_at(struct perf_event_mmap_page *ring, uint64_t position)
{
	return (uint64_t *)((char *)ring + ring->data_offset + position % ring->data_size);
}

void ring_forward(const struct simulated_event *owner)
{
	static uint64_t record[RECORD_WORDS], completed[2 * RECORD_WORDS];
	struct perf_event_mmap_page *real = owner->real_ring, *shown = owner->shown_ring;

	while (real->data_tail != __atomic_load_n(&real->data_head, __ATOMIC_ACQUIRE)) {
		const struct simulated_event *event = owner;
		const uint64_t *words = record;
		struct perf_event_header header;

		memcpy(&header, word_at(real, real->data_tail), sizeof(header));

		size_t size = header.size;

		for (size_t i = 0; i < size / 8; i++)
			record[i] = *word_at(real, real->data_tail + 8 * i);
		if (header.type == PERF_RECORD_SAMPLE &&
		    owner->attr.sample_type & PERF_SAMPLE_IDENTIFIER)
			event = simulated_event_by_id(record[1]);
		if (header.type == PERF_RECORD_SAMPLE && event && event->pmu) {
			size = complete_sample(&event->attr, record, size, completed);
			words = completed;
		}
		if (shown->data_head + size - shown->data_tail > shown->data_size)
			return;
		for (size_t i = 0; i < size / 8; i++)
			*word_at(shown, shown->data_head + 8 * i) = words[i];
		__atomic_store_n(&shown->data_head, shown->data_head + size, __ATOMIC_RELEASE);
		__atomic_store_n(&real->data_tail, real->data_tail + header.size, __ATOMIC_RELEASE);
	}
}
