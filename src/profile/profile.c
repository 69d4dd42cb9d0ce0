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

static ALWAYS_INLINE void describe_sample(struct profile_row *row,
					  const struct profile_options *options,
					  const struct resolved_sample *sample,
					  const struct row_label *label)
{
	size_t depth = sample->depth;
	const struct stack_entry *stack = sample->stack;

	*row = (struct profile_row){
		.weight = { .samples = 1, .period = sample->period },
		/* A record has room for fewer than 4096 branches. */
		.first_sequence = sample->sequence << 12,
		.event = sample->event,
		.thread = options->merges_threads ? sample->thread->namesakes : sample->thread,
		.label = label,
		.leaf = sample->leaf,
		.cpu = options->by_cpu ? sample->sample->cpu : NO_CPU,
		.stack_end = (uint8_t)sample->stack_end,
		.depth = depth,
	};
	for (size_t i = 0; i < depth; i++)
		row->stack[i] = stack[i].frame;
}

static void describe_branch(struct profile_row *row, struct resolved_branch branch)
{
	row->weight.period = 1;
	row->leaf = branch.from;
	row->branch_target = branch.to;
	row->branch_cycles = branch.recorded.cycles;
	row->branch_prediction = branch.recorded.mispredicted ? PREDICTION_WRONG
				 : branch.recorded.predicted  ? PREDICTION_RIGHT
							      : PREDICTION_UNKNOWN;
}

static struct error *count_sample(struct consumer *consumer, const struct worker *worker,
				  const struct resolved_sample *sample)
{
	const struct collector *collector = container_of(consumer, struct collector, consumer);
	const struct profile_options *options = collector->options;
	struct tally *tally = &collector->tallies.items[worker->number];
	const struct row_label *label = NULL;
	struct profile_row *row;

	if (unlikely(options->labeler))
		TRY(options->labeler->label(options->labeler, worker, sample, &label));
	if (collector->hits)
		TRY(hits_add(&collector->hits[worker->number], sample));

	size_t row_count = options->by_branch ? sample->branch_count : 1;

	for (size_t i = 0; i < row_count; i++) {
		TRY(tally_draft(tally, sample->depth, &row));
		describe_sample(row, options, sample, label);
		if (unlikely(options->by_branch)) {
			describe_branch(row, resolved_branch(sample, i));
			row->first_sequence += i;
		}
		tally_accept_draft(tally);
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
