/* The tracking stage, driven by a small tracker of spans on a recording that is made in memory. */
#include "session/trackers/tracker.h"

#include "machine/threads.h"
#include "session/session.h"
#include "unit.h"

enum {
	/* The recording's events, by index. An event's id is its index plus one. */
	EVENT_BEGIN = 0,
	EVENT_END,
	EVENT_OTHER,
	EVENT_SPAN,

	TEST_PID = 100,
	FIRST_CODE = 0x400000,
	LATER_CODE = 0x800000,
	CODE_SIZE = 0x100000,
	COPIED_FRAMES = 4,
	MANY_SPANS = 3000,
};

/* The tracker: a span runs from a thread's BEGIN sample to its END, and has the former's stack. */

struct span_tracker {
	struct tracker tracker;
	struct event *event;
	uint64_t losses;
};

struct open_span {
	struct tracked_record begin;
	uint64_t losses_before;
};

static struct {
	size_t started, freed, threads_ended, threads_freed;
	uint64_t end_time;
} calls;

static struct span_tracker *spans_of(struct tracker *tracker)
{
	return container_of(tracker, struct span_tracker, tracker);
}

static struct error *start_spans(struct tracker *tracker, const struct session_options *options,
				 bool *applies)
{
	calls.started++;
	*applies = options->resolve.stacks;
	return recording_derive_event(tracker->info, "span", &spans_of(tracker)->event);
}

static void free_spans(UNUSED struct tracker *tracker)
{
	calls.freed++;
}

static bool bounds_spans(UNUSED const struct tracker *tracker, const struct event *event)
{
	return streq(event->name, "begin") || streq(event->name, "end");
}

static struct error *close_span(struct tracker *tracker, struct open_span *span, uint64_t time)
{
	if (span->begin.context && span->losses_before == spans_of(tracker)->losses)
		TRY(tracker_emit(tracker, &span->begin, spans_of(tracker)->event,
				 time - span->begin.record.time));
	tracked_record_release(&span->begin);
	return NULL;
}

static struct error *take_bound(struct tracker *tracker, const struct tracked_record *record,
				const struct sample *sample, bool *is_replaced)
{
	void *state;

	TRY(tracker_thread(tracker, record, &state));

	struct open_span *span = state;

	if (streq(record->record.event->name, "end"))
		return close_span(tracker, span, sample->time);
	*is_replaced = true;
	span->losses_before = spans_of(tracker)->losses;
	return tracked_record_hold(&span->begin, record);
}

static struct error *take_loss(struct tracker *tracker, const struct tracked_record *record)
{
	assert_int_equal(record->record.type, RECORD_LOST);
	assert_int_equal(record->context->thread->pid, TEST_PID);
	spans_of(tracker)->losses++;
	return NULL;
}

static struct error *end_span_thread(struct tracker *tracker, void *state, uint64_t time)
{
	calls.threads_ended++;
	return close_span(tracker, state, time);
}

static void free_span_thread(void *state)
{
	calls.threads_freed++;
	tracked_record_release(&((struct open_span *)state)->begin);
}

static struct error *end_spans(UNUSED struct tracker *tracker, uint64_t time)
{
	assert_int_equal(calls.end_time, 0);
	calls.end_time = time;
	return NULL;
}

static const struct tracker_type span_tracker = {
	.size = sizeof(struct span_tracker),
	.thread_size = sizeof(struct open_span),
	.start = start_spans,
	.free = free_spans,
	.wants_event = bounds_spans,
	.take_sample = take_bound,
	.record_types = TRACKED_TYPE(RECORD_LOST),
	.take_side_band = take_loss,
	.end_thread = end_span_thread,
	.free_thread = free_span_thread,
	.end_recording = end_spans,
};

const struct tracker_type *const tracker_types[] = { &span_tracker, NULL };

/* The recording. Its source overwrites each record with the next, as a pipe may. */

