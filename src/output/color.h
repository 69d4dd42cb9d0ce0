/* The escape sequences that colour text on a terminal, and the colour of a share. */
#pragma once

#include <stddef.h>

#define PLAIN "\033[m"
#define BOLD "\033[1m"
#define RED "\033[31m"
#define GREEN "\033[32m"
#define YELLOW "\033[33m"
#define BLUE "\033[34m"
#define MAGENTA "\033[35m"

enum heat {
	HEAT_COLD,
	HEAT_WARM,
	HEAT_HOT,
};

/* Classifies a percentage by the thresholds that perf uses. */
static inline enum heat heat_of(double percent)
{
	return percent >= 5 ? HEAT_HOT : percent > 0.5 ? HEAT_WARM : HEAT_COLD;
}

/* Returns the colour for a percentage, or NULL if it stays plain. */
static inline const char *heat_color(double percent)
{
	enum heat heat = heat_of(percent);

	return heat == HEAT_HOT ? RED : heat == HEAT_WARM ? GREEN : NULL;
}
