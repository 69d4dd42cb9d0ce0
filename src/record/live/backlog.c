#include "record/live/backlog.h"

#include "base/sort.h"
#include "recording/losses.h"
#include "recording/unwound_sample.h"

static struct error *next_record(struct record_source *source, struct record *record)
{
	struct backlog *backlog = container_of(source, struct backlog, source);
	const struct record_pile *sorted = &backlog->sorted;

	*record = (struct record){ 0 };
	if (backlog->next < backlog->released) {
		const char *data =
			sorted->records.data + sorted->queue.items[backlog->next++].offset;

		record_identify(source->info, (const uint8_t *)data, record);
	}
	return NULL;
}

void backlog_init(struct backlog *backlog, struct recording_info *info)
{
	*backlog = (struct backlog){ .source = { next_record, info } };
}

void backlog_free(struct backlog *backlog)
{
	text_free(&backlog->added.records);
	text_free(&backlog->sorted.records);
	vec_free(&backlog->added.queue);
	vec_free(&backlog->sorted.queue);
}

struct error *backlog_add(struct backlog *backlog, const struct record *record)
{
	struct record_pile *added = &backlog->added;
	size_t offset = added->records.size;

	record_put_trimmed(&added->records, record);
	TRY(text_error(&added->records));
	return vec_push(&added->queue, (struct queued_record){ record->time, offset,
							       added->records.size - offset });
}

static struct error *note_losses(struct backlog *backlog)
{
	const uint8_t *records = (const uint8_t *)backlog->added.records.data;
	struct record record;

	vec_for_each(queued, &backlog->added.queue)
		if (record_identify(backlog->source.info, records + queued->offset, &record))
			TRY(loss_log_note(backlog->source.losses, &record));
	return NULL;
}

/*
 * The few records that are left over join the bytes of the many that were added, and the two piles
 * then trade buffers. In the queue they stay first, so that equal times keep their order.
 */
struct error *backlog_release(struct backlog *backlog, uint64_t horizon)
{
	struct record_pile *added = &backlog->added, *sorted = &backlog->sorted;
	struct text spent = sorted->records;
	size_t count = 0, left_over = 0;

	for (size_t i = backlog->next; i < sorted->queue.count; i++)
		left_over += sorted->queue.items[i].size;
	if (!text_reserve(&added->records, left_over))
		return error_no_memory();
	TRY(vec_reserve(&sorted->queue, added->queue.count));

	for (size_t i = backlog->next; i < sorted->queue.count; i++) {
		struct queued_record old = sorted->queue.items[i];

		sorted->queue.items[count++] =
			(struct queued_record){ old.time, added->records.size, old.size };
		text_put(&added->records, spent.data + old.offset, old.size);
	}
	if (backlog->source.losses)
		TRY(note_losses(backlog));
	vec_for_each(queued, &added->queue)
		sorted->queue.items[count++] = *queued;
	sorted->queue.count = count;
	sorted->records = added->records;
	added->records = spent;
	added->records.size = added->queue.count = backlog->next = backlog->released = 0;

	TRY(sort_by_key(sorted->queue.items, count, sizeof(struct queued_record)));
	backlog->released =
		count_keys_up_to(sorted->queue.items, count, sizeof(struct queued_record), horizon);
	return NULL;
}
