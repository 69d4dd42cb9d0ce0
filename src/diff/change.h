/*
 * How much a cost has changed from some runs to others, and how sure that is.
 *
 * A cost is the period that one run spends on something, such as a function. Its mean on each side
 * gets a margin below and above, and Fieller's theorem joins the four margins into an interval for
 * the ratio of the means. A margin is the widest of three: those of the spread between runs, by
 * Student's and by Welch's t, and that of sampling, as if samples came at random.
 */
#pragma once

#include "base/text.h"
#include "profile/weight.h"

/* The chance that any of the intervals in one comparison misses its true ratio. */
#define CHANGE_RISK 0.05

/* What is kept of a cost in any number of runs. A run in which it was zero need not be added. */
struct cost_sums {
	struct weight weight;
	double run_squares;    /* of each run's period */
	double sample_squares; /* of each sample's period */
};

static inline void cost_add_run(struct cost_sums *sums, struct weight run, double sample_squares)
{
	weight_add(&sums->weight, run);
	sums->run_squares += (double)run.period * (double)run.period;
	sums->sample_squares += sample_squares;
}

/* The runs of one side, whichever cost is asked about. */
struct run_group {
	size_t count;
	struct weight sampled;	   /* all their samples */
	uint64_t lost;		   /* samples that may belong to any cost */
	bool has_measured_lengths; /* a sample is a span of time, such as a wait */
};

/* Returns the period that the lost samples of all the runs stand for. */
double run_group_lost_period(const struct run_group *runs);

/* What an interval allows for, beyond sampling. */
enum noise_source {
	NOISE_OF_SAMPLING,
	NOISE_OF_ONE_SIDE, /* the spread of its runs, which stands for the other side's too */
	NOISE_OF_RUNS,
};

static inline enum noise_source noise_source_of(const struct run_group *a,
						const struct run_group *b)
{
	return (enum noise_source)((a->count > 1) + (b->count > 1));
}

const char *noise_source_name(enum noise_source source);

/* Ratios of after to before. That of a new cost is infinite, and that of none at all is NAN. */
struct cost_change {
	double ratio, low, high;
};

/* The interval misses the true ratio with a chance of at most `risk`, half of it on each side. */
struct cost_change change_estimate(const struct run_group *runs_before,
				   const struct cost_sums *before,
				   const struct run_group *runs_after,
				   const struct cost_sums *after, double risk);

/*
 * Divide a risk between a total and its parts, by a weighted Bonferroni rule. A part gets risk in
 * proportion to its share, so thousands of cold functions take little power from the hot ones. The
 * shares of the parts must add up to at most 1.
 */
double risk_for_total(double risk);
double risk_for_part(double risk, double share);

enum change_verdict {
	CHANGE_NOISE, /* the interval holds 1 */
	CHANGE_SLOWER,
	CHANGE_FASTER,
};

static inline enum change_verdict change_verdict_of(struct cost_change change)
{
	return change.low > 1 ? CHANGE_SLOWER : change.high < 1 ? CHANGE_FASTER : CHANGE_NOISE;
}

const char *change_verdict_name(enum change_verdict verdict);

/* Returns a ratio as a change in percent. */
static inline double change_percent(double ratio)
{
	return 100 * (ratio - 1);
}

/* Appends "+12.5%", "new" or "gone". */
void change_put_ratio(struct text *out, struct cost_change change);
/* Appends "+3.1%..+22.8%", with "inf" if there is no upper limit. */
void change_put_interval(struct text *out, struct cost_change change);
