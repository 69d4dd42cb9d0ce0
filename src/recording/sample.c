#include "recording/sample.h"

#define WORD sizeof(uint64_t)

#define ONE_WORD_FIELDS                                                                 \
	(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | \
	 PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU |  \
	 PERF_SAMPLE_PERIOD)

static inline uint64_t take_word(const uint8_t **next)
{
	*next += WORD;
	return load_u64(*next - WORD, 0);
}

static inline uint64_t word_if(struct cursor *body, uint64_t is_present)
{
	return is_present ? cursor_u64(body) : 0;
}

static size_t count_bits(uint64_t bits)
{
	return (size_t)__builtin_popcountll(bits);
}

static size_t counter_time_words(uint64_t format)
{
	return count_bits(format &
			  (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING));
}

/* A lone counter has the times after its value; a group has them once, before its counters. */
static size_t counter_words(uint64_t format)
{
	return 1 + count_bits(format & (PERF_FORMAT_ID | READ_FORMAT_LOST)) +
	       (format & PERF_FORMAT_GROUP ? 0 : counter_time_words(format));
}

static inline void decode_counters(struct cursor *body, uint64_t format, struct sample *sample)
{
	uint64_t count = 1;

	if (format & PERF_FORMAT_GROUP) {
		count = cursor_u64(body);
		cursor_take_array(body, counter_time_words(format), WORD);
	}
	sample->counters = cursor_take_array(body, count, counter_words(format) * WORD);
	sample->counter_count = (size_t)count;
}

static NEVER_INLINE void decode_deferral(const struct record *record, struct sample *sample)
{
	struct deferred_record deferred = { 0 };

	sample->deferred_cookie = load_u64(sample->chain, sample->chain_length - 1);
	sample->chain_length -= 2;
	if (record->deferred) {
		struct record later = record_at(record->deferred);

		record_decode_deferred(&later, &deferred);
	}
	sample->deferred_chain = deferred.chain;
	sample->deferred_chain_length = deferred.length;
}

static ALWAYS_INLINE void decode_chain(struct cursor *body, const struct record *record,
				       struct sample *sample)
{
	uint64_t length = cursor_u64(body);

	sample->chain = cursor_take_array(body, length, WORD);
	sample->chain_length = (size_t)length;
	sample->deferred_cookie = sample->deferred_chain_length = 0;
	if (!body->overrun && length >= 2 &&
	    unlikely(load_u64(sample->chain, sample->chain_length - 2) == CONTEXT_USER_DEFERRED))
		decode_deferral(record, sample);
}

static struct sample_registers decode_registers(struct cursor *body, uint64_t mask)
{
	uint64_t abi = cursor_u64(body);

	if (abi == PERF_SAMPLE_REGS_ABI_NONE)
		return (struct sample_registers){ 0 };
	return (struct sample_registers){ abi, mask, cursor_take(body, count_bits(mask) * WORD) };
}

static struct bytes take_bytes(struct cursor *body, uint64_t size)
{
	return (struct bytes){ cursor_take(body, size), (size_t)size };
}

static void decode_stack(struct cursor *body, struct sample *sample)
{
	struct bytes copy = take_bytes(body, cursor_u64(body));
	uint64_t filled = word_if(body, copy.size);

	sample->user_stack = (struct bytes){ copy.data, (size_t)MIN(filled, copy.size) };
	sample->user_stack_capacity = copy.size;
}

/* The kernel copies no stack without registers, so no sample of its own has the mark. */
static void split_off_unwound(struct sample *sample)
{
	const uint8_t *mark = sample->user_stack.data;
	size_t start = sample->chain_length;

	sample->unwound = (struct unwound_chain){ 0 };
	if (sample->user_stack_capacity != WORD || sample->user_registers.abi ||
	    memcmp(mark, UNWOUND_MARK, WORD - 1) != 0)
		return;
	while (start && load_u64(sample->chain, start - 1) < PERF_CONTEXT_MAX)
		start--;
	if (!start || load_u64(sample->chain, start - 1) != PERF_CONTEXT_USER)
		return;
	sample->unwound = (struct unwound_chain){ (const uint8_t *)sample->chain + start * WORD,
						  sample->chain_length - start, mark[WORD - 1] };
	sample->chain_length = start - 1;
}

