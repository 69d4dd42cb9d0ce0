/*
 * The logarithm of either tail is a concave function of that of the value, and nearly straight. So
 * Newton's method on the logarithms converges from any start, and in a few steps.
 */
#include "diff/student.h"

#include <math.h>

#define PRECISION 1e-10
#define MOST_FREEDOM 1000 /* bounds the length of student_series() */

/* A little above the normal distribution's critical value. */
static double first_guess(double tail)
{
	return sqrt(-2 * log(tail));
}

double normal_critical_value(double tail)
{
	double z = first_guess(tail), step;

	do {
		double beyond = erfc(z / M_SQRT2) / 2, density = exp(-z * z / 2) / sqrt(2 * M_PI);

		step = log(beyond / tail) * beyond / (z * density);
		z *= exp(step);
	} while (step * step > PRECISION);
	return z;
}

/* The tail beyond t is t * density / freedom times this hypergeometric series. */
static double student_series(double t, double freedom)
{
	double x = freedom / (freedom + t * t), sum = 0, term = 1;

	for (unsigned n = 0; term > PRECISION; n += 2) {
		sum += term;
		term *= x * (freedom + n + 1) / (freedom + n + 2);
	}
	return sum;
}

static double log_gamma(double x)
{
	int sign; /* lgamma() would store it in a global */

	return lgamma_r(x, &sign);
}

double student_critical_value(double tail, double freedom)
{
	freedom = fmin(freedom, MOST_FREEDOM);

	double power = (freedom + 1) / 2, t = first_guess(tail), step;
	double log_peak = log_gamma(power) - log_gamma(freedom / 2) - log(freedom * M_PI) / 2;

	do {
		double log_density = log_peak - power * log1p(t * t / freedom);
		double reach = student_series(t, freedom) / freedom;

		step = (log_density + log(t * reach / tail)) * reach;
		t *= exp(step);
	} while (step * step > PRECISION);
	return t;
}
