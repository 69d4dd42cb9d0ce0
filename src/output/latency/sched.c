/* `sched latency`: how long each task waited for a CPU. */
#include <inttypes.h>

#include "output/latency/latency.h"

enum {
	TASK_WIDTH = 24,
	TOP_RULE_WIDTH = 139,
	TOTAL_RULE_WIDTH = 113,
	LAST_RULE_WIDTH = 51,
};

enum task_order {
	TASKS_BY_MEAN,
	TASKS_BY_MAX,
	TASKS_BY_COUNT,
	TASKS_BY_RUNTIME,
	TASKS_BY_TID,
	TASK_ORDER_COUNT,
};

static const char *const order_names[] = { "avg", "max", "switch", "runtime", "pid" };

/* A thread, or all the threads of one name. */
struct task_row {
	const struct thread_name *thread; /* the first of them */
	size_t threads;
	const struct entry_counts *delays;
	uint64_t runtime;
};

struct task_table {
	struct hierarchy hierarchy;
	VEC(struct task_row) rows;
	struct text text;
};

static void task_table_free(struct task_table *table)
{
	hierarchy_free(&table->hierarchy);
	vec_free(&table->rows);
	text_free(&table->text);
}

static enum task_order take_order(struct slice *list)
{
	struct slice name = slice_cut(list, ',');
	enum task_order order = 0;

	scan_word(&(struct slice){ name.data, name.size }, &name);
	while (order < TASK_ORDER_COUNT && !slice_is(name, order_names[order]))
		order++;
	return order;
}

struct error *sched_latency_check(const struct sched_latency_style *style)
{
	for (struct slice list = slice_of(style->sort); list.size;)
		if (take_order(&list) == TASK_ORDER_COUNT)
			return error_new(ERROR_USAGE,
					 "--sort takes avg, max, switch, runtime and pid, not '%s'",
					 style->sort);
	return NULL;
}

static uint64_t mean_delay(const struct task_row *row)
{
	return row->delays->self.period / row->delays->self.samples;
}

static uint64_t rank_of(const struct task_row *row, enum task_order order)
{
	const uint64_t ranks[] = { mean_delay(row), row->delays->periods->max,
				   row->delays->self.samples, row->runtime,
				   (uint32_t)row->thread->tid };

	return ranks[order];
}

static int compare_rows(const void *a, const void *b, void *sort)
{
	for (struct slice list = slice_of(sort); list.size;) {
		enum task_order order = take_order(&list);
		uint64_t of_a = rank_of(a, order), of_b = rank_of(b, order);

		if (of_a != of_b)
			return COMPARE(of_b, of_a);
	}
	return COMPARE(((const struct task_row *)a)->thread->tid,
		       ((const struct task_row *)b)->thread->tid);
}

static const struct entry_counts *
counts_of(const struct event_table *table, const struct histogram_entry *entry, enum span_kind kind)
{
	static const struct entry_counts none;

	vec_for_each(member, &table->events)
		if (streq(member->event->name, span_kind_name(kind)))
			return &entry->counts[member - table->events.items];
	return &none;
}

static struct error *gather_rows(const struct histogram *histogram, bool by_thread,
				 struct task_table *tasks)
{
	const struct event_table *table = histogram->tables.items;
	bool is_name_listed = false;

	if (table)
		TRY(hierarchy_build(histogram, table, &tasks->hierarchy));
	vec_for_each(tier, &tasks->hierarchy.tiers) {
		struct task_row row = { tier->entry->first.row->context->thread, tier->depth,
					counts_of(table, tier->entry, SPAN_DELAY),
					counts_of(table, tier->entry, SPAN_RUNTIME)->self.period };

		if (!tier->depth)
			is_name_listed = !by_thread && row.delays->self.samples;
		if (is_name_listed && tier->depth)
			vec_last(&tasks->rows)->threads++;
		else if (row.delays->self.samples && tier->depth == by_thread)
			TRY(vec_push(&tasks->rows, row));
	}
	return NULL;
}

static void put_rule(struct text *out, size_t width)
{
	text_put_char(out, ' ');
	text_repeat(out, '-', width);
	text_put_char(out, '\n');
}

static void put_moment(struct text *out, const char *label, uint64_t time)
{
	text_printf(out, " | max %s: %5" PRIu64 ".%06" PRIu64 " s", label, time / NS_PER_SECOND,
		    time % NS_PER_SECOND / NS_PER_US);
}

static void put_row(struct text *out, const struct task_row *row, struct latency_extras extras)
{
	const struct distribution *delays = row->delays->periods;
	size_t end = out->size + TASK_WIDTH;

	if (row->threads > 1)
		text_printf(out, "  %s:(%zu) ", row->thread->life->comm, row->threads);
	else
		text_printf(out, "  %s:%d ", row->thread->life->comm, row->thread->tid);
	text_pad_to(out, end);
	text_printf(out, "|%11.3f ms |%9" PRIu64 " | avg:%8.3f ms | max:%8.3f ms",
		    in_ms(row->runtime), delays->count, in_ms(mean_delay(row)), in_ms(delays->max));
	put_moment(out, "start", delays->time_of_max);
	put_moment(out, "end", delays->time_of_max + delays->max);
	if (extras.percentiles)
		text_printf(out, " | median:%8.3f ms | p99:%8.3f ms | total:%11.3f ms",
			    in_ms(distribution_percentile(delays, 50)),
			    in_ms(distribution_percentile(delays, 99)),
			    in_ms(row->delays->self.period));
	text_put_char(out, '\n');
	if (extras.histogram)
		put_length_histogram(out, delays, true);
}

struct error *sched_latency_print(const struct histogram *histogram,
				  const struct sched_latency_style *style, struct sink *sink)
{
	AUTO(task_table_free) struct task_table tasks = { 0 };
	struct text *out = &tasks.text;
	uint64_t runtime = 0, count = 0;

	TRY(gather_rows(histogram, style->by_thread, &tasks));
	if (tasks.rows.count)
		qsort_r(tasks.rows.items, tasks.rows.count, sizeof(*tasks.rows.items), compare_rows,
			(void *)style->sort);
	text_put_char(out, '\n');
	put_rule(out, TOP_RULE_WIDTH);
	text_puts(out, "  Task                  |   Runtime ms  |  Count   | Avg delay ms    | Max "
		       "delay ms    | Max delay start           | Max delay end          |\n");
	put_rule(out, TOP_RULE_WIDTH);
	vec_for_each(row, &tasks.rows) {
		put_row(out, row, style->extras);
		runtime += row->runtime;
		count += row->delays->self.samples;
		TRY(text_flush_if_full(out, sink));
	}
	put_rule(out, TOTAL_RULE_WIDTH);
	text_printf(out, "  TOTAL:                |%11.3f ms |%9" PRIu64 " |\n", in_ms(runtime),
		    count);
	put_rule(out, LAST_RULE_WIDTH);
	text_put_char(out, '\n');
	return text_flush(out, sink);
}
