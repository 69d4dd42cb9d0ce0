#include "resolve/pipeline.h"

enum {
	/* Enough that no worker idles while the owner is busy with a batch of its own. */
	BATCHES_PER_JOB = 4,
	MOST_BATCHES_AHEAD = 256,
};

#define MOST_BYTES_AHEAD (24 * MIB)

static struct batch **queued(struct pipeline *pipeline, uint64_t number)
{
	return &pipeline->queue[number % PIPELINE_CAPACITY];
}

static struct error *fill_next(struct pipeline *pipeline)
{
	struct batch *batch;

	/* So that putting any batch back cannot fail. */
	TRY(vec_reserve(&pipeline->spares, (size_t)(pipeline->filled - pipeline->retired) + 2));
	if (pipeline->spares.count)
		batch = pipeline->spares.items[--pipeline->spares.count];
	else
		batch = TRY_ALLOC(batch_create(&pipeline->context));
	if (pipeline->filling)
		*queued(pipeline, pipeline->filled++) = pipeline->filling;
	pipeline->filling = batch;
	batch->number = pipeline->filled + 1;
	return NULL;
}

struct error *pipeline_init(struct pipeline *pipeline, struct pool *pool,
			    struct batch_context context)
{
	pipeline->pool = pool;
	pipeline->context = context;
	pipeline->width = pool_jobs(pool) == 1 ? 1 : pool_jobs(pool) * BATCHES_PER_JOB;
	return fill_next(pipeline);
}

static void launch_waiting(struct pipeline *pipeline)
{
	while (pipeline->launched < pipeline->filled &&
	       pipeline->launched - pipeline->retired < pipeline->width) {
		struct batch *batch = *queued(pipeline, pipeline->launched++);

		batch->output = pipeline->spare_output;
		pipeline->spare_output = (struct text){ 0 };
		if (pipeline->context.consumer->is_serial)
			batch_run(&batch->task, 0);
		else
			pool_submit(pipeline->pool, &batch->task);
	}
}

static void put_back_oldest(struct pipeline *pipeline)
{
	struct batch *batch = *queued(pipeline, pipeline->retired++);

	batch_clear(batch);
	text_free(&pipeline->spare_output);
	pipeline->spare_output = batch->output;
	batch->output = (struct text){ 0 };
	pipeline->spares.items[pipeline->spares.count++] = batch;
}

static struct error *retire_down_to(struct pipeline *pipeline, size_t count)
{
	struct sink *sink = pipeline->context.consumer->sink;

	while (pipeline->filled - pipeline->retired > count) {
		struct batch *batch = *queued(pipeline, pipeline->retired);

		launch_waiting(pipeline);
		pool_wait(pipeline->pool, &batch->task);

		struct error *error = sink ? text_flush(&batch->output, sink) : NULL;

		error = error_first(TAKE(batch->error), error);
		put_back_oldest(pipeline);
		TRY(error);
	}
	return NULL;
}

static bool may_work_ahead(struct pipeline *pipeline, const struct batch *batch)
{
	pipeline->bytes_ahead += batch->record_bytes;
	if (!pipeline->obstacle || pool_is_done(pipeline->pool, pipeline->obstacle) ||
	    pipeline->filled - pipeline->retired >= MOST_BATCHES_AHEAD ||
	    pipeline->bytes_ahead > MOST_BYTES_AHEAD) {
		pipeline->obstacle = NULL;
		pipeline->bytes_ahead = 0;
	}
	return pipeline->obstacle;
}

static struct error *submit(struct pipeline *pipeline)
{
	struct batch *batch = pipeline->filling;

	batch->first_sequence = pipeline->sequence;
	TRY(fill_next(pipeline));
	pipeline->sequence += batch->count;
	if (pipeline->context.consumer->is_serial)
		return retire_down_to(pipeline, 0);
	launch_waiting(pipeline);
	if (may_work_ahead(pipeline, batch))
		return batch_make_user_frames(batch, 0);
	return retire_down_to(pipeline, pipeline->width - 1);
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
	return retire_down_to(pipeline, 0);
}

void pipeline_abandon(struct pipeline *pipeline)
{
	while (pipeline->retired < pipeline->filled) {
		pool_cancel(pipeline->pool, &(*queued(pipeline, pipeline->retired))->task);
		put_back_oldest(pipeline);
	}
	batch_clear(pipeline->filling);
	pipeline->launched = pipeline->retired = ++pipeline->filled;
	pipeline->filling->number = pipeline->filled + 1;
}

void pipeline_free(struct pipeline *pipeline)
{
	vec_for_each(batch, &pipeline->spares)
		batch_destroy(*batch);
	if (pipeline->filling)
		batch_destroy(pipeline->filling);
	vec_free(&pipeline->spares);
	text_free(&pipeline->spare_output);
}
