#include "record/jit/tail.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/limits.h"
#include "capture/event_clock.h"
#include "format/jit/jitdump.h"
#include "format/jit/perf_map.h"
#include "object/jit/log_author.h"

enum {
	/* One poll reads no more than this, so that the ring buffers are not kept waiting. */
	MAX_BYTES_PER_POLL = 2 * MIB,
	FINGERPRINT_SIZE = KIB,
	STDIO_BUFFER_SIZE = 4 * KIB, /* or a multiple of it */
};

/* The arguments of one poll of one log. */
struct log_poll {
	struct log_tail *tail;
	struct log_tail_context *context;
	const struct log_writer *writer;
	bool is_last;
	uint64_t time; /* when it began */
};

static struct file_state state_of(const struct stat *status)
{
	return (struct file_state){ status->st_dev, status->st_ino, (uint64_t)status->st_size,
				    status->st_mtim.tv_sec > 0 ? timespec_to_ns(status->st_mtim)
							       : 0 };
}

static bool is_same_inode(const struct file_state *a, const struct file_state *b)
{
	return a->device == b->device && a->inode == b->inode;
}

static bool states_are_equal(const struct file_state *a, const struct file_state *b)
{
	return is_same_inode(a, b) && a->size == b->size && a->modified == b->modified;
}

static struct jit_record record_about(const struct log_tail *tail, const struct log_writer *writer,
				      enum jit_record_kind kind)
{
	return (struct jit_record){ kind, tail->kind, writer->pid, writer->moment, tail->since };
}

static void close_file(struct log_tail *tail, struct log_tail_context *context)
{
	if (tail->is_open) {
		close(tail->fd);
		context->descriptors_left++;
	}
	tail->is_open = false;
}

static void put_loss(struct log_tail *tail, struct log_tail_context *context,
		     const struct log_writer *writer)
{
	struct jit_record lost = record_about(tail, writer, JIT_LOST);

	jit_record_put(&context->out, &lost);
	tail->is_lost = true;
	close_file(tail, context);
}

void log_tail_give_up(struct log_tail *tail, struct log_tail_context *context,
		      const struct log_writer *writer, const char *reason)
{
	notify(context->notifier, context->losses++ ? NOTICE_DETAIL : NOTICE_WARNING,
	       "the %s of process %d is not kept in the recording: %s",
	       tail->kind == LOG_JITDUMP ? "jitdump" : "perf map", writer->pid, reason);
	put_loss(tail, context, writer);
}

static struct error *give_up(const struct log_poll *poll, const char *reason)
{
	log_tail_give_up(poll->tail, poll->context, poll->writer, reason);
	return NULL;
}

static bool is_trustworthy(const struct log_poll *poll, const struct stat *status)
{
	return S_ISREG(status->st_mode) && status->st_nlink <= 1 &&
	       (status->st_uid == 0 || status->st_uid == poll->writer->user);
}

static bool is_left_over(const struct log_poll *poll, const struct file_state *state)
{
	for (size_t i = 0; i < ARRAY_SIZE(poll->context->abandoned); i++)
		if (states_are_equal(state, &poll->context->abandoned[i]))
			return true;
	return state->modified + file_time_lag(state->modified) < poll->writer->began;
}

/* Returns fewer than `size` bytes if the file has shrunk. */
static struct bytes read_at(const struct log_poll *poll, int fd, uint64_t offset, size_t size)
{
	struct text *buffer = &poll->context->read;
	ssize_t got =
		text_reserve(buffer, size + 1) ? pread(fd, buffer->data, size, (off_t)offset) : 0;

	return (struct bytes){ (uint8_t *)buffer->data, got > 0 ? (size_t)got : 0 };
}

static uint64_t fingerprint_of(struct bytes bytes, size_t end)
{
	size_t size = MIN(end, FINGERPRINT_SIZE);

	return size ? hash_bytes(bytes.data + end - size, size) : 0;
}

static void put_data(const struct log_poll *poll, const void *data, size_t size, uint64_t by)
{
	struct jit_record grew = record_about(poll->tail, poll->writer, JIT_GREW);

	grew.by = by;
	grew.data = (struct bytes){ data, size };
	if (size)
		jit_record_put(&poll->context->out, &grew);
}

