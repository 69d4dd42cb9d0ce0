/* The live source, sampling this process. */
#include "record/live/live.h"

#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include "recording/sample.h"
#include "unit.h"

enum {
	THREADS = 3,
	TOUCHES = 5000,
};

static void *touch_a_page_often(void *page)
{
	for (int i = 0; i < TOUCHES; i++) {
		madvise(page, 1, MADV_DONTNEED);
		*(volatile char *)page = 1;
	}
	return NULL;
}

struct tally {
	struct mapping pages;
	size_t samples, on_our_pages, maps_before, lost;
};

static void consume(struct live *live, struct tally *tally)
{
	struct record_source *source = live_source(live);
	uint64_t time = 0;

	for (struct record record;; time = record.time) {
		struct lost_record lost;
		struct sample sample;

		assert_ok(source->next(source, &record));
		if (!record.data)
			return;
		assert_true(record.time >= time);
		tally->maps_before += record.type == RECORD_MMAP2 && !tally->samples;
		tally->samples += record.type == RECORD_SAMPLE;
		if (record.type == RECORD_SAMPLE && sample_decode(&record, &sample))
			tally->on_our_pages += mapping_has_address(&tally->pages, sample.addr);
		if (record.type == RECORD_LOST_SAMPLES && record_decode_lost(&record, &lost))
			tally->lost += lost.count;
	}
}

TEST(every_event_arrives_once_and_in_order)
{
	struct capture_options options = { .events = &(struct capture_event){ "page-faults:u" },
					   .event_count = 1,
					   .sample.period = 1,
					   .sample.data_addresses = true };
	AUTO(live_closep) struct live *live = NULL;
	struct error *refusal = live_open(&options, &live);
	size_t page_size = (size_t)getpagesize();
	struct tally tally = { 0 };
	pthread_t threads[THREADS];
	struct capture_wakeup wakeup;

	if (refusal && strstr(refusal->message, "cannot sample")) {
		error_free(refusal);
		skip();
	}
	assert_ok(refusal);

	char *pages = mmap(NULL, THREADS * page_size, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	tally.pages =
		(struct mapping){ RUNTIME_ADDR((uintptr_t)pages), .size = THREADS * page_size };
	for (size_t i = 0; i < THREADS; i++)
		pthread_create(&threads[i], NULL, touch_a_page_often, pages + i * page_size);
	for (size_t i = 0; i < THREADS; i++) {
		while (pthread_tryjoin_np(threads[i], NULL) != 0) {
			assert_ok(live_wait(live, -1, 2, &wakeup));
			assert_false(wakeup.target_ended);
			consume(live, &tally);
		}
	}
	assert_ok(live_stop(live));
	consume(live, &tally);

	assert_true(tally.maps_before > 0);
	assert_in_range(tally.on_our_pages + tally.lost, THREADS * TOUCHES,
			THREADS * TOUCHES + tally.lost);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(
		every_event_arrives_once_and_in_order) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
