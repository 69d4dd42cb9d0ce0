/*
 * Latency. A begin event is paired with the next end event of the same thread, or with the same
 * values in some fields. The span has the begin's thread and stack. See session/pair_rule.h.
 */
#include <inttypes.h>

#include "session/pair_rule.h"
#include "session/session.h"
#include "session/trackers/tracker.h"

enum {
	/* Only tail calls open several spans at one stack pointer. Past this many, the rest are
	 * over. */
	MOST_AT_ONE_STACK_POINTER = 64
};

struct pair_key {
	uint64_t pair, thread, stack_pointer, fields[PAIR_KEY_FIELDS];
};

struct open_pair {
	struct pair_key key;
	struct tracked_record begin;
	uint32_t cpu;
	size_t depth; /* how many it is nested in */
	uint64_t subject, flags;
	struct open_pair *outer; /* the one that it is nested in, or the next spare */
};

struct pair_tracker {
	struct tracker tracker;
	struct pair_rule rule;
	const struct event *event;
	struct table open; /* the innermost pair of each key, by the key's hash */
	struct open_pair *spares;
	uint64_t open_count, without_end, across_gaps;
};

static struct pair_tracker *pairs_of(const struct tracker *tracker)
{
	return container_of(tracker, struct pair_tracker, tracker);
}

static struct error *start_pairs(struct tracker *tracker, const struct session_options *options,
				 bool *applies)
{
	struct pair_tracker *pairs = pairs_of(tracker);

	for (enum span_kind kind = SPAN_LOCK; kind <= SPAN_PAIR && !pairs->event; kind++) {
		if (tracker->spans & SPAN_BIT(kind)) {
			TRY(pair_rule_find(tracker->info, kind, options->selection.pair,
					   &pairs->rule));
			TRY(tracker_span_event(tracker, kind, &pairs->event));
		}
	}
	*applies = pairs->event;
	return NULL;
}

static void free_list(struct open_pair *pair)
{
	for (struct open_pair *outer; pair; pair = outer) {
		outer = pair->outer;
		tracked_record_release(&pair->begin);
		free(pair);
	}
}

static void free_pairs(struct tracker *tracker)
{
	struct pair_tracker *pairs = pairs_of(tracker);
	struct open_pair *pair;

	table_for_each(pair, &pairs->open)
		free_list(pair);
	free_list(pairs->spares);
	table_free(&pairs->open);
	pair_rule_free(&pairs->rule);
}

static const struct event_pair *pair_with(const struct pair_rule *rule, const struct event *event)
{
	vec_for_each(pair, &rule->pairs)
		if (event == pair->begin.event || event == pair->end.event)
			return pair;
	return NULL;
}

static bool is_begin_or_end(const struct tracker *tracker, const struct event *event)
{
	return pair_with(&pairs_of(tracker)->rule, event);
}

static bool read_key_field(const struct tracepoint_field *field, struct bytes payload,
			   uint64_t *word)
{
	struct bytes bytes;

	if (field->kind == TRACEPOINT_INTEGER)
		return tracepoint_read_integer(field, payload, word);
	if (!tracepoint_read_bytes(field, payload, &bytes))
		return false;
	if (field->kind == TRACEPOINT_STRING && bytes.size)
		bytes.size = strnlen((const char *)bytes.data, bytes.size);
	*word = hash_bytes(bytes.data, bytes.size);
	return true;
}

/* Reads the stack pointer that the function had at its start. */
static bool read_stack_pointer(const struct pair_side *side, const struct sample *sample,
			       uint64_t *pointer)
{
	const struct sample_registers *registers = &sample->interrupt_registers;

	if (!sample_register(registers, side->stack_register, pointer))
		return false;
	if (side->follows_pop)
		*pointer -= registers->abi == PERF_SAMPLE_REGS_ABI_32 ? sizeof(uint32_t)
								      : sizeof(uint64_t);
	return true;
}

/* Fills in a key that has only its pair. Returns false if the sample lacks a part of it. */
static bool read_key(const struct pair_rule *rule, const struct pair_side *side,
		     const struct tracked_record *record, const struct sample *sample,
		     struct pair_key *key)
{
	if (side->stack_register && !read_stack_pointer(side, sample, &key->stack_pointer))
		return false;
	/* Each CPU has an idle task with the tid 0, and a thread in its last moments has -1. */
	if (rule->is_by_thread)
		key->thread = sample->tid > 0 ? record->context->thread->life->number
					      : ~(uint64_t)sample->cpu;
	for (size_t i = 0; i < rule->key_count; i++)
		if (!read_key_field(side->keys[i], sample->raw, &key->fields[i]))
			return false;
	/* A flush is issued at the sector 0, and completes at the sector -1. */
	if (rule->kind == SPAN_BLOCK && key->fields[1] == UINT64_MAX)
		key->fields[1] = 0;
	return true;
}

static uint64_t hash_key(const struct pair_key *key, size_t field_count)
{
	uint64_t hash = key->thread + (key->stack_pointer + key->pair) * HASH_FACTOR;

	for (size_t i = 0; i < field_count; i++)
		hash = hash_add(hash * HASH_FACTOR, key->fields[i]);
	return hash;
}

