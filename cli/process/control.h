/*
 * The orders that start and stop events while `record` or `stat` runs. They come from the clock, by
 * -D, and from another program, by --control.
 */
#pragma once

#include "base/text.h"
#include "base/vec.h"
#include "cli/verb.h"

struct control_flags {
	const char *delay, *channel;
};

/* Rows for a table of flags. AT(member) is the offset of a member of the struct control_flags. */
#define CONTROL_FLAG_ROWS(AT)                                                                           \
	{ 'D',                                                                                          \
	  "delay",                                                                                      \
	  FLAG_STRING,                                                                                  \
	  AT(delay),                                                                                    \
	  "MS",                                                                                         \
	  "start so much later; or only in ranges, as 10-20,30-40; or -1 to wait for --control" },      \
	{                                                                                               \
		0, "control", FLAG_STRING, AT(channel), "CHANNEL",                                      \
			"obey lines such as enable, disable and stop from fifo:FILE[,ACKS] or fd:N[,M]" \
	}

enum order_kind {
	ORDER_NONE,
	ORDER_ENABLE,
	ORDER_DISABLE,
	ORDER_SNAPSHOT,
	ORDER_EVLIST,
	ORDER_STOP,
	ORDER_PING,
};

struct order {
	enum order_kind kind;
	const char *event; /* the one to enable or disable; NULL for all */
};

/* A zeroed struct gives no orders, and may be closed. */
struct control {
	int fd; /* readable when an order may be due */
	bool starts_disabled;

	int timer, orders, acknowledgements;
	VEC(uint64_t) switches; /* nanoseconds from the start; the first enables */
	size_t switches_done;
	uint64_t start;
	struct text line;
	bool owes_acknowledgement;
};

/* Checks the flags and opens the channel. Close the control even after a failure. */
MUST_CHECK struct error *control_open(const struct control_flags *given, struct control *control);
/* It acknowledges the last order, so that `stop` is answered once the results are complete. */
void control_close(struct control *control);

/* Makes `control->fd` readable whenever `fd` is, so that one descriptor serves to wait for both. */
MUST_CHECK struct error *control_watch(const struct control *control, int fd);

/* Starts the clock of -D, anew for each run. */
void control_start(struct control *control);

/*
 * Yields the next order, or ORDER_NONE, and never blocks. Carry each out before the next call,
 * which acknowledges it.
 */
MUST_CHECK struct error *control_next(struct control *control, struct order *order);
