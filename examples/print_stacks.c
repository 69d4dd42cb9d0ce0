/*
 * Prints each sample of a recording or an archive, with its stack.
 *
 *	cc print_stacks.c $(pkg-config --cflags --libs perfsym) && ./a.out perf.data
 */
#include <inttypes.h>
#include <stdio.h>

#include <perfsym/perfsym.h>

static void warn(void *stream, const char *message)
{
	fprintf(stream, "warning: %s\n", message);
}

static bool print_sample(void *stream, const struct psym_sample *sample)
{
	const struct psym_frame *frame = sample->stack ? sample->stack : sample->frame;

	fprintf(stream, "%s %d %s\n", sample->comm, sample->tid, sample->event);
	for (; frame; frame = frame->caller) {
		fprintf(stream, "\t%" PRIx64 " %s", frame->address,
			frame->function ? frame->function : "[unknown]");
		if (frame->file)
			fprintf(stream, " at %s:%" PRIu32, frame->file, frame->line);
		fputs(frame->is_inlined ? " (inlined)\n" : "\n", stream);
	}
	return !ferror(stream);
}

int main(int argc, char **argv)
{
	struct psym_options options = psym_default_options();
	struct psym_recording *recording = NULL;
	struct psym_error *error;

	options.flags = PSYM_LINES;
	options.warn = warn;
	options.warn_context = stderr;

	error = psym_recording_open(argc > 1 ? argv[1] : "perf.data", &options, &recording);
	if (!error)
		error = psym_recording_each_sample(recording, print_sample, stdout);
	psym_recording_close(recording);

	if (error) {
		fprintf(stderr, "%s\n", psym_error_message(error));
		psym_error_free(error);
		return 1;
	}
	return fflush(stdout) != 0 || ferror(stdout);
}
