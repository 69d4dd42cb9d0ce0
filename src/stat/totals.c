#include "stat/totals.h"

#include <math.h>

#include "base/table.h"

static void running_mean_add(struct running_mean *mean, double value)
{
	double distance = value - mean->mean;

	mean->mean += distance / ++mean->count;
	mean->squares += distance * (value - mean->mean);
}

double running_mean_error(const struct running_mean *mean)
{
	return mean->count > 1 ? sqrt(mean->squares / (mean->count - 1) / mean->count) : 0;
}

/* One run's share of a total. */
struct run_sum {
	double value, enabled, running;
	double covered; /* the part of `enabled` that `value` stands for */
	uint32_t counters;
	bool is_unknown;
};

static uint64_t gain(uint64_t now, uint64_t before)
{
	return now > before ? now - before : 0;
}

/*
 * Each counter is scaled by itself, since CPUs differ in both their load and their share of the
 * hardware. But a thread's counter for one kind of core also stands still while the thread is on
 * another kind. There the times of all kinds add up, and only what they leave is multiplexing.
 */
static void add_counter(const struct stat_totals *totals, const struct stat_line *line,
			const struct stat_counter *counter, struct stat_reading gained,
			struct run_sum *sum)
{
	double value = (double)gained.value, enabled = (double)gained.enabled;
	double running = (double)gained.running;

	sum->running += running;
	if (line->spans_cores && counter->cpu == ANY_CPU) {
		bool is_first =
			&totals->layout->readings->events.items[counter->event] == line->event;

		sum->enabled += is_first ? enabled : 0;
		sum->covered += running;
		sum->value += value;
		return;
	}
	sum->enabled += enabled;
	if (gained.enabled && !gained.running)
		return;

	bool is_scaled = running < enabled && !totals->is_raw && !line->measure.is_snapshot;

	sum->covered += enabled;
	sum->value += is_scaled ? floor(value * enabled / running) : value;
}

/* All CPUs of a package read the same counter of such an event, so only the first counts. */
static struct error *claim_package(const struct stat_readings *readings,
				   const struct stat_counter *counter, struct table *claimed,
				   bool *is_repeat)
{
	struct place_id die = place_id_of(&readings->topology, PLACE_DIE, counter->cpu);
	uint64_t key = (uint64_t)counter->event << 48 | (uint64_t)(uint16_t)die.parts[1] << 32 |
		       (uint32_t)die.parts[0];

	*is_repeat = table_get(claimed, key);
	return *is_repeat ? NULL : table_add(claimed, key, counter);
}

static struct error *sum_counters(struct stat_totals *totals, struct run_sum *sums)
{
	const struct stat_layout *layout = totals->layout;
	const struct stat_readings *readings = layout->readings;
	AUTO(table_free) struct table packages = { 0 };

	TRY(vec_resize(&totals->earlier, readings->counters.count));
	for (size_t i = 0; i < readings->counters.count; i++) {
		const struct stat_counter *counter = &readings->counters.items[i];
		size_t index = layout->line_of_event.items[counter->event];
		const struct stat_line *line = &layout->lines.items[index];
		struct stat_reading now = counter->reading, then = totals->earlier.items[i].reading;
		bool is_unknown = counter->is_unreadable || totals->earlier.items[i].is_unreadable;
		struct stat_reading gained = {
			line->measure.is_snapshot ? now.value : gain(now.value, then.value),
			gain(now.enabled, then.enabled),
			gain(now.running, then.running),
		};
		bool is_repeat = false;

		totals->earlier.items[i] = *counter;
		if (line->measure.is_per_package && counter->cpu != ANY_CPU &&
		    (gained.running || gained.value))
			TRY(claim_package(readings, counter, &packages, &is_repeat));
		if (is_repeat)
			continue;

		struct run_sum *sum =
			&sums[index * layout->places.count + stat_layout_place_of(layout, counter)];

		sum->counters++;
		sum->is_unknown |= is_unknown;
		add_counter(totals, line, counter, gained, sum);
	}
	return NULL;
}

static void add_run(const struct stat_totals *totals, struct run_sum sum, struct stat_total *total)
{
	total->counters = sum.counters;
	total->is_unknown |= sum.is_unknown;
	total->enabled += (sum.enabled - total->enabled) / totals->elapsed.count;
	total->running += (sum.running - total->running) / totals->elapsed.count;
	/* A run in which it never got the hardware says nothing; one in which nothing ran says 0.
	 */
	if (sum.enabled > 0 && !(sum.running > 0))
		return;
	if (sum.covered < sum.enabled && !totals->is_raw)
		sum.value = floor(sum.value * sum.enabled / sum.covered);
	running_mean_add(&total->value, sum.value);
}

struct error *stat_totals_add(struct stat_totals *totals)
{
	const struct stat_layout *layout = totals->layout;
	size_t count = layout->lines.count * layout->places.count;
	AUTO_FREE struct run_sum *sums = TRY_ALLOC(calloc(count + 1, sizeof(*sums)));
	struct run_times now = layout->readings->times, then = totals->earlier_times;

	TRY(vec_resize(&totals->list, count));
	TRY(sum_counters(totals, sums));
	totals->earlier_times = now;
	totals->last_run =
		(struct run_times){ gain(now.elapsed, then.elapsed), gain(now.user, then.user),
				    gain(now.system, then.system) };
	running_mean_add(&totals->elapsed, (double)totals->last_run.elapsed);
	for (size_t i = 0; i < count; i++)
		add_run(totals, sums[i], &totals->list.items[i]);
	return NULL;
}

void stat_totals_clear(struct stat_totals *totals)
{
	totals->list.count = 0;
	totals->elapsed = (struct running_mean){ 0 };
}

void stat_totals_free(struct stat_totals *totals)
{
	vec_free(&totals->list);
	vec_free(&totals->earlier);
}
