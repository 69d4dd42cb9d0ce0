/* Prints the first byte of the instruction that each sample of a recording interrupted. */
#include <stdio.h>

#include <perfsym/perfsym.h>

static bool print_byte(void *stream, const struct psym_sample *sample)
{
	unsigned char byte = 0;
	size_t count = 0;

	psym_error_free(
		psym_frame_read_code(sample->frame, sample->frame->address, &byte, 1, &count));
	return fprintf(stream, count ? "%02x\n" : "none\n", byte) > 0;
}

int main(int argc, char **argv)
{
	struct psym_recording *recording = NULL;
	struct psym_error *error = psym_recording_open(argv[argc - 1], NULL, &recording);

	if (!error)
		error = psym_recording_each_sample(recording, print_byte, stdout);
	psym_recording_close(recording);
	if (!error)
		return 0;
	fprintf(stderr, "%s\n", psym_error_message(error));
	psym_error_free(error);
	return 1;
}
