#include "cli/process/control.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/stat.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "capture/number_set.h"
#include "cli/console.h"

enum {
	LONGEST_ORDER = 4096
};

static bool parse_moment(struct slice text, const struct control *control, uint64_t *moment)
{
	if (!slice_to_number(text, moment) || *moment > UINT32_MAX)
		return false;
	*moment *= NS_PER_MS;
	return !control->switches.count || *moment >= *vec_last(&control->switches);
}

static struct error *parse_delay(const char *text, struct control *control)
{
	struct slice rest = slice_of(text);
	bool has_ranges = strchr(text, '-');
	uint64_t moment;

	control->starts_disabled = !streq(text, "0");
	if (streq(text, "-1") || streq(text, "0"))
		return NULL;
	while (parse_moment(slice_cut(&rest, control->switches.count % 2 ? ',' : '-'), control,
			    &moment)) {
		TRY(vec_push(&control->switches, moment));
		if (!rest.size && has_ranges == !(control->switches.count % 2))
			return NULL;
	}
	return error_new(
		ERROR_USAGE,
		"-D takes milliseconds, rising ranges such as 10-20,30-40, or -1; not '%s'", text);
}

/* A FIFO is opened for both directions, so that neither end waits for the other or sees it go. */
static struct error *open_end(struct slice name, bool is_fifo, int *fd)
{
	AUTO_FREE char *path = TRY_ALLOC(strndup(name.data, name.size));
	struct stat status;
	uint64_t number;

	if (!is_fifo && (!slice_to_number(name, &number) || number > INT32_MAX))
		return error_new(ERROR_USAGE, "--control: '%s' is no descriptor", path);
	if (is_fifo && stat(path, &status) == 0 && !S_ISFIFO(status.st_mode))
		return error_new(ERROR_USAGE, "--control: %s is no FIFO; make one with mkfifo",
				 path);

	int opened = is_fifo ? open(path, O_RDWR | O_CLOEXEC)
			     : fcntl((int)number, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);

	if (opened < 0)
		return error_system(errno, "--control: cannot open %s%s",
				    is_fifo ? "" : "descriptor ", path);
	*fd = opened;
	return NULL;
}

static struct error *open_channel(const char *text, struct control *control)
{
	struct slice rest = slice_of(text);
	bool is_fifo = slice_skip(&rest, "fifo:");

	if (!is_fifo && !slice_skip(&rest, "fd:"))
		return error_new(ERROR_USAGE,
				 "--control takes fifo:FILE[,ACKS] or fd:N[,M], not '%s'", text);
	TRY(open_end(slice_cut(&rest, ','), is_fifo, &control->orders));
	return rest.size ? open_end(rest, is_fifo, &control->acknowledgements) : NULL;
}

struct error *control_open(const struct control_flags *given, struct control *control)
{
	if (given->delay)
		TRY(parse_delay(given->delay, control));
	/* This comes first, or one of our own descriptors might pass for the user's. */
	if (given->channel)
		TRY(open_channel(given->channel, control));
	if ((control->fd = epoll_create1(EPOLL_CLOEXEC)) < 0 ||
	    (control->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC)) < 0)
		return error_system(errno, "cannot wait for orders");
	TRY(control_watch(control, control->timer));
	return control->orders ? control_watch(control, control->orders) : NULL;
}

static void close_descriptor(int *fd)
{
	if (*fd > 0)
		close(*fd);
	*fd = 0;
}

struct error *control_watch(const struct control *control, int fd)
{
	if (epoll_ctl(control->fd, EPOLL_CTL_ADD, fd, &(struct epoll_event){ EPOLLIN }) == 0)
		return NULL;
	return errno == EPERM ? error_new(ERROR_USAGE, "--control needs a pipe, FIFO or socket")
			      : error_system(errno, "cannot wait for orders");
}

/* Returns when the next switch of -D is due, or 0 if there is none. */
static uint64_t next_switch(const struct control *control)
{
	return control->start && control->switches_done < control->switches.count
		       ? control->start + control->switches.items[control->switches_done]
		       : 0;
}

static void set_timer(const struct control *control)
{
	timerfd_settime(control->timer, TFD_TIMER_ABSTIME,
			&(struct itimerspec){ .it_value = timespec_from_ns(next_switch(control)) },
			NULL);
}

void control_start(struct control *control)
{
	control->switches_done = 0;
	control->start = clock_now(CLOCK_MONOTONIC);
	set_timer(control);
}

static bool is_ready(int fd, short events)
{
	return fd && poll(&(struct pollfd){ fd, events }, 1, 0) == 1;
}

/* Programs written for perf expect the NUL too. One that reads no answers must not block us. */
static void acknowledge(struct control *control)
{
	static const char answer[] = "ack\n";

	if (control->owes_acknowledgement && is_ready(control->acknowledgements, POLLOUT) &&
	    write(control->acknowledgements, answer, sizeof(answer)) < 0)
		close_descriptor(&control->acknowledgements);
	control->owes_acknowledgement = false;
}

static void parse_order(struct control *control, struct order *order)
{
	static const char *const names[] = {
		[ORDER_ENABLE] = "enable",     [ORDER_DISABLE] = "disable",
		[ORDER_SNAPSHOT] = "snapshot", [ORDER_EVLIST] = "evlist",
		[ORDER_STOP] = "stop",	       [ORDER_PING] = "ping",
	};
	struct slice rest = slice_trim(slice_of(control->line.data), " \t", " \t\r"), word;

	if (!scan_word(&rest, &word))
		return;
	/* Even an unknown order is answered, since its sender would wait for ever. */
	*order = (struct order){ ORDER_PING, rest.size ? rest.data : NULL };
	control->line.data[slice_end(rest) - control->line.data] = '\0';
	control->owes_acknowledgement = true;
	for (enum order_kind kind = ORDER_ENABLE; kind < ARRAY_SIZE(names); kind++) {
		if (slice_is(word, names[kind])) {
			order->kind = kind;
			return;
		}
	}
	notify(console_notifier(), NOTICE_WARNING,
	       "--control: '%.*s' is none of enable, disable, snapshot, evlist, stop and ping",
	       SLICE_ARGS(word));
}

/* As in perf, an order ends with a newline, with a NUL, or where its writer paused. */
static struct error *read_line(struct control *control)
{
	control->line.size = 0;
	for (char byte; control->line.size < LONGEST_ORDER && is_ready(control->orders, POLLIN);) {
		if (read(control->orders, &byte, 1) != 1) {
			epoll_ctl(control->fd, EPOLL_CTL_DEL, control->orders, NULL);
			close_descriptor(&control->orders);
		} else if (byte && byte != '\n') {
			text_put_char(&control->line, byte);
		} else {
			break;
		}
	}
	text_string(&control->line);
	return text_error(&control->line);
}

struct error *control_next(struct control *control, struct order *order)
{
	*order = (struct order){ 0 };
	acknowledge(control);
	if (next_switch(control) && next_switch(control) <= clock_now(CLOCK_MONOTONIC)) {
		order->kind = control->switches_done++ % 2 ? ORDER_DISABLE : ORDER_ENABLE;
		set_timer(control);
		return NULL;
	}
	TRY(read_line(control));
	parse_order(control, order);
	return NULL;
}

void control_close(struct control *control)
{
	acknowledge(control);
	close_descriptor(&control->fd);
	close_descriptor(&control->timer);
	close_descriptor(&control->orders);
	close_descriptor(&control->acknowledgements);
	vec_free(&control->switches);
	text_free(&control->line);
}
