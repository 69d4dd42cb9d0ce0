/*
 * Prints its own stack, with source lines and inlined calls.
 *
 *	cc -g own_backtrace.c $(pkg-config --cflags --libs perfsym) && ./a.out
 */
#include <execinfo.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include <perfsym/perfsym.h>

static struct psym_error *print_call(struct psym_target *process, void *return_address)
{
	struct psym_frame *frames;
	/* The call itself is just before where it returns to. */
	struct psym_error *error =
		psym_target_resolve(process, (uintptr_t)return_address - 1, &frames);

	if (error)
		return error;
	for (const struct psym_frame *frame = frames; frame; frame = frame->caller) {
		fputs(frame->function ? frame->function : "[unknown]", stdout);
		if (frame->file)
			printf(" at %s:%" PRIu32, frame->file, frame->line);
		puts(frame->is_inlined ? " (inlined)" : "");
	}
	psym_frames_free(frames);
	return NULL;
}

static struct psym_error *print_backtrace(void)
{
	struct psym_options options = psym_default_options();
	struct psym_target *process = NULL;
	struct psym_error *error;
	void *stack[64];
	int depth = backtrace(stack, sizeof(stack) / sizeof(stack[0]));

	options.flags = PSYM_LINES;
	error = psym_target_open_process(getpid(), &options, &process);
	for (int i = 0; !error && i < depth; i++)
		error = print_call(process, stack[i]);
	psym_target_close(process);
	return error;
}

int main(void)
{
	struct psym_error *error = print_backtrace();

	if (error) {
		fprintf(stderr, "%s\n", psym_error_message(error));
		psym_error_free(error);
		return 1;
	}
	return 0;
}
