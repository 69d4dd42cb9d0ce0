#include "session/pipeline.h"

enum {
	/* With this many, no worker idles while the sequencer's thread runs a batch itself. */
	BATCHES_PER_JOB = 4
};

#define MOST_BYTES_AHEAD (64 * MIB)

static struct batch **slot_of(struct pipeline *pipeline, uint64_t position)
{
	return &pipeline->queue[position % PIPELINE_CAPACITY];
}

static struct error *begin_batch(struct pipeline *pipeline, struct batch **result)
{
	if (!pipeline->spares.count) {
		/* Reserve room for every batch, so that putting one back cannot fail. */
		TRY(vec_reserve(&pipeline->spares, pipeline->batch_count + 1));
		pipeline->spares.items[0] = TRY_ALLOC(batch_create());
		pipeline->spares.count = 1;
		pipeline->batch_count++;
	}

	struct batch *batch = pipeline->spares.items[--pipeline->spares.count];

	batch->workers = pipeline->workers;
	batch->number = ++pipeline->batches_begun;
	*result = batch;
	return NULL;
}

static void put_back(struct pipeline *pipeline, struct batch *batch)
{
	batch_clear(batch);
	/* The next batch to be launched gets the buffer, while that is still in the cache. */
	text_free(&pipeline->spare_output);
	pipeline->spare_output = batch->output;
	batch->output = (struct text){ 0 };
	pipeline->spares.items[pipeline->spares.count++] = batch;
}

struct error *pipeline_init(struct pipeline *pipeline, struct pool *pool,
			    const struct workers *workers)
{
	pipeline->pool = pool;
	pipeline->workers = workers;
	pipeline->width = pool_jobs(pool) == 1 ? 1 : pool_jobs(pool) * BATCHES_PER_JOB;
	return begin_batch(pipeline, &pipeline->filling);
}

void pipeline_free(struct pipeline *pipeline)
{
	vec_for_each(batch, &pipeline->spares)
		batch_destroy(*batch);
	if (pipeline->filling)
		batch_destroy(pipeline->filling);
	vec_free(&pipeline->spares);
	vec_free(&pipeline->set_aside);
	text_free(&pipeline->spare_output);
}

static bool is_in_series(const struct pipeline *pipeline)
{
	return pipeline->workers->consumer->order == IN_SERIES;
}

/* Keeping resolved samples for another thread costs more than walking a call chain does. */
static bool uses_pool(const struct pipeline *pipeline)
{
	return !is_in_series(pipeline) || (pipeline->unwinds && pipeline->width > 1);
}

static void launch_waiting(struct pipeline *pipeline)
{
	while (pipeline->launched < pipeline->queued &&
	       pipeline->launched - pipeline->retired < pipeline->width) {
		struct batch *batch = *slot_of(pipeline, pipeline->launched++);

		batch->is_launched = true;
		batch->output = pipeline->spare_output;
		pipeline->spare_output = (struct text){ 0 };
		batch->task.run =
			is_in_series(pipeline) ? workers_resolve_batch : workers_run_batch;
		if (uses_pool(pipeline))
			pool_submit(pipeline->pool, &batch->task);
	}
}

static void enqueue(struct pipeline *pipeline, struct batch *batch)
{
	*slot_of(pipeline, pipeline->queued++) = batch;
	launch_waiting(pipeline);
}

static struct error *retire_down_to(struct pipeline *pipeline, size_t count)
{
	struct sink *sink = pipeline->workers->consumer->sink;

	while (pipeline->queued - pipeline->retired > count) {
		launch_waiting(pipeline);

		struct batch *batch = *slot_of(pipeline, pipeline->retired++);

		/* If this thread took on the load of the kernel, nobody would read on meanwhile. */
		pool_wait(pipeline->pool, &batch->task, pipeline->kernel_load);
		if (is_in_series(pipeline) && !batch->error)
			workers_run_batch(&batch->task, pool_worker(pipeline->pool));
		batch->is_launched = false;

		struct error *error = sink ? text_flush(&batch->output, sink) : NULL;

		error = error_first(TAKE(batch->error), error);
		put_back(pipeline, batch);
		TRY(error);
	}
	return NULL;
}