struct made_recording {
	struct record_source source;
	struct recording_info info;
	struct text records;
	size_t offset;
	uint64_t current[64];
};

static struct error *next_made(struct record_source *source, struct record *record)
{
	struct made_recording *made = container_of(source, struct made_recording, source);

	*record = (struct record){ 0 };
	memset(made->current, 0xff, sizeof(made->current));
	if (made->offset == made->records.size)
		return NULL;

	const uint8_t *data = (const uint8_t *)made->records.data + made->offset;

	memcpy(made->current, data, record_at(data).size);
	assert_true(record_identify(&made->info, (const uint8_t *)made->current, record));
	record->is_stable = false;
	made->offset += record->size;
	return NULL;
}

static void add_event(struct made_recording *made, const char *name)
{
	const struct perf_event_attr attr = {
		.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
			       PERF_SAMPLE_TIME | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
		.sample_regs_user = 7 << 6, /* x86's bp, sp and ip */
		.sample_id_all = 1,
	};
	struct event *event;

	assert_ok(recording_add_event(&made->info, &attr, name, &event));
	assert_ok(recording_add_event_id(&made->info, event, event->index + 1));
}

static uint64_t pair(uint32_t first, uint32_t second)
{
	return load_u64((uint32_t[]){ first, second }, 0);
}

static void put_header(struct made_recording *made, uint32_t type, size_t body_size)
{
	struct record_header header = { type, PERF_RECORD_MISC_USER,
					(uint16_t)(sizeof(header) + body_size) };

	text_put(&made->records, &header, sizeof(header));
}

static void put_side_band(struct made_recording *made, uint32_t type, uint64_t time,
			  const void *body, size_t size)
{
	const uint64_t trailer[] = { pair(TEST_PID, TEST_PID), time, 1 };

	put_header(made, type, size + sizeof(trailer));
	text_put(&made->records, body, size);
	text_put(&made->records, trailer, sizeof(trailer));
}

/* No such file exists, so unwinding follows the frame pointers. */
static void put_map(struct made_recording *made, uint64_t time, uint64_t start, char name)
{
	struct {
		uint64_t words[4];
		char path[16];
	} body = { { pair(TEST_PID, TEST_PID), start, CODE_SIZE }, "/nowhere/?" };

	*strchr(body.path, '?') = name;
	put_side_band(made, RECORD_MMAP, time, &body, sizeof(body));
}

static void put_task(struct made_recording *made, uint32_t type, uint64_t time, uint32_t tid)
{
	const uint64_t body[] = { pair(TEST_PID, TEST_PID), pair(tid, TEST_PID), time };

	put_side_band(made, type, time, body, sizeof(body));
}

/* The stack is a chain of frame records, whose return addresses are `ip` + 0x10, + 0x20 and on. */
static void put_sample(struct made_recording *made, uint64_t event, uint64_t time, uint32_t tid,
		       uint64_t ip)
{
	const uint64_t top = 0x7000000;
	uint64_t stack[2 * COPIED_FRAMES], size = sizeof(stack);
	const uint64_t head[] = {
		event + 1, ip,	pair(TEST_PID, tid), time, PERF_SAMPLE_REGS_ABI_64, top, top,
		ip,	   size
	};

	for (uint64_t i = 0; i < COPIED_FRAMES; i++) {
		stack[2 * i] = top + 16 * (i + 1);
		stack[2 * i + 1] = ip + 0x10 * (i + 1);
	}
	put_header(made, RECORD_SAMPLE, sizeof(head) + sizeof(stack) + sizeof(size));
	text_put(&made->records, head, sizeof(head));
	text_put(&made->records, stack, sizeof(stack));
	text_put(&made->records, &size, sizeof(size));
}

static void made_recording_init(struct made_recording *made)
{
	static const char *const names[] = { "begin", "end", "other" };

	*made = (struct made_recording){ { next_made, &made->info },
					 { .path = "made", .arch = ARCH_X86_64 } };
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		add_event(made, names[i]);
	put_map(made, 1, FIRST_CODE, 'a');
}

