/* A note is a struct dataset_sample, and then a struct noted_stack with its frames. */
#include "dataset/notes.h"

#include "profile/drawn_stack.h"

struct note_taker {
	struct consumer consumer;
	struct sink sink;
	const struct session *session;
	struct note_reader *reader;
	struct dataset_frames *frames;
};

static size_t note_size(size_t depth)
{
	return align_up(sizeof(struct dataset_sample) + sizeof(struct noted_stack) +
				depth * sizeof(struct dataset_frame *),
			sizeof(uint64_t));
}

/* No clock gets this far. perf makes such times up for sums of waits. */
static uint64_t real_time(uint64_t time)
{
	return time <= INT64_MAX ? time : 0;
}

static struct dataset_sample describe(const struct session *session,
				      const struct resolved_sample *resolved)
{
	const struct span *span = resolved->span;

	return (struct dataset_sample){
		.event = resolved->event,
		.comm = resolved->thread->comm,
		.cgroup = session_cgroup_of(session, resolved),
		.period = resolved->period,
		.time = real_time(resolved->record->time),
		.dated = real_time(span ? span->begin : resolved->record->time),
		.pid = resolved->sample->pid,
		.tid = resolved->sample->tid,
		.cpu = resolved->sample->cpu,
		.mode = resolved_leaf_mode(resolved),
		.state = span ? span->state : THREAD_UNSTATED,
	};
}

static struct error *take_note(struct consumer *consumer, const struct worker *worker,
			       const struct resolved_sample *resolved)
{
	const struct note_taker *taker = container_of(consumer, struct note_taker, consumer);
	struct text *notes = worker->output;
	const struct frame *leaf = resolved->leaf;
	size_t added = drawn_leaf_depth(leaf, resolved->depth ? resolved->stack->frame : NULL);
	size_t depth = resolved->depth || !leaf->function->is_absent ? added + resolved->depth : 0;

	if (!text_reserve(notes, note_size(depth)))
		return error_no_memory();

	struct dataset_sample *sample = (void *)(notes->data + notes->size);
	struct noted_stack *stack = (void *)(sample + 1);

	*sample = describe(taker->session, resolved);
	*stack = (struct noted_stack){ .depth = depth };
	TRY(dataset_frame_of(taker->frames, leaf, &stack->leaf));
	for (size_t i = 0; i < depth; i++) {
		const struct frame *frame =
			i < added ? drawn_leaf_frame(leaf, i) : resolved->stack[i - added].frame;

		TRY(dataset_frame_of(taker->frames, frame, &stack->frames[i]));
		content_id_append(&stack->id, stack->frames[i]->id);
	}
	notes->size += note_size(depth);
	return NULL;
}

static struct error *read_notes(struct sink *sink, const void *notes, size_t size)
{
	struct note_reader *reader = container_of(sink, struct note_taker, sink)->reader;

	for (size_t done = 0; done < size;) {
		const struct dataset_sample *sample = (const void *)((const char *)notes + done);
		const struct noted_stack *stack = (const void *)(sample + 1);

		TRY(reader->read(reader, sample, stack));
		done += note_size(stack->depth);
	}
	return NULL;
}

struct error *notes_run_session(struct session *session, struct note_reader *reader)
{
	AUTO(dataset_frames_free)
	struct dataset_frames frames = { .lock = PTHREAD_MUTEX_INITIALIZER };
	struct note_taker taker = { { .sample = take_note, .sink = &taker.sink },
				    { read_notes },
				    session,
				    reader,
				    &frames };

	return session_run(session, &taker.consumer);
}