static void decode_weight(struct cursor *body, uint64_t has, struct sample *sample)
{
	uint64_t word = cursor_u64(body);

	sample->weight = word;
	if (has & PERF_SAMPLE_WEIGHT_STRUCT) {
		sample->weight = (uint32_t)word;
		sample->instruction_latency = (uint16_t)(word >> 32);
		sample->pipeline_cycles = (uint16_t)(word >> 48);
	}
}

static void decode_after_branches(struct cursor *body, const struct perf_event_attr *attr,
				  struct sample *sample)
{
	uint64_t has = attr->sample_type;

	if (has & PERF_SAMPLE_REGS_USER)
		sample->user_registers = decode_registers(body, attr->sample_regs_user);
	if (has & PERF_SAMPLE_STACK_USER)
		decode_stack(body, sample);
	if (has & (PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT))
		decode_weight(body, has, sample);
	sample->data_source = word_if(body, has & PERF_SAMPLE_DATA_SRC);
	sample->transaction = word_if(body, has & PERF_SAMPLE_TRANSACTION);
	if (has & PERF_SAMPLE_REGS_INTR)
		sample->interrupt_registers = decode_registers(body, attr->sample_regs_intr);
	sample->physical_address = word_if(body, has & PERF_SAMPLE_PHYS_ADDR);
	sample->cgroup = word_if(body, has & PERF_SAMPLE_CGROUP);
	sample->data_page_size = word_if(body, has & PERF_SAMPLE_DATA_PAGE_SIZE);
	sample->code_page_size = word_if(body, has & PERF_SAMPLE_CODE_PAGE_SIZE);
	if (has & PERF_SAMPLE_AUX)
		sample->aux = take_bytes(body, cursor_u64(body));
}

static bool ends_with_last_field(struct cursor rest, const struct event *event, uint64_t counters)
{
	struct sample unused;

	cursor_take_array(&rest, counters, WORD);
	decode_after_branches(&rest, &event->attr, &unused);
	return !rest.overrun && !rest.left;
}

uint64_t sample_branch_counters(const struct event *event, uint64_t branch_count,
				struct cursor rest)
{
	uint64_t expected = event->has_branch_counters ? branch_count : 0;
	uint64_t otherwise = branch_count - expected;
	bool knows_every_field = event->attr.sample_type < PERF_SAMPLE_WEIGHT_STRUCT << 1;

	return knows_every_field && !ends_with_last_field(rest, event, expected) &&
			       ends_with_last_field(rest, event, otherwise)
		       ? otherwise
		       : expected;
}

static void decode_branches(struct cursor *body, const struct event *event, struct sample *sample)
{
	uint64_t count = cursor_u64(body);

	word_if(body, event->attr.branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX);
	sample->branches = cursor_take_array(body, count, BRANCH_WORDS * WORD);
	sample->branch_count = (size_t)count;
	cursor_take_array(body, sample_branch_counters(event, count, *body), WORD);
}

void sample_prepare(struct sample *sample, const struct event *event)
{
	*sample = (struct sample){
		.pid = -1,
		.tid = -1,
		.cpu = NO_CPU,
		.period = event->attr.sample_period ?: 1,
	};
}

/* Decodes the one-word fields up to the period. The caller has checked the record's size. */
static inline const uint8_t *decode_words(const uint8_t *next, uint64_t has, struct sample *sample)
{
	if (has & PERF_SAMPLE_IDENTIFIER)
		sample->id = take_word(&next);
	if (has & PERF_SAMPLE_IP)
		sample->ip = RUNTIME_ADDR(take_word(&next));
	if (has & PERF_SAMPLE_TID) {
		sample->pid = (int32_t)load_u32(next, 0);
		sample->tid = (int32_t)load_u32(next, 1);
		next += WORD;
	}
	if (has & PERF_SAMPLE_TIME)
		sample->time = take_word(&next);
	if (has & PERF_SAMPLE_ADDR)
		sample->addr = RUNTIME_ADDR(take_word(&next));
	if (has & PERF_SAMPLE_ID)
		sample->id = take_word(&next);
	if (has & PERF_SAMPLE_STREAM_ID)
		sample->stream_id = take_word(&next);
	if (has & PERF_SAMPLE_CPU) {
		sample->cpu = load_u32(next, 0);
		next += WORD;
	}
	if (has & PERF_SAMPLE_PERIOD)
		sample->period = take_word(&next);
	return next;
}