static uint64_t read_or_zero(const struct tracepoint_field *field, struct bytes payload)
{
	uint64_t value;

	return field && tracepoint_read_integer(field, payload, &value) ? value : 0;
}

static struct error *take_begin(struct pair_tracker *pairs, struct open_pair *open,
				const struct pair_key *key, uint64_t hash,
				const struct tracked_record *record, const struct sample *sample)
{
	const struct pair_rule *rule = &pairs->rule;
	struct open_pair *pair = open;

	if (open && (rule->repeats != BEGIN_NESTS ||
		     (key->stack_pointer && open->depth == MOST_AT_ONE_STACK_POINTER))) {
		bool has_gap =
			tracker_has_gap(&pairs->tracker, open->begin.record.time, sample->time);

		if (rule->repeats == BEGIN_CONTINUES && !has_gap)
			return NULL;
		++*(has_gap ? &pairs->across_gaps : &pairs->without_end);
	} else {
		TRY(table_reserve(&pairs->open, 1));
		pair = pairs->spares ?: TRY_ALLOC(calloc(1, sizeof(*pair)));
		pairs->spares = pair->outer;
		pairs->open_count++;
		pair->key = *key;
		pair->outer = open;
		pair->depth = open ? open->depth + 1 : 0;
		if (open)
			table_remove(&pairs->open, hash, open);
		TRY(table_add(&pairs->open, hash, pair));
	}
	pair->cpu = sample->cpu;
	pair->subject = read_or_zero(rule->subject, sample->raw);
	pair->flags = read_or_zero(rule->flags, sample->raw);
	return tracked_record_hold(&pair->begin, record);
}

static struct error *emit_pair(struct pair_tracker *pairs, const struct open_pair *pair,
			       const struct tracked_record *end, const struct sample *sample)
{
	uint64_t begin = pair->begin.record.time;
	struct span span = {
		.begin = begin,
		.cpu = pair->cpu,
		.kind = (uint8_t)pairs->rule.kind,
		.subject = pair->subject,
		.flags = pair->flags,
		.result = read_or_zero(pairs->rule.result, sample->raw),
		.end = end->record,
		.end_context = end->context,
	};

	if (sample->time < begin || tracker_has_gap(&pairs->tracker, begin, sample->time)) {
		pairs->across_gaps++;
		return NULL;
	}
	return tracker_emit_span(&pairs->tracker, &pair->begin, pairs->event, sample->time - begin,
				 &span);
}

static struct error *take_end(struct pair_tracker *pairs, struct open_pair *pair, uint64_t hash,
			      const struct tracked_record *record, const struct sample *sample)
{
	TRY(emit_pair(pairs, pair, record, sample));
	TRY(table_reserve(&pairs->open, 1));
	table_remove(&pairs->open, hash, pair);
	if (pair->outer)
		TRY(table_add(&pairs->open, hash, pair->outer));
	tracked_record_release(&pair->begin);
	pair->outer = pairs->spares;
	pairs->spares = pair;
	pairs->open_count--;
	return NULL;
}

static struct error *take_side(struct tracker *tracker, const struct tracked_record *record,
			       const struct sample *sample, UNUSED bool *is_replaced)
{
	struct pair_tracker *pairs = pairs_of(tracker);
	const struct pair_rule *rule = &pairs->rule;
	const struct event_pair *events = pair_with(rule, record->record.event);
	bool is_begin = record->record.event == events->begin.event;
	struct pair_key key = { (uint64_t)(events - rule->pairs.items) };
	struct open_pair *open;

	if (!read_key(rule, is_begin ? &events->begin : &events->end, record, sample, &key))
		return NULL;

	uint64_t hash = hash_key(&key, rule->key_count);

	table_for_each_match(open, &pairs->open, hash)
		if (memcmp(&open->key, &key, sizeof(key)) == 0)
			break;
	if (is_begin)
		return take_begin(pairs, open, &key, hash, record, sample);
	return open ? take_end(pairs, open, hash, record, sample) : NULL;
}

static void warn_of_dropped_pairs(const struct tracker *tracker, const struct notifier *notifier)
{
	const struct pair_tracker *pairs = pairs_of(tracker);
	uint64_t unended = pairs->without_end + pairs->open_count;

	tracker_warn_of_gaps(tracker, notifier, pairs->across_gaps);
	/* A thread's last system call never returns. */
	if (unended)
		notify(notifier, pairs->rule.kind == SPAN_SYSCALL ? NOTICE_DETAIL : NOTICE_NOTE,
		       "%s: left out %" PRIu64 " span%s whose end was not recorded",
		       tracker->info->path, unended, unended == 1 ? "" : "s");
}

const struct tracker_type pair_tracker = {
	.size = sizeof(struct pair_tracker),
	.start = start_pairs,
	.free = free_pairs,
	.wants_event = is_begin_or_end,
	.take_sample = take_side,
	.warn = warn_of_dropped_pairs,
};