static void put_lines(const struct log_poll *poll, struct bytes data, uint64_t by)
{
	struct line_scanner scanner = line_scanner_over(data.data, data.size);
	struct text *lines = &poll->context->lines;

	lines->size = 0;
	for (struct slice line; scan_line(&scanner, &line);) {
		line.size = MIN(line.size, (size_t)JIT_RECORD_MAX_DATA - 1);
		if (!perf_map_scan_entry(&(struct slice){ line.data, line.size },
					 &(struct jit_code){ 0 }))
			continue;
		if (lines->size + line.size >= JIT_RECORD_MAX_DATA) {
			put_data(poll, lines->data, lines->size, by);
			lines->size = 0;
		}
		text_put(lines, line.data, line.size);
		text_put_char(lines, '\n');
	}
	put_data(poll, lines->data, lines->size, by);
}

/* Returns a time by which what was just read had been written. */
static uint64_t written_by(const struct log_poll *poll)
{
	uint64_t now = event_clock_now(poll->context->clock), today = clock_now(CLOCK_REALTIME);
	uint64_t latest =
		poll->tail->current.modified + file_time_lag(poll->tail->current.modified);

	/* A log that was there before the first poll may also be older than a fork. */
	if (!poll->tail->since && latest < today && today - latest < now)
		return now - (today - latest);
	return now;
}

/* Returns how many of the bytes it has taken. */
static size_t put_new(const struct log_poll *poll, struct bytes data, bool takes_all)
{
	uint64_t by = written_by(poll);

	if (poll->tail->kind == LOG_JITDUMP) {
		for (size_t done = 0; done < data.size; done += JIT_RECORD_MAX_DATA)
			put_data(poll, data.data + done,
				 MIN(data.size - done, (size_t)JIT_RECORD_MAX_DATA), by);
		return data.size;
	}

	const uint8_t *newline = memrchr(data.data, '\n', data.size);

	if (!takes_all && (newline || data.size < MAX_BYTES_PER_POLL))
		data.size = newline ? (size_t)(newline + 1 - data.data) : 0;
	put_lines(poll, data, by);
	return data.size;
}

/*
 * Rereads a log from its start, since a JVM rewrites its whole map. An entry that is new in it may
 * date from any time since the previous version.
 */
static void start_again(struct log_tail *tail)
{
	tail->offset = tail->fingerprint = 0;
	if (tail->bytes_kept) {
		tail->since = tail->last_since;
		tail->is_unsettled = true;
	}
}

/* Takes one poll's share of a file of `size` bytes, and sets `is_done` if nothing is left. */
static struct error *take_some(const struct log_poll *poll, int fd, uint64_t size, bool *is_done)
{
	struct log_tail *tail = poll->tail;
	struct log_tail_context *context = poll->context;
	size_t known = (size_t)MIN(tail->offset, (uint64_t)FINGERPRINT_SIZE);
	size_t wanted = (size_t)MIN(size - MIN(size, tail->offset), (uint64_t)MAX_BYTES_PER_POLL);
	struct bytes read = read_at(poll, fd, tail->offset - known, known + wanted);

	TRY(text_error(&context->read));
	if (read.size < known || fingerprint_of(read, known) != tail->fingerprint) {
		if (tail->kind == LOG_JITDUMP && tail->bytes_kept)
			return give_up(poll, "it was overwritten");
		start_again(tail);
		return take_some(poll, fd, size, is_done);
	}

	struct bytes fresh = { read.data + known, read.size - known };

	*is_done = fresh.size < wanted || tail->offset + wanted >= size;
	if (tail->kind == LOG_JITDUMP && !tail->bytes_kept && !is_jitdump(fresh)) {
		*is_done = true;
		return NULL;
	}
	if (fresh.size > context->bytes_left || tail->bytes_kept + fresh.size > LIMIT_TEXT_FILE)
		return give_up(poll, "it exceeds the limit on the size of logs");
	if (!fresh.size)
		return NULL;

	size_t taken = put_new(poll, fresh, poll->is_last && *is_done);

	tail->offset += taken;
	tail->fingerprint = fingerprint_of(read, known + taken);
	tail->bytes_kept += taken;
	context->bytes_left -= taken;
	/* A writer that stops within a line or at a block's end may have more in a buffer. */
	tail->is_unsettled =
		taken < fresh.size || !*is_done || tail->offset % STDIO_BUFFER_SIZE == 0;
	if (taken) {
		tail->last_since = tail->since;
		context->last_growth = poll->time;
	}
	return text_error(&context->lines);
}

