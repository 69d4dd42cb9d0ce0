/* Seeded properties of the writer and the reader together. */
#include "unit.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/file.h"
#include "base/sort.h"
#include "output/dump/dump.h"
#include "output/dump/header.h"
#include "recording/feature_encoding.h"
#include "recording/read/reader.h"
#include "recording/sample.h"
#include "recording/writer.h"

enum {
	EVENTS = 3,
	FIRST_ID = 100,
	CPUS = 5,
	ROUND_TIME = 1000,
	LONGEST_CHAIN = 8180, /* fills a record */
};

struct expected_sample {
	uint64_t time, ip, event, chain_length, chain_hash;
};

/* A recording in the making, and what went into it. */
struct round_trip {
	uint64_t seed;
	int fd;
	struct recording_info info;
	struct recording_writer *writer;
	VEC(struct expected_sample) samples;

	struct notifier notifier;
	unsigned warnings;
};

static uint64_t below(struct round_trip *trip, uint64_t limit)
{
	return next_random(&trip->seed) % limit;
}

static void count_warning(const struct notifier *notifier, enum notice level,
			  const char *message UNUSED)
{
	container_of(notifier, struct round_trip, notifier)->warnings += level == NOTICE_WARNING;
}

static void describe(struct recording_info *info)
{
	static const char *const names[EVENTS] = { "leader", "member", "loner" };
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TIME |
			       PERF_SAMPLE_CALLCHAIN,
		.sample_id_all = 1,
	};
	struct recorded_build_id entry = { build_id_from_bytes("12345678", 8), -1, MODE_USER,
					   "/bin/x" };
	struct event *event;

	*info = (struct recording_info){ .path = "trip", .hostname = "host", .arch = ARCH_ARM64 };
	info->tracing_data = (struct bytes){ (const uint8_t *)"formats", 8 };
	for (unsigned i = 0; i < EVENTS; i++) {
		assert_ok(recording_add_event(info, &attr, names[i], &event));
		assert_ok(recording_add_event_id(info, event, FIRST_ID + i));
	}
	info->events.items[1]->leader = info->events.items[0];
	assert_ok(recording_add_build_id(info, &entry));
}

static void check_description(const struct recording_info *info)
{
	assert_string_equal(info->hostname, "host");
	assert_int_equal(info->arch, ARCH_ARM64);
	assert_int_equal(info->events.count, EVENTS);
	assert_string_equal(info->events.items[2]->name, "loner");
	assert_int_equal(event_group_size(info, info->events.items[0]), 2);
	assert_string_equal((const char *)info->tracing_data.data, "formats");
	assert_int_equal(info->build_ids.count, 1);
	assert_string_equal(build_id_hex(&info->build_ids.items[0].id).text, "3132333435363738");
	assert_string_equal(info->build_ids.items[0].path, "/bin/x");
}

static void round_trip_start(struct round_trip *trip, uint64_t seed, bool is_pipe, int level)
{
	*trip = (struct round_trip){ .seed = seed, .fd = memfd_create("trip", 0) };
	trip->notifier.notice = count_warning;
	describe(&trip->info);
	assert_ok(recording_writer_create(
		&(struct recording_writer_options){ trip->fd, "trip", is_pipe, level }, &trip->info,
		&trip->writer));
}

static void round_trip_end(struct round_trip *trip)
{
	recording_writer_destroy(trip->writer);
	recording_info_free(&trip->info);
	vec_free(&trip->samples);
	close(trip->fd);
}

static struct error *put_sample(struct round_trip *trip, uint64_t time)
{
	AUTO(text_free) struct text record = { 0 };
	struct expected_sample sample = { time, trip->samples.count, below(trip, EVENTS) };

	sample.chain_length = below(trip, 400) ? below(trip, 30) : LONGEST_CHAIN;
	put_record_header(&record, RECORD_SAMPLE, MODE_USER,
			  (size_t)(4 + sample.chain_length) * sizeof(uint64_t));
	put_u64(&record, FIRST_ID + sample.event);
	put_u64(&record, sample.ip);
	put_u64(&record, time);
	put_u64(&record, sample.chain_length);

	size_t chain = record.size;

	for (uint64_t i = 0; i < sample.chain_length; i++)
		put_u64(&record, next_random(&trip->seed));
	sample.chain_hash = hash_bytes(record.data + chain, record.size - chain);
	assert_ok(vec_push(&trip->samples, sample));
	return recording_writer_put(trip->writer, record.data, record.size);
}

/* Like perf's: each round has a run of rising times from each CPU, and may overlap the last one. */
static struct error *put_rounds(struct round_trip *trip, unsigned rounds, bool mark_them)
{
	for (uint64_t round = 0; round < rounds; round++) {
		for (unsigned cpu = 0; cpu < CPUS; cpu++)
			for (uint64_t time = 1 + below(trip, 50); time < ROUND_TIME * 3 / 2;
			     time += below(trip, 80))
				TRY(put_sample(trip, round * ROUND_TIME + time));
		if (mark_them)
			TRY(recording_writer_end_round(trip->writer));
	}
	return NULL;
}

static struct reader *open_verdict(struct round_trip *trip, bool may_map)
{
	struct reader *reader = NULL;

	lseek(trip->fd, 0, SEEK_SET);
	trip->warnings = 0;
	assert_ok(reader_open_fd(trip->fd, "trip",
				 &(struct reader_options){ &trip->notifier, may_map }, &reader));
	return reader;
}

