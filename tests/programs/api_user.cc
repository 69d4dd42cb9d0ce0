// Uses libperfsym from C++, and prints every member of what it gets, for the tests to compare.
#include <cinttypes>
#include <cstdio>
#include <cstdlib>

#include <perfsym/perfsym.h>

static void check(psym_error *error)
{
	if (!error)
		return;
	printf("error\t%d\t%s\n", psym_error_code(error), psym_error_message(error));
	psym_error_free(error);
}

static const char *shown(const char *string)
{
	return string ? string : "-";
}

static void print_hex(const uint8_t *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		printf("%02x", bytes[i]);
}

static void print_frames(const char *label, const psym_frame *frame)
{
	for (; frame; frame = frame->caller) {
		uint8_t code[4];
		size_t count = 0;

		check(psym_frame_read_code(frame, frame->address, code, sizeof(code), &count));
		printf("%s\taddress=%" PRIu64 "\toffset=%" PRIu64 "\tlink=%" PRIu64
		       "\tmode=%d\tobject=%s\tfunction=%s\tinto=%" PRIu64 "\tsize=%" PRIu64
		       "\tfile=%s\tline=%" PRIu32 "\tinlined=%d\tid=",
		       label, frame->address, frame->file_offset, frame->link_address, frame->mode,
		       shown(frame->object), shown(frame->function), frame->symbol_offset,
		       frame->symbol_size, shown(frame->file), frame->line, frame->is_inlined);
		print_hex(frame->build_id, frame->build_id_size);
		printf("\tcode=");
		print_hex(code, count);
		printf("\n");
	}
}

static bool print_source(void *, const psym_source *source)
{
	printf("source\tkind=%s\tpath=%s\tverdict=%d\tuses=%" PRIu32 "\treason=%s\tremedy=%s\n",
	       source->kind, source->path, source->verdict, source->used_for, source->reason,
	       shown(source->remedy));
	return true;
}

static bool print_sample(void *left, const psym_sample *sample)
{
	printf("sample\tevent=%s\tcomm=%s\ttime=%" PRIu64 "\tperiod=%" PRIu64
	       "\tpid=%d\ttid=%d\tcpu=%d\tcut=%d\tstate=%d\twaker=%s\twaker_tid=%d\n",
	       sample->event, sample->comm, sample->time, sample->period, sample->pid, sample->tid,
	       sample->cpu, sample->stack_is_cut, sample->state, shown(sample->waker),
	       sample->waker_tid);
	print_frames("frame", sample->frame);
	print_frames("stack", sample->stack);
	check(psym_frame_each_source(sample->frame, print_source, nullptr));
	return --*static_cast<long *>(left) > 0;
}

// Arguments: PATH MOST_SAMPLES [EVENT SPAN FILTER WEIGHT]. It then tries to read them again.
static void read_recording(psym_options options, char **arguments)
{
	psym_recording *recording = nullptr;
	long left = strtol(arguments[1], nullptr, 0);
	const char **choices[] = { &options.event, &options.span, &options.filter,
				   &options.weight_by };

	for (size_t i = 0; i < 4 && arguments[2 + i]; i++)
		*choices[i] = *arguments[2 + i] ? arguments[2 + i] : nullptr;
	check(psym_recording_open(arguments[0], &options, &recording));
	for (int pass = 0; recording && pass < 2; pass++)
		check(psym_recording_each_sample(recording, print_sample, &left));
	psym_recording_close(recording);
}

// Arguments: ROOT_OR_FILE ADDRESS...
static void read_target(psym_options options, bool is_kernel, char **arguments)
{
	psym_target *target = nullptr;

	options.root = is_kernel ? arguments[0] : nullptr;
	check(is_kernel ? psym_target_open_kernel(&options, &target)
			: psym_target_open_file(arguments[0], &options, &target));
	while (target && *++arguments) {
		psym_frame *frames = nullptr;

		check(psym_target_resolve(target, strtoull(*arguments, nullptr, 0), &frames));
		print_frames("frame", frames);
		psym_frames_free(frames);
	}
	psym_target_close(target);
}

// Arguments: FLAGS recording|kernel|file ...
int main(int, char **arguments)
{
	psym_options options = psym_default_options();

	options.flags = static_cast<uint32_t>(strtoul(arguments[1], nullptr, 0));
	options.threads = 1;
	options.warn = [](void *, const char *message) { printf("warning\t%s\n", message); };
	if (strcmp(arguments[2], "recording") == 0)
		read_recording(options, arguments + 3);
	else
		read_target(options, strcmp(arguments[2], "kernel") == 0, arguments + 3);
}
