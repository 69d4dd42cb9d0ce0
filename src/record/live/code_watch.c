#include "record/live/code_watch.h"

#include <unistd.h>

#include "record/live/snapshot.h"
#include "recording/sample.h"

/* Turning the function tracer on pokes every function, which makes a few MiB of records at once. */
#define RING_SIZE (2 * MIB)
#define ALL_RINGS_SIZE (32 * MIB)
#define CHUNK_SIZE 64 /* no two functions share one */

struct error *code_watch_listen(struct code_watch *watch, const struct capture_plan *plan)
{
	const struct number_set *cpus = &plan->target.online_cpus;
	size_t size = RING_SIZE;

	if (!plan->can_watch_code_everywhere)
		return NULL;
	while (size * cpus->list.count > ALL_RINGS_SIZE && size > 64 * KIB)
		size /= 2;
	return listeners_open(&watch->listeners, plan->code_watcher, cpus,
			      size / (size_t)getpagesize());
}

/* Appends the function's code to `copies`, or nothing. */
static struct error *copy_code(struct code_watch *watch, struct ksymbol_change *change)
{
	const struct bpf_function *fetched = bpf_programs_find(&watch->programs, change->start);
	struct text *copies = &watch->copies;

	if (!text_reserve(copies, change->size))
		return error_no_memory();
	change->copy = copies->size;
	if (fetched && fetched->size == change->size) {
		memcpy(copies->data + change->copy, fetched->code, fetched->size);
		change->copy_size = fetched->size;
	} else if (watch->kcore) {
		TRY(kcore_read(watch->kcore, change->start, copies->data + change->copy,
			       change->size, &change->copy_size));
	}
	copies->size += change->copy_size;
	return NULL;
}

static struct error *set_missing(struct code_watch *watch, struct runtime_addr start, uint32_t size,
				 bool is_missing)
{
	uint64_t end = align_up(start.value + size, CHUNK_SIZE) / CHUNK_SIZE;

	for (uint64_t chunk = start.value / CHUNK_SIZE; chunk < end; chunk++) {
		bool was_missing = table_get(&watch->missing, chunk);

		if (is_missing && !was_missing)
			TRY(table_add(&watch->missing, chunk, watch));
		if (was_missing && !is_missing)
			table_remove(&watch->missing, chunk, watch);
	}
	return NULL;
}

void code_watch_see_sample(struct code_watch *watch, const struct record *record)
{
	struct sample sample;

	if (watch->missing.count && cpu_mode_of(record->misc) == MODE_KERNEL &&
	    sample_decode(record, &sample) &&
	    table_get(&watch->missing, sample.ip.value / CHUNK_SIZE))
		watch->samples_in_missing_code++;
}

static struct error *put_copy(struct code_watch *watch, const struct synthesizer *to,
			      const struct ksymbol_change *change)
{
	if (change->copy_size)
		synthesize_code(to, change->start,
				(struct bytes){ (const uint8_t *)watch->copies.data + change->copy,
						change->copy_size });
	bpf_programs_forget(&watch->programs, change->start);
	return set_missing(watch, change->start, change->size, !change->copy_size);
}

struct error *code_watch_start(struct code_watch *watch, const struct kallsyms *kallsyms,
			       const struct synthesizer *to)
{
	AUTO(vec_free) struct generated_code code = { 0 };

	TRY(generated_code_list(kallsyms, watch->kcore, &code));
	TRY(bpf_programs_fetch_new(&watch->programs));
	vec_for_each(function, &code.functions) {
		struct ksymbol_change arrival = {
			.start = function->start,
			.size = snapshot_generated_function(to, function, &watch->programs),
		};

		watch->copies.size = 0;
		TRY(copy_code(watch, &arrival));
		TRY(put_copy(watch, to, &arrival));
	}
	return NULL;
}

struct code_event_reader {
	struct code_watch *watch;
	struct synthesizer to;
};

static struct error *pass_on(void *context, const struct perf_event_header *header)
{
	struct code_event_reader *reader = context;
	struct record record = record_at((const uint8_t *)header);
	struct text_poke_record poke;
	struct ksymbol_record ksymbol;
	struct lost_record lost;

	/* The trailer is the time alone. */
	reader->to.time = load_u64(record.data + record.size - sizeof(uint64_t), 0);
	if (record.type == RECORD_LOST && record_decode_lost(&record, &lost))
		reader->watch->lost_records += lost.count;
	if (record.type == RECORD_TEXT_POKE && record_decode_text_poke(&record, &poke))
		synthesize_text_poke(&reader->to, &poke);
	if (record.type != RECORD_KSYMBOL || !record_decode_ksymbol(&record, &ksymbol))
		return NULL;
	synthesize_ksymbol(&reader->to, &ksymbol);
	if (ksymbol.kind != PERF_RECORD_KSYMBOL_TYPE_BPF)
		return NULL;
	return vec_push(&reader->watch->changes,
			(struct ksymbol_change){ reader->to.time, ksymbol.start, ksymbol.size,
						 ksymbol.is_unregister });
}

static struct error *read_events(struct code_watch *watch, const struct synthesizer *to)
{
	return listeners_read(&watch->listeners, pass_on,
			      &(struct code_event_reader){ watch, *to });
}

/*
 * Whether a copy may show other code. kcore has a function only until it is unregistered, whereas a
 * program fetched with bpf(2) stays right unless its address is registered again.
 */
static bool is_copy_in_doubt(const struct code_watch *watch, const struct ksymbol_change *change)
{
	vec_for_each(other, &watch->changes)
		if (other->time > change->time && other->start.value == change->start.value &&
		    (!other->is_unregister || !bpf_programs_find(&watch->programs, change->start)))
			return true;
	return false;
}

/* Copies the code that was announced, and then makes sure that it was still in place. */
static struct error *put_new_code(struct code_watch *watch, struct synthesizer to)
{
	size_t count = watch->changes.count;

	watch->copies.size = 0;
	TRY(bpf_programs_fetch_new(&watch->programs));
	vec_for_each(change, &watch->changes)
		if (!change->is_unregister)
			TRY(copy_code(watch, change));
	TRY(read_events(watch, &to));
	for (struct ksymbol_change *change = watch->changes.items;
	     change < watch->changes.items + count; change++) {
		to.time = change->time;
		if (change->is_unregister)
			continue;
		TRY(is_copy_in_doubt(watch, change)
			    ? set_missing(watch, change->start, change->size, true)
			    : put_copy(watch, &to, change));
	}
	watch->changes.count -= count;
	memmove(watch->changes.items, watch->changes.items + count,
		watch->changes.count * sizeof(struct ksymbol_change));
	return NULL;
}

struct error *code_watch_update(struct code_watch *watch, const struct synthesizer *to)
{
	enum {
		MAX_PASSES = 4 /* so that a storm of programs cannot keep us from the samples */
	};

	TRY(read_events(watch, to));
	for (unsigned pass = 0; watch->changes.count && pass < MAX_PASSES; pass++)
		TRY(put_new_code(watch, *to));
	return NULL;
}

void code_watch_close(struct code_watch *watch)
{
	listeners_close(&watch->listeners);
	bpf_programs_free(&watch->programs);
	vec_free(&watch->changes);
	text_free(&watch->copies);
	table_free(&watch->missing);
}
