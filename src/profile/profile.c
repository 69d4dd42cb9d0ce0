#include "profile/profile.h"

#include "base/sort.h"

/* One worker's rows. */
struct tally {
	struct table rows;
	struct arena arena;
	struct profile_row *probe; /* the row being looked for */
	size_t probe_capacity;
};

struct collector {
	struct consumer consumer;
	const struct profile_options *options;
	VEC(struct tally) tallies;
};

static void collector_free(struct collector *collector)
{
	vec_for_each(tally, &collector->tallies) {
		table_free(&tally->rows);
		arena_free(&tally->arena);
		free(tally->probe);
	}
	vec_free(&collector->tallies);
}

static size_t row_size(size_t depth)
{
	return sizeof(struct profile_row) + depth * sizeof(const struct frame *);
}

/* All from the event on says which row it is, and a row has no padding. */
static struct bytes row_identity(const struct profile_row *row)
{
	size_t start = offsetof(struct profile_row, event);

	return (struct bytes){ (const uint8_t *)row + start, row_size(row->depth) - start };
}

static struct profile_row *find_row(const struct table *rows, const struct profile_row *wanted,
				    uint64_t hash)
{
	struct bytes identity = row_identity(wanted);
	struct profile_row *row;

	table_for_each_match(row, rows, hash)
		if (row->depth == wanted->depth &&
		    memcmp(row_identity(row).data, identity.data, identity.size) == 0)
			break;
	return row;
}

static struct error *count_probe(struct tally *tally)
{
	const struct profile_row *probe = tally->probe;
	struct bytes identity = row_identity(probe);
	uint64_t hash = hash_bytes(identity.data, identity.size);
	struct profile_row *row = find_row(&tally->rows, probe, hash);

	if (row) {
		weight_add(&row->weight, probe->weight);
		return NULL;
	}
	row = TRY_ALLOC(arena_copy(&tally->arena, probe, row_size(probe->depth)));
	return table_add(&tally->rows, hash, row);
}

static struct error *count_branches(struct tally *tally, const struct resolved_sample *sample)
{
	struct profile_row *probe = tally->probe;

	for (size_t i = 0; i < sample->branch_count; i++) {
		const struct resolved_branch *branch = &sample->branches[i];

		probe->weight.period = 1;
		probe->leaf = branch->from;
		probe->branch_target = branch->to;
		probe->branch_cycles = branch->recorded.cycles;
		probe->branch_prediction = branch->recorded.mispredicted ? PREDICTION_WRONG
					   : branch->recorded.predicted	 ? PREDICTION_RIGHT
									 : PREDICTION_UNKNOWN;
		TRY(count_probe(tally));
		probe->first_sequence++;
	}
	return NULL;
}

static struct error *count_sample(struct consumer *consumer, const struct worker *worker,
				  const struct resolved_sample *sample)
{
	struct collector *collector = container_of(consumer, struct collector, consumer);
	struct tally *tally = &collector->tallies.items[worker->number];
	struct labeler *labeler = collector->options->labeler;

	if (unlikely(row_size(sample->depth) > tally->probe_capacity)) {
		tally->probe = TRY_ALLOC(realloc(tally->probe, 2 * row_size(sample->depth)));
		tally->probe_capacity = 2 * row_size(sample->depth);
	}
	*tally->probe = (struct profile_row){
		.weight = { 1, sample->period },
		/* A record has room for fewer than 4096 branches. */
		.first_sequence = sample->sequence << 12,
		.event = sample->event,
		.thread = sample->thread,
		.leaf = sample->leaf,
		.cpu = collector->options->by_cpu ? sample->sample->cpu : NO_CPU,
		.stack_end = (uint8_t)sample->stack_end,
		.depth = sample->depth,
	};
	for (size_t i = 0; i < sample->depth; i++)
		tally->probe->stack[i] = sample->stack[i].frame;
	if (labeler)
		TRY(labeler->label(labeler, worker, sample, &tally->probe->label));
	return collector->options->by_branch ? count_branches(tally, sample) : count_probe(tally);
}

static struct error *merge_tally(struct table *rows, const struct table *more)
{
	TRY(table_reserve(rows, more->count));
	for (size_t slot = 0; slot < more->capacity; slot++) {
		const struct profile_row *other = more->slots[slot].item;
		uint64_t hash = more->slots[slot].key;
		struct profile_row *row = other ? find_row(rows, other, hash) : NULL;

		if (row) {
			weight_add(&row->weight, other->weight);
			row->first_sequence = MIN(row->first_sequence, other->first_sequence);
		} else if (other) {
			TRY(table_add(rows, hash, other));
		}
	}
	return NULL;
}

static struct error *list_rows(struct profile *profile, const struct table *rows)
{
	AUTO(vec_free) VEC(struct table_slot) ordered = { 0 };
	struct profile_row *row;

	TRY(vec_reserve(&ordered, rows->count));
	TRY(vec_resize(&profile->totals, session_info(profile->session)->events.count));
	table_for_each(row, rows) {
		ordered.items[ordered.count++] = (struct table_slot){ row->first_sequence, row };
		weight_add(&profile->totals.items[row->event->index], row->weight);
	}
	TRY(sort_by_key(ordered.items, ordered.count, sizeof(*ordered.items)));
	TRY(vec_resize(&profile->rows, ordered.count));
	for (size_t i = 0; i < ordered.count; i++)
		profile->rows.items[i] = ordered.items[i].item;
	return NULL;
}

struct error *profile_collect(struct session *session, const struct profile_options *options,
			      struct profile **result)
{
	AUTO(profile_destroyp) struct profile *profile = TRY_ALLOC(calloc(1, sizeof(*profile)));
	AUTO(collector_free) struct collector collector = { { count_sample }, options };

	profile->session = session;
	TRY(vec_resize(&collector.tallies, session_jobs(session)));
	TRY(session_run(session, &collector.consumer));

	struct tally *first = collector.tallies.items;

	vec_for_each(tally, &collector.tallies) {
		if (tally != first)
			TRY(merge_tally(&first->rows, &tally->rows));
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
	vec_free(&profile->rows);
	vec_free(&profile->totals);
	free(profile);
}
