#include "record/series/flight_log.h"

struct error *flight_log_init(struct flight_log *log, size_t size)
{
	/* A record that begins in the ring may end past it, and so is never split. */
	*log = (struct flight_log){ TRY_ALLOC(malloc(size + RECORD_MAX_SIZE)), size };
	return NULL;
}

void flight_log_free(struct flight_log *log)
{
	free(TAKE(log->area));
}

bool flight_log_is_full(const struct flight_log *log, size_t size)
{
	if (log->end >= log->size)
		return log->wrap || log->oldest < MIN(size, log->end);
	return log->wrap && log->oldest < log->end + size;
}

void flight_log_put(struct flight_log *log, const struct record *record)
{
	if (log->end >= log->size) {
		log->wrap = log->end;
		log->end = 0;
	}
	memcpy(log->area + log->end, record->data, record->size);
	log->end += record->size;
}

const uint8_t *flight_log_take(struct flight_log *log)
{
	const uint8_t *data = log->area + log->oldest;

	if (!log->end)
		return NULL;
	log->oldest += record_at(data).size;
	if (log->oldest == log->wrap)
		log->oldest = log->wrap = 0;
	else if (log->oldest == log->end && !log->wrap)
		log->oldest = log->end = 0;
	return data;
}
