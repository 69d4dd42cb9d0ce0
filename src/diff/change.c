#include "diff/change.h"

#include <math.h>

#include "diff/student.h"

#define RISK_SHARE_OF_TOTAL 0.2
#define LEAST_RISK 1e-30 /* for a part whose samples all have a period of zero */

/* One side's mean cost in a run, and how far below and above it the true mean may lie. */
struct cost_mean {
	const struct run_group *runs;
	const struct cost_sums *sums;
	double count, value, below, above;
};

static struct cost_mean mean_of(const struct run_group *runs, const struct cost_sums *sums)
{
	double count = (double)runs->count;

	return (struct cost_mean){ runs, sums, count, (double)sums->weight.period / count };
}

static double square(double value)
{
	return value * value;
}

static double in_proportion(double amount, const struct cost_mean *mean)
{
	return mean->value > 0 ? amount / mean->value : 0;
}

static double usual_period(const struct run_group *runs)
{
	return (double)runs->sampled.period / (double)MAX(runs->sampled.samples, 1);
}

double run_group_lost_period(const struct run_group *runs)
{
	return (double)runs->lost * usual_period(runs);
}

/* The period of one more sample of the cost. Where periods vary, the long ones count for more. */
static double grain_of(const struct cost_mean *mean)
{
	uint64_t period = mean->sums->weight.period;

	return period ? mean->sums->sample_squares / (double)period : usual_period(mean->runs);
}

/* The score interval of a Poisson count, which has some width even if there was no sample. */
static void allow_for_sampling(struct cost_mean *mean, const struct cost_mean *other, double z)
{
	double squares = mean->sums->sample_squares, down = z * grain_of(mean) / 2;
	/* A long wait that only the other side had could have happened on this one too. */
	double up = fmax(down, z * grain_of(other) / 2);

	mean->below = z * (sqrt(squares + square(down)) - down) / mean->count;
	mean->above = z * (sqrt(squares + square(up)) + up) / mean->count;
}

static void widen(struct cost_mean *mean, double margin)
{
	mean->below = fmax(mean->below, margin);
	mean->above = fmax(mean->above, margin);
}

/* The sum of the squares of each run's distance from the mean. */
static double scatter_of(const struct cost_mean *mean)
{
	return fmax(mean->sums->run_squares - mean->count * square(mean->value), 0);
}

/* Student's rule: both sides vary alike, in proportion to their means. One may have a lone run. */
static void allow_for_common_spread(struct cost_mean *a, struct cost_mean *b, double tail)
{
	double freedom = a->count + b->count - 2, t = student_critical_value(tail, freedom);
	double scale = (1 / a->count + 1 / b->count) / freedom;

	widen(a, t * sqrt(scatter_of(a) * scale));
	widen(b, t * sqrt(scatter_of(b) * scale));
}

static double standard_error_of(const struct cost_mean *mean)
{
	return sqrt(scatter_of(mean) / (mean->count - 1) / mean->count);
}

/* Below the mean, the margin is taken on a logarithmic scale, so that it never reaches zero. */
static void widen_in_proportion(struct cost_mean *mean, double margin)
{
	mean->below = fmax(mean->below, -mean->value * expm1(-in_proportion(margin, mean)));
	mean->above = fmax(mean->above, margin);
}

/* Welch's rule: each side varies in its own way. Alone, it trusts few runs that happen to agree. */
static void allow_for_own_spread(struct cost_mean *a, struct cost_mean *b, double tail)
{
	double of_a = square(in_proportion(standard_error_of(a), a));
	double of_b = square(in_proportion(standard_error_of(b), b));
	double part = of_a + of_b > 0 ? of_a / (of_a + of_b) : 0.5;
	double freedom = 1 / (square(part) / (a->count - 1) + square(1 - part) / (b->count - 1));
	double t = student_critical_value(tail, freedom);

	widen_in_proportion(a, t * standard_error_of(a));
	widen_in_proportion(b, t * standard_error_of(b));
}