/* Skips what an earlier process left in the log. This one may append to it or overwrite it. */
static void skip_left_over(const struct log_poll *poll, int fd, uint64_t size)
{
	size_t known = (size_t)MIN(size, (uint64_t)FINGERPRINT_SIZE);
	struct bytes read = read_at(poll, fd, size - known, known);

	poll->tail->offset = size;
	poll->tail->fingerprint = fingerprint_of(read, read.size);
}

static struct error *take_changes(const struct log_poll *poll, int fd, const struct stat *status)
{
	struct log_tail *tail = poll->tail;
	struct file_state state = state_of(status);
	bool is_done = false;

	if (!is_same_inode(&state, &tail->current)) {
		if (tail->kind == LOG_JITDUMP && tail->bytes_kept)
			return give_up(poll, "it was replaced");
		start_again(tail);
		if (is_left_over(poll, &state))
			skip_left_over(poll, fd, state.size);
	}
	tail->current = state;
	do
		TRY(take_some(poll, fd, state.size, &is_done));
	while (poll->is_last && !is_done && !tail->is_lost);
	/* Until the clock that stamps files has moved on, a write may leave the state unchanged. */
	if (is_done && state.modified + file_time_lag(state.modified) < clock_now(CLOCK_REALTIME))
		tail->seen = state;
	return NULL;
}

static struct error *poll_file(const struct log_poll *poll, int fd, const struct stat *status)
{
	struct file_state state = state_of(status);

	poll->tail->is_refused = !is_trustworthy(poll, status);
	if (poll->tail->is_refused ||
	    (states_are_equal(&state, &poll->tail->seen) && !poll->is_last))
		return NULL;
	/* A write after the exit is another process's, and may have replaced this one's log. */
	if (state.modified > poll->writer->ended) {
		if (poll->is_last)
			put_loss(poll->tail, poll->context, poll->writer);
		return NULL;
	}
	return take_changes(poll, fd, status);
}

static struct error *poll_name(const struct log_poll *poll)
{
	struct log_tail *tail = poll->tail;
	int directory = poll->writer->directories[tail->kind];
	struct stat status;

	if (fstatat(directory, tail->name, &status, AT_SYMLINK_NOFOLLOW) != 0)
		return NULL;

	struct file_state state = state_of(&status);

	tail->is_refused = !is_trustworthy(poll, &status);
	if (tail->is_refused || (states_are_equal(&state, &tail->seen) && !poll->is_last))
		return NULL;

	/* The file may have been replaced since fstatat(), so the descriptor is checked again. */
	int fd = openat(directory, tail->name,
			O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);

	if (fd < 0)
		return errno == ENOENT ? NULL : give_up(poll, strerror(errno));

	struct error *error = fstat(fd, &status) == 0 ? poll_file(poll, fd, &status) : NULL;

	/* A log that is held open can be read to its end even if it is deleted. */
	tail->is_open = !tail->is_refused && !tail->is_lost && poll->context->descriptors_left;
	tail->fd = fd;
	if (tail->is_open)
		poll->context->descriptors_left--;
	else
		close(fd);
	return error;
}

struct error *log_tail_poll(struct log_tail *tail, struct log_tail_context *context,
			    const struct log_writer *writer, bool is_last)
{
	struct log_poll poll = { tail, context, writer, is_last, event_clock_now(context->clock) };
	struct stat status;

	if (!tail->name || tail->is_lost)
		return NULL;
	if (tail->is_open && fstat(tail->fd, &status) == 0) {
		TRY(poll_file(&poll, tail->fd, &status));
		if (!status.st_nlink &&
		    (tail->offset >= (uint64_t)status.st_size || is_last ||
		     states_are_equal(&tail->seen, &tail->current) || tail->is_refused))
			close_file(tail, context);
	}
	if (!tail->is_open && !tail->is_lost)
		TRY(poll_name(&poll));
	if (tail->is_refused && is_last && !tail->is_lost)
		return give_up(&poll, "it is not a plain file of that process's user, or of root");
	if (!tail->is_unsettled && !tail->is_refused && writer->ended == UINT64_MAX)
		tail->since = poll.time;
	return NULL;
}

void log_tail_close(struct log_tail *tail, struct log_tail_context *context)
{
	if (tail->bytes_kept)
		context->abandoned[context->abandoned_count++ % ARRAY_SIZE(context->abandoned)] =
			tail->current;
	close_file(tail, context);
	free(TAKE(tail->name));
}

void log_tail_context_free(struct log_tail_context *context)
{
	text_free(&context->out);
	text_free(&context->read);
	text_free(&context->lines);
}