static void made_recording_free(struct made_recording *made)
{
	recording_info_free(&made->info);
	text_free(&made->records);
}

/* The consumer: a line for each sample. */

struct sample_lines {
	struct consumer consumer;
	struct sink sink;
	struct text text;
	bool shows_stacks;

	/* If set, the first worker to get a span waits until another has one too. */
	bool awaits_second_worker;
	pthread_mutex_t lock;
	pthread_cond_t joined;
	uint64_t workers_seen;

	pthread_t thread; /* that runs the session */
	size_t calls_elsewhere;
};

static struct error *append_lines(struct sink *sink, const void *data, size_t size)
{
	text_put(&container_of(sink, struct sample_lines, sink)->text, data, size);
	return NULL;
}

static struct error *put_line(struct consumer *consumer, const struct worker *worker,
			      const struct resolved_sample *sample)
{
	struct sample_lines *lines = container_of(consumer, struct sample_lines, consumer);

	text_printf(worker->output, "%s %d at %d for %d in %s", sample->event->name,
		    sample->thread->tid, (int)sample->sample->time, (int)sample->period,
		    function_object_short_name(sample->leaf->function));
	for (size_t i = 0; lines->shows_stacks && i < sample->depth; i++)
		text_printf(worker->output, " %x",
			    (unsigned)sample->stack[i].frame->place.offset.value);
	text_put_char(worker->output, '\n');

	LOCK(&lines->lock);
	lines->calls_elsewhere += !pthread_equal(lines->thread, pthread_self());
	if (sample->event->index != EVENT_SPAN)
		return NULL;
	lines->workers_seen |= 1ULL << worker->number;
	pthread_cond_broadcast(&lines->joined);
	while (lines->awaits_second_worker && __builtin_popcountll(lines->workers_seen) < 2)
		pthread_cond_wait(&lines->joined, &lines->lock);
	return NULL;
}

static void sample_lines_free(struct sample_lines *lines)
{
	text_free(&lines->text);
}

static struct session *open_session(struct made_recording *made, struct session_options options,
				    struct sample_lines *lines)
{
	struct session *session;

	memset(&calls, 0, sizeof(calls));
	made->offset = 0;
	lines->consumer.sample = put_line;
	lines->consumer.sink = &lines->sink;
	lines->sink.write = append_lines;
	lines->thread = pthread_self();
	options.search.buildid_dir = "/nowhere";
	assert_ok(session_create(&made->source, &options, &session));
	return session;
}

static const char *run(struct made_recording *made, struct session_options options,
		       struct sample_lines *lines)
{
	AUTO(session_destroyp) struct session *session = open_session(made, options, lines);

	assert_ok(session_run(session, &lines->consumer));
	return text_string(&lines->text);
}

#define WITH_STACKS(count) ((struct session_options){ .resolve.stacks = true, .jobs = (count) })
#define MADE_RECORDING(name)                                  \
	AUTO(made_recording_free) struct made_recording name; \
	made_recording_init(&(name))
#define LINES(name, ...) AUTO(sample_lines_free) struct sample_lines name = { __VA_ARGS__ }

TEST(a_span_has_the_stack_and_maps_of_its_beginning)
{
	MADE_RECORDING(made);
	LINES(lines, .shows_stacks = true);

	put_sample(&made, EVENT_BEGIN, 10, 101, FIRST_CODE + 0x100);
	put_map(&made, 15, FIRST_CODE, 'b');
	put_sample(&made, EVENT_OTHER, 20, 102, FIRST_CODE + 0x200);
	put_sample(&made, EVENT_END, 35, 101, FIRST_CODE + 0x300);
	assert_string_equal(run(&made, WITH_STACKS(1), &lines),
			    "other 102 at 20 for 1 in b 200 20f 21f 22f 23f\n"
			    "span 101 at 10 for 25 in a 100 10f 11f 12f 13f\n"
			    "end 101 at 35 for 1 in b 300 30f 31f 32f 33f\n");
}

