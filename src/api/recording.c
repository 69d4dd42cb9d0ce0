/* The samples of a recording or an archive, one at a time. */
#include "api/error.h"
#include "api/fields.h"
#include "api/frame.h"
#include "api/labels.h"
#include "api/settings.h"
#include "archive/archive.h"
#include "session/blame.h"

SAME_VALUE(PSYM_MODE_UNKNOWN, MODE_UNKNOWN);
SAME_VALUE(PSYM_MODE_KERNEL, MODE_KERNEL);
SAME_VALUE(PSYM_MODE_USER, MODE_USER);
SAME_VALUE(PSYM_MODE_HYPERVISOR, MODE_HYPERVISOR);
SAME_VALUE(PSYM_MODE_GUEST_KERNEL, MODE_GUEST_KERNEL);
SAME_VALUE(PSYM_MODE_GUEST_USER, MODE_GUEST_USER);

SAME_VALUE(PSYM_STATE_NONE, THREAD_UNSTATED);
SAME_VALUE(PSYM_STATE_RUNNING, THREAD_RUNNING);
SAME_VALUE(PSYM_STATE_RUNNABLE, THREAD_RUNNABLE);
SAME_VALUE(PSYM_STATE_SLEEPING, THREAD_SLEEPING);
SAME_VALUE(PSYM_STATE_UNINTERRUPTIBLE, THREAD_UNINTERRUPTIBLE);
SAME_VALUE(PSYM_STATE_STOPPED, THREAD_STOPPED);
SAME_VALUE(PSYM_STATE_BLOCKED, THREAD_BLOCKED);
SAME_VALUE(PSYM_STATE_OFF_CPU, THREAD_OFF_CPU);
SAME_VALUE(PSYM_STATE_IDLE, THREAD_IDLE);

struct psym_recording {
	struct api_settings settings;
	struct stored_recording stored;
	struct session *session;

	struct consumer consumer;
	bool (*visit)(void *context, const struct psym_sample *sample); /* NULL until it is read */
	void *context;
	VEC(struct api_frame) frames; /* the current sample's leaf, then its stack */
	struct api_fields fields;
	struct api_labels labels;
};

DEFINE_AUTO(psym_recording_close, struct psym_recording)

static struct error *add_frame(struct psym_recording *recording, const struct frame *frame,
			       struct runtime_addr address, uint64_t time)
{
	const struct function *function = frame->function;
	struct api_frame added = {
		.shown = { .address = address.value,
			   .link_address = frame->has_link ? frame->link.value : 0,
			   .mode = (enum psym_mode)function->mode,
			   .function = function->is_named ? function->name : NULL,
			   .file = frame->file,
			   .line = frame->line,
			   .is_inlined = function->is_inlined },
		.time = time,
	};

	api_frame_locate(&added, function->object, frame->place,
			 &frame->physical->function->symbol);
	return vec_push(&recording->frames, added);
}

static struct error *take_sample(struct consumer *consumer, const struct worker *worker,
				 const struct resolved_sample *resolved)
{
	struct psym_recording *recording = container_of(consumer, struct psym_recording, consumer);
	const struct sample *recorded = resolved->sample;
	const struct frame *leaf = resolved->leaf;
	struct runtime_addr ip = resolved->hidden_leaf ? resolved->ip->address : recorded->ip;
	struct api_labels *labels = &recording->labels;

	if (labels->list.count)
		TRY(api_labels_read(labels, recording->session, worker, resolved));
	recording->frames.count = 0;
	for (size_t i = 0; i < leaf->inlined_count; i++)
		TRY(add_frame(recording, &leaf->inlined[i], ip, recorded->time));
	TRY(add_frame(recording, leaf, ip, recorded->time));
	for (size_t i = 0; i < resolved->depth; i++)
		TRY(add_frame(recording, resolved->stack[i].frame, resolved->stack[i].address,
			      recorded->time));

	struct api_frame *frames = recording->frames.items;
	size_t leaf_count = leaf->inlined_count + 1;
	struct waker waker = waker_of(resolved->span);
	struct api_sample sample = { .resolved = resolved, .fields = &recording->fields };

	sample.shown = (struct psym_sample){
		.size = sizeof(sample.shown),
		.event = resolved->event->name,
		.comm = resolved->thread->comm,
		.time = resolved->span ? resolved->record->time : recorded->time,
		.period = resolved->period,
		.pid = recorded->pid,
		.tid = recorded->tid,
		.cpu = (int32_t)recorded->cpu,
		.stack_is_cut = stack_was_cut(resolved->stack_end),
		.frame = api_frames_link(frames, leaf_count),
		.stack = api_frames_link(frames + leaf_count, resolved->depth),
		.state = resolved->span ? (enum psym_state)resolved->span->state : PSYM_STATE_NONE,
		.waker_tid = waker.tid,
		.waker = waker.name,
		.label_count = labels->list.count,
		.label_keys = labels->names.items,
		.labels = labels->values.items,
	};

	bool goes_on = recording->visit(recording->context, &sample.shown);

	TRY(TAKE(recording->fields.error));
	return goes_on ? NULL : error_new(ERROR_STOPPED, "stopped");
}

static struct error *open_recording(const char *path, const struct psym_options *options,
				    struct psym_recording **result)
{
	AUTO(psym_recording_closep)
	struct psym_recording *recording = TRY_ALLOC(calloc(1, sizeof(*recording)));
	struct api_settings *settings = &recording->settings;
	struct session_options *session = &settings->session;

	TRY(settings_init(settings, options));
	path = TRY_ALLOC(arena_strdup(&settings->strings, path));
	TRY(stored_recording_open(
		path, &(struct reader_options){ session->notifier, session->search.may_map },
		&recording->stored));
	session->search.interposer = archive_reader_interposer(recording->stored.answers);

	struct record_source *source = reader_source(recording->stored.reader);

	recording->fields.info = source->info;
	if (settings->labels)
		TRY(api_labels_init(&recording->labels, settings->labels, source->info, session));
	TRY(session_create(source, session, &recording->session));
	recording->consumer = (struct consumer){ .sample = take_sample, .order = IN_SERIES };
	*result = TAKE(recording);
	return NULL;
}

struct psym_error *psym_recording_open(const char *path, const struct psym_options *options,
				       struct psym_recording **recording)
{
	return public_error(open_recording(path, options, recording));
}

struct psym_error *psym_recording_each_sample(struct psym_recording *recording,
					      bool (*visit)(void *, const struct psym_sample *),
					      void *context)
{
	if (recording->visit)
		return public_error(error_new(ERROR_USAGE, "%s: open it again to read it again",
					      session_info(recording->session)->path));
	recording->visit = visit;
	recording->context = context;

	struct error *error = session_run(recording->session, &recording->consumer);

	if (error && error->code != ERROR_STOPPED)
		return public_error(error);
	error_free(error);
	session_warn(recording->session);
	return NULL;
}

void psym_recording_close(struct psym_recording *recording)
{
	if (!recording)
		return;
	api_labels_free(&recording->labels);
	api_fields_free(&recording->fields);
	session_destroy(recording->session);
	stored_recording_close(&recording->stored);
	settings_free(&recording->settings);
	vec_free(&recording->frames);
	free(recording);
}
