#include "resolve/pipeline.h"

/* Enough that no worker idles while the owner is busy with a batch of its own. */
enum {
	BATCHES_PER_JOB = 4
};

static struct batch *batch_number(const struct pipeline *pipeline, uint64_t number)
{
	return &pipeline->batches.items[number & (pipeline->batches.count - 1)];
}

static void fill_next(struct pipeline *pipeline)
{
	pipeline->filling = batch_number(pipeline, pipeline->submitted);
	pipeline->filling->number = pipeline->submitted + 1;
}

struct error *pipeline_init(struct pipeline *pipeline, struct pool *pool,
			    struct batch_context context)
{
	unsigned jobs = pool_jobs(pool);
	size_t count = 1;

	while (jobs > 1 && count < jobs * BATCHES_PER_JOB)
		count *= 2;
	*pipeline = (struct pipeline){ .pool = pool, .context = context };
	TRY(vec_resize(&pipeline->batches, count));
	vec_for_each(batch, &pipeline->batches) {
		batch->task.run = batch_run;
		batch->context = &pipeline->context;
		batch->items = TRY_ALLOC(malloc(BATCH_ITEMS * sizeof(*batch->items)));
	}
	fill_next(pipeline);
	return NULL;
}

static struct error *retire_oldest(struct pipeline *pipeline)
{
	struct batch *batch = batch_number(pipeline, pipeline->retired++);
	struct sink *sink = pipeline->context.consumer->sink;

	pool_wait(pipeline->pool, &batch->task);

	struct error *error = sink ? text_flush(&batch->output, sink) : NULL;

	error = error_first(TAKE(batch->error), error);
	batch_clear(batch);
	return error;
}

static struct error *submit(struct pipeline *pipeline)
{
	struct batch *batch = pipeline->filling;
	bool is_serial = pipeline->context.consumer->is_serial;

	batch->first_sequence = pipeline->sequence;
	pipeline->sequence += batch->count;
	pipeline->submitted++;
	if (is_serial)
		batch_run(&batch->task, 0);
	else
		pool_submit(pipeline->pool, &batch->task);
	if (is_serial || pipeline->submitted - pipeline->retired == pipeline->batches.count)
		TRY(retire_oldest(pipeline));
	fill_next(pipeline);
	return NULL;
}

struct error *pipeline_add(struct pipeline *pipeline, const struct batch_item *item)
{
	if (unlikely(item != pipeline_draft(pipeline)))
		*pipeline_draft(pipeline) = *item;
	TRY(batch_accept_draft(pipeline->filling));
	return batch_is_full(pipeline->filling) ? submit(pipeline) : NULL;
}

struct error *pipeline_drain(struct pipeline *pipeline)
{
	if (pipeline->filling->count)
		TRY(submit(pipeline));
	while (pipeline->retired < pipeline->submitted)
		TRY(retire_oldest(pipeline));
	return NULL;
}

void pipeline_abandon(struct pipeline *pipeline)
{
	vec_for_each(batch, &pipeline->batches) {
		pool_cancel(pipeline->pool, &batch->task);
		batch_clear(batch);
	}
	pipeline->retired = ++pipeline->submitted;
	fill_next(pipeline);
}

void pipeline_free(struct pipeline *pipeline)
{
	vec_for_each(batch, &pipeline->batches)
		batch_free(batch);
	vec_free(&pipeline->batches);
}
