/*
 * Known call chains for the tests of report, top and the browser.
 *
 *	report_demo SECONDS	 spins: three quarters in multiply(), the rest in divide()
 *	report_demo SECONDS x	 keeps renaming itself, as a stream of short processes would
 */
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

static volatile unsigned long sink = 1;

static inline __attribute__((always_inline)) void stir(void)
{
	sink ^= sink >> 3; /* stir's line */
}

static void multiply(int count)
{
	for (int i = 0; i < count; i++)
		sink = sink * 31 + 7; /* multiply's line */
}

static void divide(int count)
{
	for (int i = 0; i < count; i++)
		sink = sink / 2 + 7; /* divide's line */
}

static void descend(int depth)
{
	stir();
	if (depth)
		descend(depth - 1);
	else
		divide(100000);
}

static void work(void)
{
	multiply(300000);
	descend(3);
}

static void churn(void)
{
	char name[16];

	for (int i = 0; i < 1000; i++) {
		snprintf(name, sizeof(name), "%lx", sink++);
		prctl(PR_SET_NAME, name);
	}
	/* Without a pause, a sanitized reader falls half a minute behind. */
	usleep(10000);
}

int main(int argc, char **argv)
{
	clock_t end = (clock_t)(strtod(argv[1], NULL) * CLOCKS_PER_SEC);

	while (clock() < end) {
		if (argc > 2)
			churn();
		else
			work();
	}
	return 0;
}
