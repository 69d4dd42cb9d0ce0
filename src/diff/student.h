/* Critical values of the normal distribution and of Student's t, far into their tails. */
#pragma once

/* Returns the value that is exceeded with the probability `tail`, which must be at most 0.1. */
double normal_critical_value(double tail);
/* `freedom` is at least 1, and need not be whole. More than a thousand counts as a thousand. */
double student_critical_value(double tail, double freedom);
