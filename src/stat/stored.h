/* Writes and reads the recordings of `perf stat record`, which hold readings and no samples. */
#pragma once

#include "record/destination.h"
#include "recording/writer.h"
#include "stat/readings.h"

/* How the counts were shown when they were recorded. */
struct stored_settings {
	enum place_kind places;
	uint64_t interval_ms; /* or 0 */
	bool is_raw;
};

/* A zeroed struct is closed. */
struct readings_writer {
	const struct stat_readings *readings;
	struct destination destination;
	struct recording_info info;
	struct recording_writer *writer;
};

/* `stop` is as for destination_open(). Close the writer even after a failure. */
MUST_CHECK struct error *readings_writer_open(const char *path, struct stop_request *stop,
					      const struct stat_readings *readings,
					      struct stored_settings settings,
					      struct readings_writer *writer);
/* Stores the present readings as one round. The first gives the file its name. */
MUST_CHECK struct error *readings_writer_put(struct readings_writer *writer, uint64_t time,
					     bool is_final);
MUST_CHECK struct error *readings_writer_finish(struct readings_writer *writer);
void readings_writer_close(struct readings_writer *writer);

static inline bool recording_has_readings(const struct recording_info *info)
{
	return info->features[FEATURE_STAT].data;
}

/* Set `source` to one that keeps the order of the file, and zero the rest. */
struct readings_reader {
	struct record_source *source;

	/* These are complete after the first round. */
	struct stat_readings readings;
	struct stored_settings settings;

	struct table counters; /* of their indexes */
	bool is_settled;       /* the counters have begun */
};

/* Reads on to the end of the next round, whose time is `readings.times.elapsed`. */
MUST_CHECK struct error *readings_reader_next(struct readings_reader *reader, bool *has_round);
void readings_reader_close(struct readings_reader *reader);

/* The numbers in the records, which are perf's. */
enum stored_update {
	STORED_UNIT = 0,
	STORED_SCALE = 1,
	STORED_CPUS = 3,
};

enum stored_cpu_map {
	STORED_CPU_LIST,
	STORED_CPU_MASK,
	STORED_CPU_RANGE,
};

enum stored_setting {
	STORED_PLACES,
	STORED_INTERVAL,
	STORED_SCALING,
};

/* The versions of perf agree on the numbers of these places only. */
#define STORED_PLACE_KINDS                                      \
	{                                                       \
		PLACE_CPU, PLACE_WHOLE, PLACE_SOCKET, PLACE_DIE \
	}