TEST(a_derived_event_is_added_once_and_takes_no_records)
{
	AUTO(recording_info_free) struct recording_info info = { .path = "made" };
	const struct perf_event_attr attr = { .sample_type = PERF_SAMPLE_IDENTIFIER };
	/* With one recorded event, a sample belongs to it whatever id it carries. */
	const struct {
		struct record_header header;
		uint64_t id;
	} sample = { { RECORD_SAMPLE, 0, sizeof(sample) }, 77 };
	struct event *recorded, *derived, *again;
	struct record record;

	assert_ok(recording_add_event(&info, &attr, "wait", &recorded));
	assert_ok(recording_derive_event(&info, "wait", &derived));
	assert_ok(recording_derive_event(&info, "wait", &again));
	assert_true(derived == again && derived != recorded);
	assert_true(record_identify(&info, (const uint8_t *)&sample, &record));
	assert_ptr_equal(record.event, recorded);
}

TEST(a_tracker_may_decline_a_session)
{
	MADE_RECORDING(made);
	LINES(lines);

	put_sample(&made, EVENT_BEGIN, 10, 101, FIRST_CODE);
	assert_string_equal(run(&made, (struct session_options){ .jobs = 1 }, &lines),
			    "begin 101 at 10 for 1 in a\n");
	assert_true(calls.started == 1 && calls.freed == 1 && !calls.end_time);
}

TEST(trackers_see_what_a_filter_drops)
{
	MADE_RECORDING(made);
	LINES(lines);
	struct session_options options = WITH_STACKS(1);

	options.filter.objects = "a";
	put_map(&made, 2, LATER_CODE, 'b');
	put_sample(&made, EVENT_BEGIN, 10, 101, FIRST_CODE);
	put_sample(&made, EVENT_END, 30, 101, LATER_CODE);
	put_sample(&made, EVENT_BEGIN, 40, 101, LATER_CODE);
	assert_string_equal(run(&made, options, &lines), "span 101 at 10 for 20 in a\n");
}

TEST(a_tracker_gets_the_side_band_that_it_wants)
{
	MADE_RECORDING(made);
	LINES(lines);

	put_sample(&made, EVENT_BEGIN, 10, 101, FIRST_CODE);
	put_side_band(&made, RECORD_LOST, 20, (uint64_t[]){ 1, 5 }, 2 * sizeof(uint64_t));
	put_sample(&made, EVENT_END, 30, 101, FIRST_CODE);
	assert_string_equal(run(&made, WITH_STACKS(1), &lines), "end 101 at 30 for 1 in a\n");
}

TEST(open_spans_end_with_their_thread_or_with_the_recording)
{
	MADE_RECORDING(made);
	LINES(lines);

	put_sample(&made, EVENT_BEGIN, 10, 101, FIRST_CODE);
	put_sample(&made, EVENT_BEGIN, 11, 102, FIRST_CODE);
	put_sample(&made, EVENT_BEGIN, 12, 103, FIRST_CODE);
	put_task(&made, RECORD_EXIT, 20, 102);
	put_task(&made, RECORD_EXIT, 25, 103);
	put_task(&made, RECORD_FORK, 30, 103);
	put_sample(&made, EVENT_END, 50, 103, FIRST_CODE);
	assert_string_equal(run(&made, WITH_STACKS(1), &lines), "span 103 at 12 for 13 in a\n"
								"end 103 at 50 for 1 in a\n"
								"span 101 at 10 for 40 in a\n"
								"span 102 at 11 for 9 in a\n");
	assert_int_equal(calls.end_time, 50);
}

