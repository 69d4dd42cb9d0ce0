#include "diff/flame_judge.h"

#include "diff/judgement.h"

static struct error *add_doubt(struct flame_judge *judge, const char *message)
{
	return vec_push(&judge->judgement.doubts,
			TRY_ALLOC(arena_strdup(&judge->comparison.arena, message)));
}

static void take_doubt(const struct notifier *notifier, enum notice level UNUSED,
		       const char *message)
{
	struct flame_judge *judge =
		container_of((struct notifier *)notifier, struct flame_judge, notifier);

	judge->is_short_of_memory |= add_doubt(judge, message) != NULL;
}

void flame_judge_init(struct flame_judge *judge, const char *const *paths, bool by_name,
		      struct profile_options *counting)
{
	*judge = (struct flame_judge){
		.by_name = by_name,
		.sides = { { paths, 1 }, { paths + 1, 1 } },
		.comparison = { judge->sides, ARRAY_SIZE(judge->sides) },
		.notifier.notice = take_doubt,
	};
	counting->periods = DISTRIBUTION_EXTREMES;
}

/* The session has applied the filters, so the plan needs none. */
struct error *flame_judge_add(struct flame_judge *judge, const struct profile *profile)
{
	const struct recording_info *info = session_info(profile->session);
	struct table_plan_request request = { TABLE_COMPARED, judge->by_name ? "sym" : "sym,dso",
					      .periods = DISTRIBUTION_EXTREMES };

	if (!judge->comparison.added) {
		TRY(table_plan_init(&judge->plan, &request, recording_traits_of(info), info));
		judge->comparison.events.wanted =
			session_options(profile->session)->selection.event;
	}
	if (info->is_incomplete)
		notify(&judge->notifier, NOTICE_WARNING, "%s is cut short or damaged", info->path);
	return comparison_add(&judge->comparison, profile, &judge->plan.histogram);
}

static uint64_t hash_names(const struct flame_judge *judge, const char *name, const char *object)
{
	return hash_add(hash_string(name), judge->by_name ? 0 : hash_string(object));
}

static struct error *add_verdict(struct flame_judge *judge, const struct merged_event *event,
				 const struct stack_label *label,
				 const struct compared_entry *entry)
{
	struct cost_change change = entry->sides[1].change;

	return vec_push(&judge->judgement.verdicts,
			(struct flame_verdict){ event, label, entry->sides[0].cost.weight.period,
						entry->sides[1].cost.weight.period, change.low,
						change.high,
						change_verdict_name(change_verdict_of(change)) });
}

/*
 * A row and a label of the same names may still differ, as a host's and a guest's do. The page
 * shows a verdict only beside the very periods that were judged.
 */
static struct error *add_verdicts(struct flame_judge *judge, const struct compared_event *table,
				  const struct stack_paths *paths, const struct table *labels)
{
	const struct merged_event *event;
	const struct stack_label *label;

	TRY(event_set_choose(&paths->merged->events, table->event->name, &event));
	TRY(add_verdict(judge, event, NULL, table->total));
	vec_for_each(entry, &table->entries) {
		const char *keys = (*entry)->keys;
		const char *name = keys + (judge->comparison.shows_mode[0] ? strlen("[k] ") : 0);

		if ((*entry)->is_doubtful)
			continue;
		table_for_each_match(label, labels, hash_names(judge, name, next_key_text(keys)))
			TRY(add_verdict(judge, event, label, *entry));
	}
	return NULL;
}

struct error *flame_judge_finish(struct flame_judge *judge, const struct stack_paths *paths)
{
	AUTO(judgement_free) struct judgement judgement = { 0 };
	AUTO(table_free) struct table labels = { 0 };

	TRY(judgement_init(&judgement, &judge->comparison, &judge->notifier));
	TRY(judgement_estimate(&judgement, &judge->notifier));
	vec_for_each(label, &paths->labels.list)
		if ((*label)->function && (*label)->kind != LABEL_INLINED)
			TRY(table_add(&labels, hash_names(judge, (*label)->name, (*label)->object),
				      *label));
	vec_for_each(table, &judgement.tables)
		TRY(add_verdicts(judge, *table, paths, &labels));
	return judge->is_short_of_memory ? error_no_memory() : NULL;
}

void flame_judge_free(struct flame_judge *judge)
{
	vec_free(&judge->judgement.verdicts);
	vec_free(&judge->judgement.doubts);
	comparison_free(&judge->comparison);
	table_plan_free(&judge->plan);
}
