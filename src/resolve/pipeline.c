#include "resolve/pipeline.h"

/* Enough that no worker idles while the owner is busy with a batch of its own. */
enum {
	BATCHES_PER_JOB = 4
};

struct error *pipeline_init(struct pipeline *pipeline, struct pool *pool,
			    struct batch_context context)
{
	unsigned jobs = pool_jobs(pool);

	*pipeline = (struct pipeline){ .pool = pool, .context = context };
	TRY(vec_resize(&pipeline->batches, jobs == 1 ? 1 : jobs * BATCHES_PER_JOB));
	vec_for_each(batch, &pipeline->batches) {
		batch->task.run = batch_run;
		batch->context = &pipeline->context;
	}
	return NULL;
}

static struct batch *batch_number(const struct pipeline *pipeline, uint64_t number)
{
	return &pipeline->batches.items[number % pipeline->batches.count];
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
	struct batch *batch = batch_number(pipeline, pipeline->submitted++);

	batch->first_sequence = pipeline->sequence;
	pipeline->sequence += batch->items.count;
	if (pipeline->context.consumer->is_serial) {
		batch_run(&batch->task, 0);
		return retire_oldest(pipeline);
	}
	pool_submit(pipeline->pool, &batch->task);
	if (pipeline->submitted - pipeline->retired == pipeline->batches.count)
		return retire_oldest(pipeline);
	return NULL;
}

struct error *pipeline_add(struct pipeline *pipeline, struct batch_item item)
{
	struct batch *batch = batch_number(pipeline, pipeline->submitted);

	TRY(batch_add(batch, item));
	return batch_is_full(batch) ? submit(pipeline) : NULL;
}

struct error *pipeline_drain(struct pipeline *pipeline)
{
	if (batch_number(pipeline, pipeline->submitted)->items.count)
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
	pipeline->retired = pipeline->submitted;
}

void pipeline_free(struct pipeline *pipeline)
{
	vec_for_each(batch, &pipeline->batches)
		batch_free(batch);
	vec_free(&pipeline->batches);
}
