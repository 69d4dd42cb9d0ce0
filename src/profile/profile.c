#include "profile/profile.h"

#include "base/sort.h"
#include "profile/tally.h"

struct collector {
	struct consumer consumer;
	const struct profile_options *options;
	VEC(struct tally) tallies; /* by worker */
	struct hits *hits;	   /* the same, or NULL */
};

static void collector_free(struct collector *collector)
{
	vec_for_each(tally, &collector->tallies)
		tally_free(tally);
	vec_free(&collector->tallies);
}

static inline struct error *draft_row(const struct collector *collector,
				      const struct worker *worker,
				      const struct resolved_sample *sample,
				      const struct row_label *label, struct profile_row **result)
{
	TRY(tally_draft(&collector->tallies.items[worker->number], sample->depth, result));

	struct profile_row *row = *result;

	*row = (struct profile_row){
		.weight = { .samples = 1, .period = sample->period },
		/* A record has room for fewer than 4096 branches. */
		.first_sequence = sample->sequence << 12,
		.event = sample->event,
		.thread = collector->options->merges_threads ? sample->thread->namesakes
							     : sample->thread,
		.label = label,
		.leaf = sample->leaf,
		.cpu = collector->options->by_cpu ? sample->sample->cpu : NO_CPU,
		.stack_end = (uint8_t)sample->stack_end,
		.depth = sample->depth,
	};
	for (size_t i = 0; i < sample->depth; i++)
		row->stack[i] = sample->stack[i].frame;
	return NULL;
}

static void describe_branch(struct profile_row *row, const struct resolved_branch *branch)
{
	row->weight.period = 1;
	row->leaf = branch->from;
	row->branch_target = branch->to;
	row->branch_cycles = branch->recorded.cycles;
	row->branch_prediction = branch->recorded.mispredicted ? PREDICTION_WRONG
				 : branch->recorded.predicted  ? PREDICTION_RIGHT
							       : PREDICTION_UNKNOWN;
}

static struct error *count_sample(struct consumer *consumer, const struct worker *worker,
				  const struct resolved_sample *sample)
{
	const struct collector *collector = container_of(consumer, struct collector, consumer);
	struct labeler *labeler = collector->options->labeler;
	const struct row_label *label = NULL;
	struct profile_row *row;

	if (labeler)
		TRY(labeler->label(labeler, worker, sample, &label));
	if (collector->hits)
		TRY(hits_add(&collector->hits[worker->number], sample));
	if (!collector->options->by_branch)
		return draft_row(collector, worker, sample, label, &row);

	for (size_t i = 0; i < sample->branch_count; i++) {
		TRY(draft_row(collector, worker, sample, label, &row));
		describe_branch(row, &sample->branches[i]);
		row->first_sequence += i;
	}
	return NULL;
}

static struct error *list_rows(struct profile *profile, struct table *rows)
{
	enum {
		AHEAD = 16
	};
	struct table_slot *list = rows->slots;
	size_t count = 0;

	/* The table has done its work, so its slots can hold the list. */
	for (size_t slot = 0; slot < rows->capacity; slot++) {
		list[count] = list[slot];
		count += list[count].item != NULL;
	}
	TRY(vec_resize(&profile->totals, session_info(profile->session)->events.count));
	for (size_t i = 0; i < count; i++) {
		const struct profile_row *row = list[i].item;

		prefetch(list[MIN(i + AHEAD, count - 1)].item);
		list[i].key = row->first_sequence;
		weight_add(&profile->totals.items[row->event->index], row->weight);
	}
	TRY(sort_by_key(list, count, sizeof(*list)));
	TRY(vec_reserve(&profile->rows, count));
	for (size_t i = 0; i < count; i++)
		profile->rows.items[profile->rows.count++] = list[i].item;
	return NULL;
}

struct error *profile_collect(struct session *session, const struct profile_options *options,
			      struct profile **result)
{
	AUTO(profile_destroyp) struct profile *profile = TRY_ALLOC(calloc(1, sizeof(*profile)));
	AUTO(collector_free)
	struct collector collector = { { count_sample, .order = IN_ANY_ORDER }, options };

	profile->session = session;
	TRY(vec_resize(&collector.tallies, session_jobs(session)));
	TRY(vec_resize(&profile->hits, options->counts_hits ? session_jobs(session) : 0));
	collector.hits = profile->hits.items;
	TRY(session_run(session, &collector.consumer));
	vec_for_each(hits, &profile->hits)
		hits_settle(hits);

	struct tally *first = collector.tallies.items;

	vec_for_each(tally, &collector.tallies) {
		TRY(tally_settle(tally));
		if (tally != first)
			TRY(tally_merge(first, tally));
		TRY(vec_push(&profile->arenas, tally->arena));
		tally->arena = (struct arena){ 0 };
	}
	TRY(list_rows(profile, &first->rows));
	*result = TAKE(profile);
	return NULL;
}

void profile_destroy(struct profile *profile)
{
	if (!profile)
		return;
	vec_for_each(arena, &profile->arenas)
		arena_free(arena);
	vec_free(&profile->arenas);
	vec_for_each(hits, &profile->hits)
		hits_free(hits);
	vec_free(&profile->hits);
	vec_free(&profile->rows);
	vec_free(&profile->totals);
	free(profile);
}