TEST(a_live_source_keeps_state_for_its_live_threads_only)
{
	MADE_RECORDING(made);
	LINES(lines);
	const uint32_t threads = 3 * RECENT_EXITS;

	made.info.is_live = true;
	for (uint32_t tid = 1000; tid < 1000 + threads; tid++) {
		put_sample(&made, EVENT_BEGIN, 2 * tid, tid, FIRST_CODE);
		put_task(&made, RECORD_EXIT, 2 * tid + 1, tid);
	}

	struct session *session = open_session(&made, WITH_STACKS(1), &lines);

	assert_ok(session_run(session, &lines.consumer));
	assert_int_equal(calls.threads_freed, threads - RECENT_EXITS);
	assert_int_equal(session_totals(session).samples, threads - RECENT_EXITS);
	session_destroy(session);
	assert_int_equal(calls.threads_freed, threads);
	assert_int_equal(calls.threads_ended, threads - RECENT_EXITS);
	assert_int_equal(calls.end_time, 0);
}

TEST(an_event_that_is_described_late_is_tracked_too)
{
	MADE_RECORDING(made);
	LINES(lines);

	made.info.is_live = true;
	put_sample(&made, EVENT_BEGIN, 10, 101, FIRST_CODE);

	AUTO(session_destroyp)
	struct session *session = open_session(&made, WITH_STACKS(1), &lines);

	assert_ok(session_run(session, &lines.consumer));
	add_event(&made, "end");
	put_sample(&made, EVENT_SPAN + 1, 30, 101, FIRST_CODE);
	assert_ok(session_run(session, &lines.consumer));
	assert_string_equal(text_string(&lines.text), "span 101 at 10 for 20 in a\n"
						      "end 101 at 30 for 1 in a\n");
}

static void put_many_spans(struct made_recording *made)
{
	uint64_t seed = 1;

	for (uint64_t time = 10; time < 10 + 4 * MANY_SPANS; time++)
		put_sample(made, next_random(&seed) % 2 ? EVENT_BEGIN : EVENT_END, time,
			   (uint32_t)(101 + next_random(&seed) % 50),
			   FIRST_CODE + next_random(&seed) % (CODE_SIZE / 2));
}

TEST(spans_are_unwound_on_several_workers_with_the_same_result)
{
	MADE_RECORDING(made);
	LINES(alone, .shows_stacks = true);

	put_many_spans(&made);
	assert_non_null(strstr(run(&made, WITH_STACKS(1), &alone), "span"));
	for (unsigned jobs = 2; jobs <= 8; jobs *= 2) {
		LINES(lines, .shows_stacks = true, .awaits_second_worker = true);

		assert_true(streq(run(&made, WITH_STACKS(jobs), &lines), alone.text.data));
		assert_true(__builtin_popcountll(lines.workers_seen) >= 2);
	}
}

TEST(a_consumer_in_series_is_called_on_one_thread_while_others_unwind)
{
	MADE_RECORDING(made);
	LINES(alone, .shows_stacks = true);
	LINES(lines, .consumer.order = IN_SERIES, .shows_stacks = true);

	put_many_spans(&made);
	assert_true(streq(run(&made, WITH_STACKS(4), &lines), run(&made, WITH_STACKS(1), &alone)));
	assert_int_equal(lines.calls_elsewhere, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_span_has_the_stack_and_maps_of_its_beginning),
		cmocka_unit_test(a_derived_event_is_added_once_and_takes_no_records),
		cmocka_unit_test(a_tracker_may_decline_a_session),
		cmocka_unit_test(trackers_see_what_a_filter_drops),
		cmocka_unit_test(a_tracker_gets_the_side_band_that_it_wants),
		cmocka_unit_test(open_spans_end_with_their_thread_or_with_the_recording),
		cmocka_unit_test(a_live_source_keeps_state_for_its_live_threads_only),
		cmocka_unit_test(an_event_that_is_described_late_is_tracked_too),
		cmocka_unit_test(spans_are_unwound_on_several_workers_with_the_same_result),
		cmocka_unit_test(a_consumer_in_series_is_called_on_one_thread_while_others_unwind),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