static struct error *stop_working_ahead(struct pipeline *pipeline)
{
	pipeline->kernel_load = NULL;
	pipeline->bytes_ahead = 0;
	while (pipeline->set_aside.count) {
		enqueue(pipeline, pipeline->set_aside.items[--pipeline->set_aside.count]);
		TRY(retire_down_to(pipeline, pipeline->width - 1));
	}
	return NULL;
}

static bool may_work_ahead(struct pipeline *pipeline)
{
	return pipeline->bytes_ahead < MOST_BYTES_AHEAD &&
	       pipeline->batch_count < PIPELINE_CAPACITY &&
	       !pool_is_done(pipeline->pool, pipeline->kernel_load);
}

struct error *pipeline_submit(struct pipeline *pipeline)
{
	enum consumer_order order = pipeline->workers->consumer->order;
	struct batch *batch = pipeline->filling;

	assert(owner_is_caller(&pipeline->owner));
	TRY(begin_batch(pipeline, &pipeline->filling));
	pipeline->bytes_ahead += pipeline->kernel_load ? batch->record_bytes : 0;
	enqueue(pipeline, batch);
	if (pipeline->kernel_load && !may_work_ahead(pipeline))
		TRY(stop_working_ahead(pipeline));
	if (pipeline->kernel_load && order == IN_BATCHES)
		return workers_make_user_frames(batch, pool_worker(pipeline->pool));
	return retire_down_to(pipeline, uses_pool(pipeline) ? pipeline->width - 1 : 0);
}

struct error *pipeline_set_aside(struct pipeline *pipeline, const struct record *record,
				 struct thread_context *context)
{
	if (!pipeline->set_aside.count || batch_is_full(*vec_last(&pipeline->set_aside))) {
		struct batch *batch;

		TRY(vec_reserve(&pipeline->set_aside, 1));
		TRY(begin_batch(pipeline, &batch));
		pipeline->set_aside.items[pipeline->set_aside.count++] = batch;
	}
	TRY(batch_add_sample(*vec_last(&pipeline->set_aside), record, context,
			     pipeline->sequence++));
	pipeline->bytes_ahead += record->size;
	if (batch_is_full(*vec_last(&pipeline->set_aside)) && !may_work_ahead(pipeline))
		return stop_working_ahead(pipeline);
	return NULL;
}

struct error *pipeline_add(struct pipeline *pipeline, const struct batch_item *item)
{
	assert(owner_is_caller(&pipeline->owner));
	TRY(batch_add(pipeline->filling, item, pipeline->sequence++));
	return batch_is_full(pipeline->filling) ? pipeline_submit(pipeline) : NULL;
}

struct error *pipeline_drain(struct pipeline *pipeline)
{
	assert(owner_is_caller(&pipeline->owner));
	if (pipeline->filling->count)
		TRY(pipeline_submit(pipeline));
	TRY(stop_working_ahead(pipeline));
	return retire_down_to(pipeline, 0);
}

void pipeline_abandon(struct pipeline *pipeline)
{
	assert(owner_is_caller(&pipeline->owner));
	for (; pipeline->retired < pipeline->queued; pipeline->retired++) {
		struct batch *batch = *slot_of(pipeline, pipeline->retired);

		pool_cancel(pipeline->pool, &batch->task);
		batch->is_launched = false;
		put_back(pipeline, batch);
	}
	pipeline->launched = pipeline->queued;
	while (pipeline->set_aside.count)
		put_back(pipeline, pipeline->set_aside.items[--pipeline->set_aside.count]);
	pipeline->kernel_load = NULL;
	batch_clear(pipeline->filling);
	pipeline->filling->number = ++pipeline->batches_begun;
}
