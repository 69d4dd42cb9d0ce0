#include "record/convert/background.h"

#include "record/convert/live_machine.h"
#include "record/live/backlog.h"
#include "recording/unwound_sample.h"

/* A batch has a fixed cost, so a small one waits until it spans this much time. */
#define BATCH_TIME (50 * NS_PER_MS)

struct background_converter {
	struct background_converter_options options;
	struct pool *pool;
	struct text trimmed;
	struct conversion_totals totals;
	uint64_t released_until, written_until;
	size_t files_offered; /* how many of the needed files have been seen for `held_files` */
	bool is_busy;

	/* While `is_busy`, the task has the backlog's source and all the members after it. */
	struct backlog backlog;
	struct task task;
	struct live_machine machine;
	struct table held_files;
	struct text converted;
	bool is_sound;
	struct error *failure; /* it ends all converting */
};

static void convert_batch(struct task *task, unsigned worker UNUSED)
{
	struct background_converter *converter =
		container_of(task, struct background_converter, task);

	converter->converted.size = 0;
	converter->is_sound = false;
	if (!converter->failure)
		converter->failure =
			live_machine_convert(&converter->machine, &converter->backlog.source,
					     &converter->converted, &converter->is_sound);
}

struct error *background_converter_create(const struct background_converter_options *options,
					  struct background_converter **result)
{
	AUTO(background_converter_destroyp)
	struct background_converter *converter = TRY_ALLOC(calloc(1, sizeof(*converter)));
	struct search_options search = {
		.buildid_dir = options->cache,
		.held_files = &converter->held_files,
		.may_map = options->may_map,
	};

	converter->options = *options;
	converter->task.run = convert_batch;
	backlog_init(&converter->backlog, options->info);
	TRY(live_machine_init(&converter->machine, &search, options->info));
	TRY(pool_create(2, &converter->pool));
	*result = TAKE(converter);
	return NULL;
}

void background_converter_destroy(struct background_converter *converter)
{
	if (!converter)
		return;
	pool_destroy(converter->pool);
	live_machine_free(&converter->machine);
	backlog_free(&converter->backlog);
	table_free(&converter->held_files);
	text_free(&converter->trimmed);
	text_free(&converter->converted);
	error_free(converter->failure);
	free(converter);
}

static struct error *write_records(struct background_converter *converter,
				   const struct text *records)
{
	struct record record;

	TRY(text_error(records));
	for (size_t done = 0; done < records->size; done += record.size) {
		record_identify(converter->options.info, (const uint8_t *)records->data + done,
				&record);
		TRY(series_put(converter->options.output, &record));
	}
	return NULL;
}

static struct error *write_unconverted(struct background_converter *converter,
				       const struct record *record)
{
	struct text *trimmed = &converter->trimmed;

	trimmed->size = 0;
	record_put_trimmed(trimmed, record);
	return write_records(converter, trimmed);
}

struct error *background_converter_put(struct background_converter *converter,
				       const struct record *record)
{
	struct sample sample;

	if (record->type != RECORD_SAMPLE) {
		TRY(backlog_add(&converter->backlog, record));
	} else if (sample_decode(record, &sample) && sample_needs_unwinding(record, &sample)) {
		if (!backlog_is_full(&converter->backlog))
			return backlog_add(&converter->backlog, record);
		converter->totals.lacked_time++;
	}
	return write_unconverted(converter, record);
}

static struct error *write_batch_unconverted(struct background_converter *converter)
{
	struct record_source *source = &converter->backlog.source;

	backlog_rewind(&converter->backlog);
	for (struct record record;;) {
		TRY(source->next(source, &record));
		if (!record.data)
			return NULL;
		if (record.type == RECORD_SAMPLE) {
			converter->totals.lacked_time++;
			TRY(write_unconverted(converter, &record));
		}
	}
}

static struct error *write_batch(struct background_converter *converter)
{
	converter->is_busy = false;
	converter->written_until = converter->released_until;
	if (!converter->is_sound)
		return write_batch_unconverted(converter);
	conversion_totals_add(&converter->totals, converter->machine.converter.totals);
	return write_records(converter, &converter->converted);
}

/* A program that has ended may be deleted, or its container gone, before its samples are unwound.
 */
static struct error *offer_held_files(struct background_converter *converter)
{
	const struct mapped_files *files = converter->options.files;

	while (converter->files_offered < files->needed.count) {
		const struct mapped_file *mapped = files->needed.items[converter->files_offered++];
		struct build_id id = build_cache_id(&mapped->build);

		if (!mapped->file.path)
			continue;
		TRY(table_add(&converter->held_files, held_file_key(&id), &mapped->file.fd));
		if (mapped->open_error)
			converter->machine.may_miss_files = true;
	}
	return NULL;
}

static struct error *begin_batch(struct background_converter *converter, uint64_t horizon)
{
	TRY(offer_held_files(converter));
	TRY(backlog_release(&converter->backlog, horizon));
	converter->released_until = horizon;
	converter->is_busy = converter->backlog.released;
	if (converter->is_busy)
		pool_submit(converter->pool, &converter->task);
	else
		converter->written_until = horizon;
	return NULL;
}

struct error *background_converter_step(struct background_converter *converter, uint64_t horizon,
					bool *has_written)
{
	if (converter->is_busy) {
		if (!pool_is_done(converter->pool, &converter->task))
			return NULL;
		*has_written = true;
		TRY(write_batch(converter));
	}
	if (horizon - converter->released_until < BATCH_TIME &&
	    !backlog_is_due(&converter->backlog))
		return NULL;
	return begin_batch(converter, horizon);
}

bool background_converter_is_busy(const struct background_converter *converter)
{
	return converter->is_busy;
}

uint64_t background_converter_written_until(const struct background_converter *converter)
{
	return converter->written_until;
}

static struct error *wait_for_batch(struct background_converter *converter)
{
	if (!converter->is_busy)
		return NULL;
	pool_wait(converter->pool, &converter->task, NULL);
	return write_batch(converter);
}

struct error *background_converter_finish(struct background_converter *converter, const char *name)
{
	const struct notifier *notifier = converter->options.notifier;

	TRY(wait_for_batch(converter));
	TRY(begin_batch(converter, UINT64_MAX));
	TRY(wait_for_batch(converter));
	if (converter->failure)
		notify(notifier, NOTICE_WARNING, "unwinding stopped early: %s",
		       converter->failure->message);
	conversion_totals_report(converter->totals, notifier, name);
	return NULL;
}
