#include "recording/read/deferred.h"

#include "base/sort.h"
#include "recording/sample.h"

/* Once the waiting samples take this much memory, further samples are yielded at once. */
#define MAX_WAITING_SIZE (256 * MIB)

struct waiting_sample {
	struct waiting_sample *next;
	uint64_t cookie, sequence;
	struct record record;
	uint8_t copy[];
};

bool recording_defers_chains(const struct recording_info *info)
{
	vec_for_each(event, &info->events)
		if (event_has_flag(*event, ATTR_FLAG_DEFER_CALLCHAIN))
			return true;
	return false;
}

static void enqueue(struct sample_queue *queue, struct waiting_sample *sample)
{
	sample->next = NULL;
	*(queue->first ? &queue->last->next : &queue->first) = sample;
	queue->last = sample;
}

static struct waiting_sample *dequeue(struct sample_queue *queue)
{
	struct waiting_sample *sample = queue->first;

	if (sample)
		queue->first = sample->next;
	return sample;
}

static void free_queue(struct sample_queue *queue)
{
	while (queue->first)
		free(dequeue(queue));
}

static struct error *hold(struct deferred_joiner *joiner, const struct record *record,
			  const struct sample *sample)
{
	struct sample_queue *queue = table_get(&joiner->threads, (uint32_t)sample->tid);

	if (!queue) {
		AUTO_FREE struct sample_queue *created = TRY_ALLOC(calloc(1, sizeof(*created)));

		TRY(table_add(&joiner->threads, (uint32_t)sample->tid, created));
		queue = TAKE(created);
	}

	struct waiting_sample *waiting = TRY_ALLOC(malloc(sizeof(*waiting) + record->size));

	*waiting = (struct waiting_sample){
		.cookie = sample->deferred_cookie,
		.sequence = joiner->sequence++,
		.record = *record,
	};
	waiting->record.data = memcpy(waiting->copy, record->data, record->size);
	waiting->record.is_stable = false;
	joiner->waiting_size += sizeof(*waiting) + record->size;
	enqueue(queue, waiting);
	return NULL;
}

static void release_thread(struct deferred_joiner *joiner, int32_t tid)
{
	struct sample_queue *queue = table_get(&joiner->threads, (uint32_t)tid);

	if (queue) {
		table_remove(&joiner->threads, (uint32_t)tid, queue);
		joiner->ready = *queue;
		free(queue);
	}
}

static struct error *release_all(struct deferred_joiner *joiner)
{
	struct numbered_sample {
		uint64_t sequence;
		_Alignas(uint64_t) struct waiting_sample *sample;
	};
	AUTO(vec_free) VEC(struct numbered_sample) all = { 0 };
	struct sample_queue *queue;

	table_for_each(queue, &joiner->threads)
		for (struct waiting_sample *each = queue->first; each; each = each->next)
			TRY(vec_push(&all, (struct numbered_sample){ each->sequence, each }));
	TRY(sort_by_key(all.items, all.count, sizeof(struct numbered_sample)));
	vec_for_each(each, &all)
		enqueue(&joiner->ready, each->sample);
	table_for_each(queue, &joiner->threads)
		free(queue);
	table_free(&joiner->threads);
	return NULL;
}

/* Reads one record. A sample with a deferred chain waits; any other becomes the trigger. */
static struct error *advance(struct deferred_joiner *joiner)
{
	struct record *record = &joiner->trigger;
	struct sample sample;
	struct task_record task;

	TRY(joiner->inner->next(joiner->inner, record));
	if (!record->data)
		TRY(release_all(joiner));
	else if (record->type == RECORD_CALLCHAIN_DEFERRED)
		release_thread(joiner, record_sample_id(record).tid);
	else if (record->type == RECORD_EXIT && record_decode_task(record, &task))
		release_thread(joiner, task.tid);
	else if (record->type == RECORD_SAMPLE && joiner->waiting_size < MAX_WAITING_SIZE &&
		 sample_decode(record, &sample) && sample.deferred_cookie)
		return hold(joiner, record, &sample);
	joiner->has_trigger = true;
	return NULL;
}

static bool completes(const struct record *trigger, const struct waiting_sample *sample)
{
	struct deferred_record deferred;

	return trigger->data && trigger->type == RECORD_CALLCHAIN_DEFERRED &&
	       record_decode_deferred(trigger, &deferred) && deferred.cookie == sample->cookie;
}

struct error *deferred_joiner_next(struct deferred_joiner *joiner, struct record *record)
{
	free(TAKE(joiner->yielded));
	while (!joiner->has_trigger)
		TRY(advance(joiner));

	struct waiting_sample *sample = joiner->yielded = dequeue(&joiner->ready);

	if (!sample) {
		*record = joiner->trigger;
		joiner->has_trigger = false;
		return NULL;
	}
	*record = sample->record;
	record->deferred = completes(&joiner->trigger, sample) ? joiner->trigger.data : NULL;
	joiner->waiting_size -= sizeof(*sample) + record->size;
	return NULL;
}

void deferred_joiner_free(struct deferred_joiner *joiner)
{
	struct sample_queue *queue;

	table_for_each(queue, &joiner->threads) {
		free_queue(queue);
		free(queue);
	}
	table_free(&joiner->threads);
	free_queue(&joiner->ready);
	free(joiner->yielded);
	*joiner = (struct deferred_joiner){ 0 };
}