/* The least r for which top - r * bottom is within their margins, added in quadrature, of zero. */
static double least_ratio(const struct cost_mean *top, const struct cost_mean *bottom)
{
	double excess = square(top->value) - square(top->below);

	if (excess <= 0)
		return 0;
	return excess / (top->value * bottom->value +
			 sqrt(square(bottom->value * top->below) + square(bottom->above) * excess));
}

/* Adds the spread between runs to the margins that the means have, and joins them. */
static struct cost_change join_means(struct cost_mean a, struct cost_mean b, double tail)
{
	if (a.count > 1 || b.count > 1)
		allow_for_common_spread(&a, &b, tail);
	if (a.count > 1 && b.count > 1)
		allow_for_own_spread(&a, &b, tail);

	/* Lost samples are no chance error, so they move the mean that a limit starts from. */
	struct cost_mean whole_a = a, whole_b = b;

	whole_a.value += run_group_lost_period(a.runs) / a.count;
	whole_b.value += run_group_lost_period(b.runs) / b.count;
	return (struct cost_change){ b.value / a.value, least_ratio(&b, &whole_a),
				     1 / least_ratio(&a, &whole_b) };
}

static double samples_per_run(const struct cost_mean *mean)
{
	return (double)mean->sums->weight.samples / mean->count;
}

/* Takes the whole difference in the number of samples for chance, and their lengths for exact. */
static struct cost_mean by_lengths(struct cost_mean mean, const struct cost_mean *other)
{
	mean.below = mean.above =
		mean.value * fabs(1 - samples_per_run(other) / samples_per_run(&mean));
	return mean;
}

static bool has_lengths_to_compare(const struct cost_mean *mean)
{
	return mean->runs->has_measured_lengths && mean->count > 1 && mean->value > 0;
}

struct cost_change change_estimate(const struct run_group *runs_before,
				   const struct cost_sums *before,
				   const struct run_group *runs_after,
				   const struct cost_sums *after, double risk)
{
	struct cost_mean a = mean_of(runs_before, before), b = mean_of(runs_after, after);
	double tail = fmax(risk, LEAST_RISK) / 2, z = normal_critical_value(tail);

	allow_for_sampling(&a, &b, z);
	allow_for_sampling(&b, &a, z);

	struct cost_change change = join_means(a, b, tail);

	if (!has_lengths_to_compare(&a) || !has_lengths_to_compare(&b))
		return change;

	/* One wait a run is too few samples to tell anything, yet its length can have grown. */
	struct cost_change of_lengths = join_means(by_lengths(a, &b), by_lengths(b, &a), tail);

	if (change_verdict_of(of_lengths) != CHANGE_NOISE) {
		change.low = fmax(change.low, of_lengths.low);
		change.high = fmin(change.high, of_lengths.high);
	}
	return change;
}

double risk_for_total(double risk)
{
	return risk * RISK_SHARE_OF_TOTAL;
}

double risk_for_part(double risk, double share)
{
	return (risk - risk_for_total(risk)) * share;
}

const char *change_verdict_name(enum change_verdict verdict)
{
	static const char *const names[] = {
		[CHANGE_NOISE] = "noise",
		[CHANGE_SLOWER] = "slower",
		[CHANGE_FASTER] = "faster",
	};

	return names[verdict];
}

const char *noise_source_name(enum noise_source source)
{
	static const char *const names[] = {
		[NOISE_OF_SAMPLING] = "sampling",
		[NOISE_OF_ONE_SIDE] = "one side",
		[NOISE_OF_RUNS] = "runs",
	};

	return names[source];
}

static void put_as_percent(struct text *out, double ratio, const char *if_infinite)
{
	if (isinf(ratio))
		text_puts(out, if_infinite);
	else
		text_printf(out, "%+.*f%%", ratio > 0 && ratio < 10, change_percent(ratio));
}

void change_put_ratio(struct text *out, struct cost_change change)
{
	if (change.ratio == 0)
		text_puts(out, "gone");
	else
		put_as_percent(out, isnan(change.ratio) ? 1 : change.ratio, "new");
}

void change_put_interval(struct text *out, struct cost_change change)
{
	put_as_percent(out, change.low, "inf");
	text_puts(out, "..");
	put_as_percent(out, change.high, "inf");
}
