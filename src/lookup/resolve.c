#include "lookup/resolve.h"

#include "base/sort.h"

#define CHUNK_SIZE 512

/*
 * Answers are worked out in address order, a chunk to a thread. Neighbours then share a unit's
 * tables while those are in the cache, and two threads seldom wait for the same unit.
 */
struct answer_slot {
	uint64_t address;
	uint64_t answer;
};

struct formatted_answer {
	const struct text *chunk;
	size_t start, size;
};

struct answer_batch {
	const struct lookup_run *run;
	struct lookup_answers answers;
	VEC(struct answer_slot) slots;
	VEC(struct text) chunks;
	VEC(struct formatted_answer) formatted; /* by answer */
};

static void batch_free(struct answer_batch *batch)
{
	vec_for_each(chunk, &batch->chunks)
		text_free(chunk);
	vec_free(&batch->chunks);
	vec_free(&batch->formatted);
	vec_free(&batch->slots);
	vec_free(&batch->answers.list);
}

static struct error *plan(struct answer_batch *batch)
{
	size_t count = batch->answers.list.count;

	TRY(vec_resize(&batch->slots, count));
	TRY(vec_resize(&batch->formatted, count));
	TRY(vec_resize(&batch->chunks, (count + CHUNK_SIZE - 1) / CHUNK_SIZE));
	for (size_t i = 0; i < count; i++) {
		const struct lookup_answer *answer = &batch->answers.list.items[i];
		bool is_pending = answer->status == ANSWER_PENDING;

		batch->slots.items[i] = (struct answer_slot){ is_pending ? answer->query->address
									 : answer->found.link.value,
							      i };
	}
	return sort_by_key(batch->slots.items, count, sizeof(struct answer_slot));
}

static struct error *run_chunk(void *context, size_t number)
{
	struct answer_batch *batch = context;
	const struct lookup_run *run = batch->run;
	struct text *chunk = &batch->chunks.items[number];
	size_t first = number * CHUNK_SIZE, end = MIN(first + CHUNK_SIZE, batch->slots.count);
	AUTO(vec_free) struct source_lines lines = { 0 };
	AUTO(text_free) struct text scratch = { 0 };

	for (size_t i = first; i < end; i++) {
		size_t index = batch->slots.items[i].answer, start = chunk->size;
		struct lookup_answer *answer = &batch->answers.list.items[index];

		TRY(answer_complete(target_scope(run->target), answer));
		TRY(answer_lines(answer, run->are_return_addresses, &lines));
		answer_format(chunk, &run->style, answer, &lines, &scratch);
		batch->formatted.items[index] =
			(struct formatted_answer){ chunk, start, chunk->size - start };
	}
	return text_error(chunk);
}

static struct error *write_in_order(struct lookup_run *run, const struct answer_batch *batch)
{
	AUTO(text_free) struct text out = { 0 };

	for (size_t i = 0; i < batch->formatted.count; i++) {
		const struct formatted_answer *formatted = &batch->formatted.items[i];

		if (run->style.json)
			text_puts(&out, run->answer_count ? "," : "[");
		text_put(&out, formatted->chunk->data + formatted->start, formatted->size);
		if (run->style.json)
			text_put_char(&out, '\n');
		run->answer_count++;
		run->failure_count += batch->answers.list.items[i].status != ANSWER_FOUND;
		TRY(text_flush_if_full(&out, run->sink));
	}
	return text_flush(&out, run->sink);
}

struct error *lookup_run_answer(struct lookup_run *run, const struct queries *queries)
{
	struct pool *pool = session_catalog(target_session(run->target))->pool;
	AUTO(batch_free) struct answer_batch batch = { run };

	vec_for_each(query, &queries->list)
		if (query->module.size)
			TRY(target_add_module(run->target, query->module));
	TRY(answers_find(target_scope(run->target), queries, &batch.answers));
	TRY(plan(&batch));
	TRY(pool_for(pool, batch.chunks.count, run_chunk, &batch));
	return write_in_order(run, &batch);
}

/* `why` cannot explain a failed lookup, as it needs samples, so rejected sources are named here. */
static void warn_of_rejected_sources(const struct catalog *catalog)
{
	unsigned warnings_left = 5;

	vec_for_each(object, &catalog->objects) {
		if (object_has_source_for(*object, NEED_SYMBOLS))
			continue;
		vec_for_each(source, &(*object)->verdicts.list) {
			if (source->verdict != VERDICT_REJECTED)
				continue;
			notify(catalog->notifier, NOTICE_WARNING, "%s: %s %s was rejected: %s",
			       (*object)->short_name, source->kind, source->path, source->reason);
			if (!--warnings_left)
				return;
		}
	}
}

struct error *lookup_run_finish(struct lookup_run *run)
{
	struct session *session = target_session(run->target);
	const char *end = run->answer_count ? "]\n" : "[]\n";

	if (run->failure_count)
		warn_of_rejected_sources(session_catalog(session));
	if (!target_scope(run->target)->file) /* a lone file needs no verifying */
		session_warn(session);
	return run->style.json ? run->sink->write(run->sink, end, strlen(end)) : NULL;
}
