/* Prints glibc's backtrace of a fault, or with an argument lets a sanitizer report one. */
#include <execinfo.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

struct item {
	long id, weight;
};

static struct item *volatile nothing;

static void report(int number)
{
	void *frames[16];

	backtrace_symbols_fd(frames, backtrace(frames, 16), 1); /* NOLINT: LINE report */
	_exit(number != SIGSEGV);
}

static __attribute__((noinline)) long fault(struct item *item)
{
	return item->weight; /* LINE load */
}

int main(int argc, char **argv __attribute__((unused)))
{
	if (argc == 1)
		signal(SIGSEGV, report);
	fault(nothing); /* LINE call */
#ifdef REBUILT
	fault(nothing + 1);
#endif
	return 0;
}
