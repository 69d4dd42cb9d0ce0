#include "input/input.h"

struct error *input_open(const char *path, const struct session_options *options,
			 struct input *input)
{
	struct reader_options reading = { options->notifier, options->search.may_map };

	input->path = path;
	TRY(stored_recording_open(path, &reading, &input->stored));
	stored_recording_warn_of_unused(&input->stored, path, &options->search, options->notifier);
	input->info = reader_source(input->stored.reader)->info;
	return NULL;
}

struct error *input_create_session(const struct input *input, struct record_source *source,
				   struct session_options options, struct session **session)
{
	options.search.interposer = archive_reader_interposer(input->stored.answers);
	return session_create(source, &options, session);
}

struct error *input_start(struct input *input, struct session_options options)
{
	return input_create_session(input, reader_source(input->stored.reader), options,
				    &input->session);
}

void input_close(struct input *input)
{
	session_destroy(input->session);
	stored_recording_close(&input->stored);
	*input = (struct input){ 0 };
}
