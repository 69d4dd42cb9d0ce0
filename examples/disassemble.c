/*
 * Disassembles a function of a file, or else of the running kernel, and says where the code and the
 * name came from.
 *
 *	cc disassemble.c $(pkg-config --cflags --libs perfsym) && ./a.out main a.out
 */
#include <inttypes.h>
#include <stdio.h>

#include <perfsym/perfsym.h>

static bool print_instruction(void *stream, const struct psym_instruction *instruction)
{
	return fprintf(stream, "%" PRIx64 ":\t%s\n", instruction->address, instruction->text) > 0;
}

static bool print_source(void *stream, const struct psym_source *source)
{
	if (source->used_for || source->verdict == PSYM_VERDICT_REJECTED)
		fprintf(stream, "# %s %s: %s\n", source->used_for ? "used" : "rejected",
			source->path, source->reason);
	return true;
}

static struct psym_error *print_function(struct psym_target *target, uint64_t address)
{
	struct psym_frame *frame;
	struct psym_error *error = psym_target_resolve(target, address, &frame);

	if (error)
		return error;
	error = psym_frame_disassemble(frame, address, frame->symbol_size, print_instruction,
				       stdout);
	if (!error)
		error = psym_frame_each_source(frame, print_source, stdout);
	psym_frames_free(frame);
	return error;
}

int main(int argc, char **argv)
{
	struct psym_target *target = NULL;
	struct psym_error *error;
	uint64_t address;
	size_t count = 0;

	if (argc < 2) {
		fputs("usage: disassemble FUNCTION [FILE]\n", stderr);
		return 2;
	}
	error = argc > 2 ? psym_target_open_file(argv[2], NULL, &target)
			 : psym_target_open_kernel(NULL, &target);
	if (!error)
		error = psym_target_find(target, argv[1], &address, 1, &count);
	if (!error && count)
		error = print_function(target, address);
	psym_target_close(target);

	if (!error && count)
		return 0;
	fprintf(stderr, "%s\n", error ? psym_error_message(error) : "no such symbol");
	psym_error_free(error);
	return 1;
}
