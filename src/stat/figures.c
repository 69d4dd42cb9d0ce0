#include "stat/figures.h"

#include "capture/generic_events.h"

/* What an event counts, whatever its name and its PMU. */
#define HARDWARE(name) (1 + PERF_COUNT_HW_##name)
#define CACHE(name, result) \
	(1U << 31 | PERF_COUNT_HW_CACHE_##name | PERF_COUNT_HW_CACHE_RESULT_##result << 16)
#define COUNTS_OTHER 0U
#define COUNTS_CLOCK 0x100U
#define COUNTS_ELAPSED 0x101U

struct figure_rule {
	uint32_t subject, other; /* the figure is subject / other */
	const char *unit;
	int decimals;
	bool is_percentage;
};

#define SHARE(subject, other, unit)                            \
	{                                                      \
		subject, other, unit, 2, .is_percentage = true \
	}
#define MISSES(name, unit) SHARE(CACHE(name, MISS), CACHE(name, ACCESS), unit)

static const struct figure_rule rules[] = {
	{ COUNTS_CLOCK, COUNTS_ELAPSED, "CPUs utilized", 3 },
	{ HARDWARE(CPU_CYCLES), COUNTS_CLOCK, "GHz", 3 },
	{ HARDWARE(INSTRUCTIONS), HARDWARE(CPU_CYCLES), "insn per cycle", 2 },
	SHARE(HARDWARE(STALLED_CYCLES_FRONTEND), HARDWARE(CPU_CYCLES), "frontend cycles idle"),
	SHARE(HARDWARE(STALLED_CYCLES_BACKEND), HARDWARE(CPU_CYCLES), "backend cycles idle"),
	SHARE(HARDWARE(BRANCH_MISSES), HARDWARE(BRANCH_INSTRUCTIONS), "of all branches"),
	SHARE(HARDWARE(CACHE_MISSES), HARDWARE(CACHE_REFERENCES), "of all cache refs"),
	MISSES(L1D, "of all L1-dcache accesses"),
	MISSES(L1I, "of all L1-icache accesses"),
	MISSES(LL, "of all LL-cache accesses"),
	MISSES(DTLB, "of all dTLB cache accesses"),
	MISSES(ITLB, "of all iTLB cache accesses"),
};

static const struct figure_rule rate = { COUNTS_OTHER, COUNTS_CLOCK, "/sec", 3 };
/* This is the inverse, and of whichever end of the pipeline stalled more. */
static const struct figure_rule stalls = { .unit = "stalled cycles per insn", .decimals = 2 };

static uint32_t subject_of(const struct counted_event *event)
{
	struct perf_event_attr attr = event->attr;
	struct slice name = slice_of(event->name);

	/* In cpu_core/instructions/ the event has the PMU's own code. */
	if (event->pmu && !event->is_uncore && slice_skip(&name, event->pmu) &&
	    slice_skip(&name, "/"))
		generic_event_find(slice_cut(&name, '/'), &attr);

	uint32_t config = (uint32_t)attr.config;

	if (attr.type == PERF_TYPE_HARDWARE && config < PERF_COUNT_HW_MAX)
		return 1 + config;
	if (attr.type == PERF_TYPE_HW_CACHE)
		return 1U << 31 | config;
	return counted_event_is_clock(event) ? COUNTS_CLOCK : COUNTS_OTHER;
}

static bool have_same_scope(const struct counted_event *a, const struct counted_event *b)
{
	return a->attr.exclude_user == b->attr.exclude_user &&
	       a->attr.exclude_kernel == b->attr.exclude_kernel &&
	       a->attr.exclude_hv == b->attr.exclude_hv &&
	       a->attr.exclude_idle == b->attr.exclude_idle &&
	       a->attr.exclude_host == b->attr.exclude_host &&
	       a->attr.exclude_guest == b->attr.exclude_guest &&
	       strings_agree(a->cgroup, b->cgroup);
}

static const char *kind_of_core(const struct stat_line *line)
{
	return line->event->is_of_kind_of_core && !line->spans_cores ? line->event->pmu : NULL;
}

/* One of the line's own group is best, since that counted at the same moments. */
static bool find_other(const struct stat_layout *layout, const uint32_t *subjects, size_t line,
		       uint32_t subject, size_t *found)
{
	const struct stat_line *own = &layout->lines.items[line];
	bool is_found = false;

	for (size_t i = 0; i < layout->lines.count; i++) {
		const struct stat_line *other = &layout->lines.items[i];

		if (subjects[i] != subject || !other->event->is_supported ||
		    !have_same_scope(own->event, other->event) ||
		    (subject != COUNTS_CLOCK &&
		     !strings_agree(kind_of_core(own), kind_of_core(other))))
			continue;
		if (!is_found || other->event->leader == own->event->leader)
			*found = i;
		is_found = true;
	}
	return is_found;
}

static const struct figure_rule *rule_for(const struct stat_line *line, uint32_t subject)
{
	for (size_t i = 0; i < ARRAY_SIZE(rules); i++)
		if (rules[i].subject == subject)
			return &rules[i];

	/* A rate is for each second that a CPU was busy, which means nothing to these. */
	bool has_rate = !line->event->is_uncore && !line->event->tool && !line->measure.unit[0] &&
			!line->measure.is_snapshot;

	return has_rate ? &rate : NULL;
}

static struct error *add_stalls(const struct stat_layout *layout, const uint32_t *subjects,
				size_t line, struct figure_sources *sources)
{
	size_t front = 0, back = 0;
	bool has_front =
		find_other(layout, subjects, line, HARDWARE(STALLED_CYCLES_FRONTEND), &front);
	bool has_back = find_other(layout, subjects, line, HARDWARE(STALLED_CYCLES_BACKEND), &back);

	if (!has_front && !has_back)
		return NULL;
	return vec_push(
		&sources->list,
		(struct figure_source){
			&stalls, line, { has_front ? front : back, has_back ? back : front } });
}

struct error *figure_sources_find(const struct stat_layout *layout, struct figure_sources *sources)
{
	AUTO_FREE uint32_t *subjects =
		TRY_ALLOC(calloc(layout->lines.count + 1, sizeof(*subjects)));

	for (size_t i = 0; i < layout->lines.count; i++)
		subjects[i] = subject_of(layout->lines.items[i].event);
	for (size_t i = 0; i < layout->lines.count; i++) {
		const struct figure_rule *rule = rule_for(&layout->lines.items[i], subjects[i]);
		size_t other = 0;

		if (!rule || !layout->lines.items[i].event->is_supported)
			continue;
		if (rule->other == COUNTS_ELAPSED ||
		    find_other(layout, subjects, i, rule->other, &other))
			TRY(vec_push(&sources->list,
				     (struct figure_source){ rule, i, { other, other } }));
		if (subjects[i] == HARDWARE(INSTRUCTIONS))
			TRY(add_stalls(layout, subjects, i, sources));
	}
	return NULL;
}

/* Returns 0 if it was not counted. Raw counts of unequal times would make a wrong figure. */
static double value_of(const struct stat_totals *totals, size_t line, size_t place)
{
	const struct stat_total *total = stat_total_at(totals, line, place);

	if (!stat_total_is_counted(total))
		return 0;
	return total->value.mean *
	       (totals->is_raw && total->running > 0 ? total->enabled / total->running : 1);
}

/*
 * On CPUs, an event of one kind of core runs on fewer of them than the clock does, and only their
 * part of the clock is its time.
 */
static double clock_share(const struct figure_source *source, const struct stat_totals *totals,
			  size_t place)
{
	const struct stat_line *line = &totals->layout->lines.items[source->line];
	const struct stat_total *own = stat_total_at(totals, source->line, place);
	const struct stat_total *clock = stat_total_at(totals, source->others[0], place);

	if (!kind_of_core(line) || own->counters >= clock->counters || !(clock->enabled > 0))
		return 1;
	return own->enabled / clock->enabled;
}

static void set_rate(double per_second, struct derived_figure *figure)
{
	static const char *const units[] = { "/sec", "K/sec", "M/sec", "G/sec" };
	size_t size = 0;

	for (; per_second > 1000 && size + 1 < ARRAY_SIZE(units); size++)
		per_second /= 1000;
	figure->value = per_second;
	figure->unit = units[size];
}

struct derived_figure figure_derive(const struct figure_source *source,
				    const struct stat_totals *totals, size_t place)
{
	const struct figure_rule *rule = source->rule;
	struct derived_figure figure = { .unit = rule->unit,
					 .decimals = rule->decimals,
					 .is_percentage = rule->is_percentage,
					 .is_rate = rule == &rate };
	double own = value_of(totals, source->line, place);
	double first = value_of(totals, source->others[0], place);
	double second = value_of(totals, source->others[1], place);
	double other = rule->other == COUNTS_ELAPSED ? totals->elapsed.mean : MAX(first, second);

	if (rule->other == COUNTS_CLOCK)
		other *= clock_share(source, totals, place);
	figure.is_known = stat_total_is_counted(stat_total_at(totals, source->line, place)) &&
			  other > 0 && (own > 0 || rule != &stalls);
	if (!figure.is_known)
		return figure;
	figure.value =
		rule == &stalls ? other / own : own / other * (rule->is_percentage ? 100 : 1);
	if (figure.is_rate)
		set_rate(figure.value * totals->layout->lines.items[source->line].measure.scale *
				 NS_PER_SECOND,
			 &figure);
	return figure;
}
