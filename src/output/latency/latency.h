/*
 * Tables of spans in the layouts of `perf sched latency`, `perf lock contention` and `perf trace
 * -s`. Each is printed from a histogram that was made with its own *_SPANS and *_KEYS.
 */
#pragma once

#include "output/latency/lengths.h"
#include "output/table/report.h"

#define SCHED_LATENCY_SPANS (SPAN_BIT(SPAN_DELAY) | SPAN_BIT(SPAN_RUNTIME))
#define SCHED_LATENCY_KEYS "total,last_comm,pid"

struct sched_latency_style {
	const char *sort; /* some of avg, max, switch, runtime and pid, with commas between */
	bool by_thread;
	struct latency_extras extras;
};

MUST_CHECK struct error *sched_latency_check(const struct sched_latency_style *style);
/* The histogram has all events in one table, and the extremes of their periods. */
MUST_CHECK struct error *sched_latency_print(const struct histogram *histogram,
					     const struct sched_latency_style *style,
					     struct sink *sink);

enum contention_rows {
	CONTENTION_BY_CALLER,
	CONTENTION_BY_LOCK,
	CONTENTION_BY_THREAD,
};

struct contention_style {
	enum contention_rows rows;
	const char *key, *fields; /* in perf's words, such as wait_total; NULL for the default */
	const char *separator;	  /* for CSV; or NULL */
	unsigned max_rows;	  /* 0 for all */
	bool quiet;
	struct latency_extras extras;
};

/* Checks the style, and appends the keys that the histogram needs. */
MUST_CHECK struct error *contention_put_keys(const struct contention_style *style,
					     struct text *keys);
MUST_CHECK struct error *contention_print(const struct histogram *histogram,
					  const struct contention_style *style,
					  const struct graph_options *graph, struct sink *sink);

#define SYSCALL_SUMMARY_KEYS "total,pid,syscall,errno"
#define SYSCALL_TOTAL_KEYS "total,syscall,errno"

struct syscall_summary_style {
	bool names_errors;
	struct latency_extras extras;
};

MUST_CHECK struct error *syscall_summary_print(const struct histogram *histogram,
					       const struct syscall_summary_style *style,
					       struct sink *sink);
