#include "lookup/resolve.h"

#include "base/sort.h"

#define CHUNK_SIZE 512

/*
 * Answers are worked out in address order, a chunk to a thread. Neighbours then share a unit's
 * tables while those are in the cache, and two threads seldom wait for the same unit.
 */
struct job {
	uint64_t address;
	uint64_t answer;
};

struct formatted {
	const struct text *chunk;
	size_t start, size;
};

struct batch {
	const struct inquiry *inquiry;
	struct answers answers;
	VEC(struct job) jobs;
	VEC(struct text) chunks;
	VEC(struct formatted) formatted; /* by answer */
};

static void batch_free(struct batch *batch)
{
	vec_for_each(chunk, &batch->chunks)
		text_free(chunk);
	vec_free(&batch->chunks);
	vec_free(&batch->formatted);
	vec_free(&batch->jobs);
	vec_free(&batch->answers.list);
}

static struct error *plan(struct batch *batch)
{
	size_t count = batch->answers.list.count;

	TRY(vec_resize(&batch->jobs, count));
	TRY(vec_resize(&batch->formatted, count));
	TRY(vec_resize(&batch->chunks, (count + CHUNK_SIZE - 1) / CHUNK_SIZE));
	for (size_t i = 0; i < count; i++) {
		const struct answer *answer = &batch->answers.list.items[i];
		bool is_pending = answer->status == ANSWER_PENDING;

		batch->jobs.items[i] = (struct job){ is_pending ? answer->query->address
								: answer->found.link.value,
						     i };
	}
	return sort_by_key(batch->jobs.items, count, sizeof(struct job));
}

static struct error *run_chunk(void *context, size_t number)
{
	struct batch *batch = context;
	const struct inquiry *inquiry = batch->inquiry;
	struct text *chunk = &batch->chunks.items[number];
	size_t first = number * CHUNK_SIZE, end = MIN(first + CHUNK_SIZE, batch->jobs.count);
	AUTO(vec_free) struct source_lines lines = { 0 };
	AUTO(text_free) struct text scratch = { 0 };

	for (size_t i = first; i < end; i++) {
		size_t index = batch->jobs.items[i].answer, start = chunk->size;
		struct answer *answer = &batch->answers.list.items[index];

		TRY(answer_complete(target_scope(inquiry->target), answer));
		TRY(answer_lines(answer, inquiry->are_return_addresses, &lines));
		answer_format(chunk, &inquiry->style, answer, &lines, &scratch);
		batch->formatted.items[index] =
			(struct formatted){ chunk, start, chunk->size - start };
	}
	return text_error(chunk);
}

static struct error *write_in_order(struct inquiry *inquiry, const struct batch *batch)
{
	AUTO(text_free) struct text out = { 0 };

	for (size_t i = 0; i < batch->formatted.count; i++) {
		const struct formatted *formatted = &batch->formatted.items[i];

		if (inquiry->style.json)
			text_puts(&out, inquiry->answer_count ? "," : "[");
		text_put(&out, formatted->chunk->data + formatted->start, formatted->size);
		if (inquiry->style.json)
			text_put_char(&out, '\n');
		inquiry->answer_count++;
		inquiry->failure_count += batch->answers.list.items[i].status != ANSWER_FOUND;
		TRY(text_flush_if_full(&out, inquiry->sink));
	}
	return text_flush(&out, inquiry->sink);
}

struct error *inquiry_answer(struct inquiry *inquiry, const struct queries *queries)
{
	struct pool *pool = session_catalog(target_session(inquiry->target))->pool;
	AUTO(batch_free) struct batch batch = { inquiry };

	vec_for_each(query, &queries->list)
		if (query->module.size)
			TRY(target_add_module(inquiry->target, query->module));
	TRY(answers_find(target_scope(inquiry->target), queries, &batch.answers));
	TRY(plan(&batch));
	TRY(pool_for(pool, batch.chunks.count, run_chunk, &batch));
	return write_in_order(inquiry, &batch);
}

/* `why` needs samples, so here a failure must explain itself. */
static void warn_of_rejected_sources(const struct catalog *catalog)
{
	unsigned warnings_left = 5;

	vec_for_each(object, &catalog->objects) {
		if (object_has_source_for(*object, NEED_SYMBOLS))
			continue;
		vec_for_each(judged, &(*object)->verdicts.list) {
			if (judged->verdict != VERDICT_REJECTED)
				continue;
			notify(catalog->notifier, NOTICE_WARNING, "%s: %s %s was rejected: %s",
			       (*object)->short_name, judged->kind, judged->path, judged->reason);
			if (!--warnings_left)
				return;
		}
	}
}

struct error *inquiry_finish(struct inquiry *inquiry)
{
	struct session *session = target_session(inquiry->target);
	const char *end = inquiry->answer_count ? "]\n" : "[]\n";

	if (inquiry->failure_count)
		warn_of_rejected_sources(session_catalog(session));
	if (!target_scope(inquiry->target)->file) /* a lone file needs no verifying */
		session_warn(session);
	return inquiry->style.json ? inquiry->sink->write(inquiry->sink, end, strlen(end)) : NULL;
}
