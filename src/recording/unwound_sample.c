#include "recording/unwound_sample.h"

#include "recording/feature_encoding.h"
#include "recording/format.h"

#define WORD sizeof(uint64_t)

bool sample_needs_unwinding(const struct record *record, const struct sample *sample)
{
	const struct perf_event_attr *attr = &record->event->attr;

	/* A guest's sample has the stack of the host thread that runs it. */
	if (!sample->user_registers.abi || !sample->user_stack_capacity ||
	    !(attr->sample_type & PERF_SAMPLE_CALLCHAIN) || sample->deferred_cookie ||
	    attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK ||
	    mode_is_guest(cpu_mode_of(record->misc)))
		return false;
	/* The kernel marks each part of a chain. One without markers may hold any frames. */
	for (size_t i = 0; i < sample->chain_length; i++) {
		uint64_t entry = load_u64(sample->chain, i);

		if ((!i || entry >= PERF_CONTEXT_MAX) && entry != PERF_CONTEXT_KERNEL)
			return false;
	}
	return true;
}

static void put_between(struct text *out, const void *start, const void *end)
{
	text_put(out, start, (size_t)((const uint8_t *)end - (const uint8_t *)start));
}

/* Appends the record up to `end`, as the start of one that has `size` bytes. */
static void put_start(struct text *out, const struct record *record, const void *end, size_t size)
{
	struct record_header header = { record->type, record->misc, (uint16_t)size };

	text_put(out, &header, sizeof(header));
	put_between(out, record->data + sizeof(header), end);
}

/* Returns the sample's fields after the stack copy and its filled size. */
static struct bytes fields_after_stack(const struct record *record, const struct sample *sample)
{
	const uint8_t *start = sample->user_stack.data + sample->user_stack_capacity + WORD;

	return (struct bytes){ start, (size_t)(record->data + record->size - start) };
}

void record_put_trimmed(struct text *out, const struct record *record)
{
	struct sample sample;

	if (record->type != RECORD_SAMPLE ||
	    !(record->event->attr.sample_type & PERF_SAMPLE_STACK_USER) ||
	    !sample_decode(record, &sample)) {
		text_put(out, record->data, record->size);
		return;
	}

	struct bytes filled = sample.user_stack;
	/* A word stays unfilled, to show that the stack ended before the copy did. */
	size_t capacity = (size_t)align_up(filled.size, WORD) + WORD;

	if (capacity >= sample.user_stack_capacity) {
		text_put(out, record->data, record->size);
		return;
	}

	struct bytes rest = fields_after_stack(record, &sample);

	put_start(out, record, filled.data - WORD,
		  record->size - (sample.user_stack_capacity - capacity));
	put_u64(out, capacity);
	text_put(out, filled.data, filled.size);
	text_repeat(out, 0, capacity - filled.size);
	put_u64(out, filled.size);
	text_put(out, rest.data, rest.size);
}

bool sample_put_unwound(struct text *out, const struct record *record, const struct sample *sample,
			const struct unwound_chain *chain)
{
	const uint8_t *old_chain = sample->chain,
		      *after_chain = old_chain + sample->chain_length * WORD,
		      *registers = (const uint8_t *)sample->user_registers.values - WORD;
	struct bytes rest = fields_after_stack(record, sample);
	struct {
		uint64_t registers_abi, capacity;
		char mark[WORD - 1];
		uint8_t end;
		uint64_t filled;
	} no_copy = { PERF_SAMPLE_REGS_ABI_NONE, WORD, .end = chain->end };
	size_t size = (size_t)(registers - record->data) + (1 + chain->length) * WORD +
		      sizeof(no_copy) + rest.size;

	if (!chain->length || size > RECORD_MAX_SIZE)
		return false;
	memcpy(no_copy.mark, UNWOUND_MARK, sizeof(no_copy.mark));
	put_start(out, record, old_chain - WORD, size);
	put_u64(out, sample->chain_length + 1 + chain->length);
	put_between(out, old_chain, after_chain);
	put_u64(out, PERF_CONTEXT_USER);
	text_put(out, chain->addresses, chain->length * WORD);
	put_between(out, after_chain, registers);
	text_put(out, &no_copy, sizeof(no_copy));
	text_put(out, rest.data, rest.size);
	return true;
}