/* Checks that the samples are the first ones expected, and returns how many there are. */
static size_t read_samples(const struct round_trip *trip, struct reader *reader)
{
	struct record_source *source = reader_source(reader);
	struct record record;
	struct sample sample;

	for (size_t count = 0;;) {
		assert_ok(source->next(source, &record));
		if (!record.data)
			return count;
		if (record.type != RECORD_SAMPLE)
			continue;
		assert_true(sample_decode(&record, &sample));
		assert_true(count < trip->samples.count);

		struct expected_sample found = {
			record.time,
			sample.ip.value,
			record.event->index,
			sample.chain_length,
			hash_bytes(sample.chain, sample.chain_length * sizeof(uint64_t)),
		};

		assert_memory_equal(&found, &trip->samples.items[count++], sizeof(found));
	}
}

TEST(what_is_written_is_read_in_stable_time_order)
{
	for (unsigned variant = 0; variant < 16; variant++) {
		bool is_pipe = variant & 1, is_compressed = variant & 2, has_rounds = variant & 4;
		struct round_trip trip;

		round_trip_start(&trip, variant, is_pipe, is_compressed);
		assert_ok(put_rounds(&trip, 60, has_rounds));
		assert_ok(recording_writer_finish(trip.writer));
		assert_ok(sort_by_key(trip.samples.items, trip.samples.count,
				      sizeof(struct expected_sample)));

		struct reader *reader = open_verdict(&trip, variant & 8);

		check_description(reader_source(reader)->info);
		assert_int_equal(read_samples(&trip, reader), trip.samples.count);
		assert_int_equal(trip.warnings, 0);
		reader_close(reader);
		round_trip_end(&trip);
	}
}

TEST(a_writer_that_never_finishes_leaves_all_that_it_flushed)
{
	for (int level = 0; level < 2; level++) {
		struct round_trip trip;

		round_trip_start(&trip, 1, false, level);
		assert_ok(put_rounds(&trip, 5, true));

		struct reader *reader = open_verdict(&trip, true);

		reader_keep_file_order(reader);
		assert_int_equal(read_samples(&trip, reader), trip.samples.count);
		assert_int_equal(trip.warnings, 1);
		reader_close(reader);
		round_trip_end(&trip);
	}
}

TEST(a_full_disk_leaves_a_valid_file)
{
	struct rlimit usual;

	getrlimit(RLIMIT_FSIZE, &usual);
	signal(SIGXFSZ, SIG_IGN);
	for (int level = 0; level < 2; level++) {
		struct round_trip trip;

		round_trip_start(&trip, 2, false, level);
		setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 200 * KIB, usual.rlim_max });

		struct error *full = put_rounds(&trip, 60, false);
		struct error *finishing = recording_writer_finish(trip.writer);

		setrlimit(RLIMIT_FSIZE, &usual);
		assert_fails(full, "cannot write trip");
		assert_ok(finishing);

		struct reader *reader = open_verdict(&trip, true);

		check_description(reader_source(reader)->info);
		reader_keep_file_order(reader);
		assert_in_range(read_samples(&trip, reader), 100, trip.samples.count - 1);
		assert_int_equal(trip.warnings, 0);
		reader_close(reader);
		round_trip_end(&trip);
	}
}

static struct error *discard(struct sink *sink UNUSED, const void *data UNUSED, size_t size UNUSED)
{
	return NULL;
}

/* Returns whether it could be opened. Once it is, nothing may fail. */
static bool read_whatever(struct bytes bytes, bool as_dump)
{
	AUTO(reader_closep) struct reader *reader = NULL;
	AUTO(error_freep)
	struct error *error =
		reader_open_bytes(bytes, "bad", &(struct reader_options){ 0 }, &reader);
	AUTO(text_free) struct text header = { 0 };
	struct record record;
	struct sample sample;

	if (error) {
		assert_true(starts_with(error->message, "bad: "));
		return false;
	}

	struct record_source *source = reader_source(reader);

	header_print(&header, source->info, true);
	if (as_dump)
		assert_ok(dump_records(reader, &(struct sink){ discard }));
	do {
		assert_ok(source->next(source, &record));
		if (record.data && record.type == RECORD_SAMPLE)
			sample_decode(&record, &sample);
	} while (record.data);
	return true;
}

TEST(damage_is_refused_at_once_or_read_around)
{
	enum {
		MUTANTS = 1500
	};

	for (unsigned variant = 0; variant < 4; variant++) {
		AUTO(contents_free) struct contents whole = { 0 };
		struct round_trip trip;
		unsigned opened = 0;

		round_trip_start(&trip, variant, variant & 1, variant >= 2);
		for (uint64_t time = 12; time; time--)
			assert_ok(put_sample(&trip, time));
		assert_ok(recording_writer_finish(trip.writer));
		lseek(trip.fd, 0, SEEK_SET);
		assert_ok(fd_read_all(trip.fd, "trip", MIB, &whole));

		for (unsigned i = 0; i < MUTANTS; i++) {
			size_t size = i % 4 ? whole.size : 1 + (size_t)below(&trip, whole.size);
			AUTO_FREE uint8_t *mutant = malloc(size);

			memcpy(mutant, whole.data, size);
			for (uint64_t changes = below(&trip, 12); changes; changes--)
				mutant[below(&trip, size)] = (uint8_t)below(&trip, 256);
			opened += read_whatever((struct bytes){ mutant, size }, i % 3 == 0);
		}
		assert_in_range(opened, MUTANTS / 2, MUTANTS - 1);
		round_trip_end(&trip);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(what_is_written_is_read_in_stable_time_order),
		cmocka_unit_test(a_writer_that_never_finishes_leaves_all_that_it_flushed),
		cmocka_unit_test(a_full_disk_leaves_a_valid_file),
		cmocka_unit_test(damage_is_refused_at_once_or_read_around),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