static NEVER_INLINE bool decode_varying(const struct record *record, const uint8_t *next,
					struct sample *sample)
{
	const struct perf_event_attr *attr = &record->event->attr;
	struct cursor body = cursor_over(next, (size_t)(record->data + record->size - next), false);

	if (attr->sample_type & PERF_SAMPLE_READ)
		decode_counters(&body, attr->read_format, sample);
	if (attr->sample_type & PERF_SAMPLE_CALLCHAIN)
		decode_chain(&body, record, sample);
	if (attr->sample_type & PERF_SAMPLE_RAW)
		sample->raw = take_bytes(&body, cursor_u32(&body));
	if (attr->sample_type & PERF_SAMPLE_BRANCH_STACK)
		decode_branches(&body, record->event, sample);
	decode_after_branches(&body, attr, sample);
	if (body.overrun)
		return false;
	split_off_unwound(sample);
	return true;
}

bool sample_decode_prepared(const struct record *record, struct sample *sample)
{
	uint64_t has = record->event->attr.sample_type;
	size_t fixed_size = record->event->in_sample.size + (has & PERF_SAMPLE_PERIOD ? WORD : 0);

	if (unlikely(record->size < fixed_size))
		return false;

	const uint8_t *next = decode_words(record->data + RECORD_HEADER_SIZE, has, sample);
	struct cursor body = cursor_over(next, record->size - fixed_size, false);

	/* Most samples end here, or with a call chain or a payload. */
	if (unlikely(has & ~(uint64_t)(ONE_WORD_FIELDS | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_RAW)))
		return decode_varying(record, next, sample);
	if (has & PERF_SAMPLE_CALLCHAIN)
		decode_chain(&body, record, sample);
	if (has & PERF_SAMPLE_RAW)
		sample->raw = take_bytes(&body, cursor_u32(&body));
	return !body.overrun;
}

bool sample_decode(const struct record *record, struct sample *sample)
{
	sample_prepare(sample, record->event);
	return sample_decode_prepared(record, sample);
}

struct bytes record_payload(const struct record *record)
{
	struct sample sample;

	return sample_decode(record, &sample) ? sample.raw : (struct bytes){ 0 };
}

struct sample_branch sample_branch(const struct sample *sample, size_t index)
{
	struct {
		uint64_t from, to;
		uint64_t mispredicted : 1, predicted : 1, in_transaction : 1, aborted : 1;
		uint64_t cycles : 16, type : 4, speculation : 2, new_type : 4;
	} entry;

	memcpy(&entry, (const uint8_t *)sample->branches + index * sizeof(entry), sizeof(entry));
	return (struct sample_branch){
		.from = RUNTIME_ADDR(entry.from),
		.to = RUNTIME_ADDR(entry.to),
		.cycles = entry.cycles,
		.type = entry.type,
		.new_type = entry.new_type,
		.speculation = entry.speculation,
		.mispredicted = entry.mispredicted,
		.predicted = entry.predicted,
		.in_transaction = entry.in_transaction,
		.aborted = entry.aborted,
	};
}

struct sample_counter sample_counter(const struct event *event, const struct sample *sample,
				     size_t index)
{
	uint64_t format = event->attr.read_format;
	size_t value = index * counter_words(format);
	size_t id = value + 1 + (format & PERF_FORMAT_GROUP ? 0 : counter_time_words(format));

	return (struct sample_counter){
		.id = format & PERF_FORMAT_ID ? load_u64(sample->counters, id) : 0,
		.value = load_u64(sample->counters, value),
	};
}

bool sample_register(const struct sample_registers *registers, unsigned number, uint64_t *value)
{
	if (!registers->values || number >= 64 || !(registers->mask >> number & 1))
		return false;
	*value = load_u64(registers->values, count_bits(registers->mask & ((1ULL << number) - 1)));
	return true;
}
