/*
 * The statistics of diff, against reference values and in seeded trials. To print the table in
 * docs/diff.md, give the number of trials as an argument.
 */
#include "diff/change.h"

#include <math.h>

#include "diff/student.h"
#include "unit.h"

static void assert_near(double value, double expected)
{
	if (!(fabs(value / expected - 1) < 1e-7))
		fail_msg("%.10g is not %.10g", value, expected);
}

/* The values are those of SciPy's t.isf() and norm.isf(). */
TEST(critical_values_are_those_of_scipy)
{
	static const struct {
		double tail, freedom, value;
	} known[] = {
		{ 0.025, 1, 12.70620474 },    { 0.025, 4, 2.776445105 },
		{ 0.005, 8, 3.355387331 },    { 0.1, 2.5, 1.730250929 },
		{ 0.0001, 7.3, 6.85038132 },  { 1e-09, 1, 318309886.2 },
		{ 1e-12, 30, 11.39721752 },   { 1e-30, 4, 41617914.5 },
		{ 0.025, 1000, 1.962339081 }, { 1e-15, 1000, 8.070281832 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(known); i++)
		assert_near(student_critical_value(known[i].tail, known[i].freedom),
			    known[i].value);
	assert_near(normal_critical_value(0.1), 1.281551566);
	assert_near(normal_critical_value(0.025), 1.959963985);
	assert_near(normal_critical_value(1e-06), 4.753424309);
	assert_near(normal_critical_value(1e-30), 11.46402469);
}

static struct cost_change change_of_counts(uint64_t before, uint64_t after, uint64_t lost_before)
{
	struct run_group runs = { 1, { 1000, 1000 } }, lossy = { 1, { 1000, 1000 }, lost_before };
	struct cost_sums a = { 0 }, b = { 0 };

	cost_add_run(&a, (struct weight){ before, before }, (double)before);
	cost_add_run(&b, (struct weight){ after, after }, (double)after);
	return change_estimate(&lossy, &a, &runs, &b, CHANGE_RISK);
}

TEST(new_and_vanished_costs_have_one_limit)
{
	struct cost_change new = change_of_counts(0, 100, 0), gone = change_of_counts(100, 0, 0);

	assert_true(isinf(new.ratio) && isinf(new.high) && new.low > 20 && new.low < 30);
	assert_true(gone.ratio == 0 && gone.low == 0);
	assert_near(gone.high, 1 / new.low);
	assert_int_equal(change_verdict_of(change_of_counts(0, 3, 0)), CHANGE_NOISE);
	assert_int_equal(change_verdict_of(change_of_counts(0, 0, 0)), CHANGE_NOISE);
}

TEST(lost_samples_may_belong_to_any_cost)
{
	assert_int_equal(change_verdict_of(change_of_counts(100, 200, 0)), CHANGE_SLOWER);
	assert_int_equal(change_verdict_of(change_of_counts(100, 200, 100)), CHANGE_NOISE);
}

/* In each of three runs, so many waits of about that length. */
static struct cost_sums waits_of(uint64_t count, uint64_t length)
{
	struct cost_sums sums = { 0 };

	for (uint64_t each = length - 1; each <= length + 1; each++)
		cost_add_run(&sums, (struct weight){ count, count * each },
			     (double)(count * each * each));
	return sums;
}

TEST(a_longer_wait_is_a_change_and_one_more_is_not)
{
	struct cost_sums usual = waits_of(1, 1000), longer = waits_of(1, 2000),
			 more = waits_of(2, 1000);
	struct run_group runs = { 3, usual.weight, .has_measured_lengths = true };
	struct cost_change change = change_estimate(&runs, &usual, &runs, &longer, CHANGE_RISK);

	assert_true(change.low > 1.99 && change.high < 2.01);
	assert_true(change_estimate(&runs, &usual, &runs, &more, CHANGE_RISK).low < 1);
	runs.has_measured_lengths = false;
	assert_true(change_estimate(&runs, &usual, &runs, &longer, CHANGE_RISK).low < 1);
}

enum noise_shape {
	NORMAL,
	SKEWED,	  /* exponential */
	OUTLIERS, /* one run in twenty is slower by six deviations */
	WAITS,	  /* normal, and the samples' periods are exponential */
	NOISIER,  /* normal, and four times as large before as after */
};

/* The first function has a fifth of the time, and the others share the rest by Zipf's law. */
struct trial_setup {
	size_t runs[2], samples, functions;
	double noise; /* of each run as a whole, and again of each function in it */
	enum noise_shape shape;
	double least_caught;	/* in percent */
	bool breaks_assumption; /* so that false alarms are expected */
};

static const struct trial_setup setups[] = {
	{ { 5, 5 }, 20000, 50, 0.01, NORMAL, 95 },
	{ { 5, 5 }, 20000, 50, 0.02, NORMAL, 95 },
	{ { 5, 5 }, 20000, 2000, 0.02, NORMAL, 95 },
	{ { 5, 5 }, 20000, 50, 0.03, NORMAL, 90 },
	{ { 5, 5 }, 20000, 50, 0.05, NORMAL, 40 },
	{ { 5, 5 }, 20000, 50, 0.10, NORMAL },
	{ { 5, 5 }, 4000, 50, 0.02, NORMAL, 90 },
	{ { 5, 5 }, 200, 50, 0.02, NORMAL },
	{ { 5, 5 }, 20000, 50, 0.02, SKEWED, 90 },
	{ { 5, 5 }, 20000, 50, 0.02, OUTLIERS, 75 },
	{ { 5, 5 }, 4000, 50, 0.02, WAITS, 70 },
	{ { 5, 5 }, 50, 50, 0.02, WAITS },
	{ { 5, 5 }, 20000, 50, 0.02, NOISIER },
	{ { 10, 10 }, 20000, 50, 0.05, NORMAL, 90 },
	{ { 20, 20 }, 20000, 50, 0.10, NORMAL, 60 },
	{ { 3, 3 }, 20000, 50, 0.02, NORMAL },
	{ { 2, 2 }, 20000, 50, 0.02, NORMAL },
	{ { 20, 2 }, 20000, 50, 0.10, NORMAL },
	{ { 20, 5 }, 20000, 50, 0.05, SKEWED },
	{ { 5, 1 }, 20000, 50, 0.02, NORMAL },
	{ { 1, 1 }, 20000, 50, 0, NORMAL, 90 },
	{ { 1, 1 }, 200, 50, 0, WAITS },
	{ { 1, 1 }, 20000, 50, 0.05, NORMAL, .breaks_assumption = true },
	{ { 5, 1 }, 20000, 50, 0.02, OUTLIERS, .breaks_assumption = true },
	{ { 2, 20 }, 20000, 50, 0.02, NOISIER, .breaks_assumption = true },
};

enum {
	MOST_FUNCTIONS = 2000,
	PERIOD = 1000000,
};

static size_t trial_count = 300;
static uint64_t seed;

static double uniform(void)
{
	return ((double)(next_random(&seed) >> 12) + 0.5) / 0x1p52;
}

static double normal(void)
{
	double radius = sqrt(-2 * log(uniform()));

	return radius * cos(2 * M_PI * uniform());
}

static uint64_t poisson(double mean)
{
	uint64_t count = 0;

	if (mean > 50)
		return (uint64_t)fmax(mean + sqrt(mean) * normal() + 0.5, 0);
	for (double left = exp(mean) * uniform(); left > 1; count++)
		left *= uniform();
	return count;
}

/* A factor around 1. */
static double disturbance(double noise, enum noise_shape shape)
{
	double deviations = shape == SKEWED ? -log(uniform()) - 1 : normal();

	if (shape == OUTLIERS && uniform() < 0.05)
		deviations += 6;
	return fmax(1 + noise * deviations, 0);
}

struct trial_side {
	struct run_group runs;
	struct cost_sums total, functions[MOST_FUNCTIONS];
};

static struct weight draw_samples(double mean, enum noise_shape shape, double *squares)
{
	struct weight weight = { poisson(mean) };

	if (shape != WAITS) {
		*squares = (double)weight.samples * PERIOD * PERIOD;
		return (struct weight){ weight.samples, weight.samples * PERIOD };
	}
	*squares = 0;
	for (uint64_t i = 0; i < weight.samples; i++) {
		double period = ceil(-log(uniform()) * PERIOD);

		weight.period += (uint64_t)period;
		*squares += period * period;
	}
	return weight;
}

static void draw_side(const struct trial_setup *setup, size_t index, double slowdown,
		      struct trial_side *side)
{
	double noise = setup->noise * (setup->shape == NOISIER && !index ? 4 : 1), harmonic = 0;

	memset(side, 0, offsetof(struct trial_side, functions));
	memset(side->functions, 0, setup->functions * sizeof(*side->functions));
	for (size_t i = 1; i < setup->functions; i++)
		harmonic += 1 / (double)i;
	for (; side->runs.count < setup->runs[index]; side->runs.count++) {
		double samples = (double)setup->samples * disturbance(noise, setup->shape);
		double squares, all_squares = 0;
		struct weight all = { 0 };

		for (size_t i = 0; i < setup->functions; i++) {
			double share = i ? 0.8 / (double)i / harmonic : 0.2 * slowdown;
			struct weight weight =
				draw_samples(samples * share * disturbance(noise, setup->shape),
					     setup->shape, &squares);

			cost_add_run(&side->functions[i], weight, squares);
			weight_add(&all, weight);
			all_squares += squares;
		}
		cost_add_run(&side->total, all, all_squares);
	}
	side->runs.sampled = side->total.weight;
	side->runs.has_measured_lengths = setup->shape == WAITS;
}

static double share_in(const struct trial_side *side, size_t function)
{
	return percent_of(side->functions[function].weight.period, side->total.weight.period) / 100;
}

static struct cost_change change_in(const struct trial_side *a, const struct trial_side *b,
				    size_t function)
{
	double share = (share_in(a, function) + share_in(b, function)) / 2;

	return change_estimate(&a->runs, &a->functions[function], &b->runs, &b->functions[function],
			       risk_for_part(CHANGE_RISK, share));
}

/* Counts of trials, or percentages of them. */
struct trial_outcome {
	double missed; /* between equal builds, any interval does not hold 1 */
	double failed; /* equal builds fail --fail-above 0% */
	double caught; /* the function that is 30% slower fails --fail-above 10% */
};

static void run_trial(const struct trial_setup *setup, struct trial_outcome *counts)
{
	static struct trial_side a, b;

	draw_side(setup, 0, 1, &a);
	draw_side(setup, 1, 1, &b);

	enum change_verdict verdict = change_verdict_of(
		change_estimate(&a.runs, &a.total, &b.runs, &b.total, risk_for_total(CHANGE_RISK)));
	bool has_missed = verdict != CHANGE_NOISE, has_failed = verdict == CHANGE_SLOWER;

	for (size_t i = 0; i < setup->functions; i++) {
		verdict = change_verdict_of(change_in(&a, &b, i));
		has_missed |= verdict != CHANGE_NOISE;
		has_failed |= verdict == CHANGE_SLOWER && share_in(&b, i) > 0.01;
	}
	counts->missed += has_missed;
	counts->failed += has_failed;
	draw_side(setup, 1, 1.3, &b);
	counts->caught += change_in(&a, &b, 0).low > 1.1;
}

static struct trial_outcome run_trials(const struct trial_setup *setup)
{
	struct trial_outcome counts = { 0 };
	double scale = 100 / (double)trial_count;

	seed = 1;
	for (size_t i = 0; i < trial_count; i++)
		run_trial(setup, &counts);
	return (struct trial_outcome){ counts.missed * scale, counts.failed * scale,
				       counts.caught * scale };
}

TEST(false_alarms_are_rare_and_slowdowns_are_caught)
{
	static const char *const shapes[] = { "normal", "skewed", "outliers", "waits", "noisier" };

	for (const struct trial_setup *setup = setups; setup < setups + ARRAY_SIZE(setups);
	     setup++) {
		struct trial_outcome outcome = run_trials(setup);

		print_message("%2zu and %2zu runs, %5zu samples, %4zu functions, %2.0f%% %-8s: "
			      "missed %5.1f%%, failed %5.1f%%, caught %5.1f%%\n",
			      setup->runs[0], setup->runs[1], setup->samples, setup->functions,
			      100 * setup->noise, shapes[setup->shape], outcome.missed,
			      outcome.failed, outcome.caught);
		assert_true(outcome.caught >= setup->least_caught);
		if (setup->breaks_assumption)
			continue;
		assert_true(outcome.failed <= 100 * CHANGE_RISK);
		/* This rate may be close to the risk itself, so the trials' own error counts. */
		assert_true(outcome.missed <=
			    100 * (CHANGE_RISK + 2 * sqrt(CHANGE_RISK / (double)trial_count)));
	}
}

int main(int count, char **words)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(critical_values_are_those_of_scipy),
		cmocka_unit_test(new_and_vanished_costs_have_one_limit),
		cmocka_unit_test(lost_samples_may_belong_to_any_cost),
		cmocka_unit_test(a_longer_wait_is_a_change_and_one_more_is_not),
		cmocka_unit_test(false_alarms_are_rare_and_slowdowns_are_caught),
	};

	if (count > 1)
		trial_count = strtoul(words[1], NULL, 10);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
