/*
 * Prints the labels and the fields of a recording's samples, for the tests to compare.
 *
 * Arguments: PATH [OPTION=VALUE | field=NAME | fields=MOST | quiet=1]...
 */
#include <inttypes.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>

#include <perfsym/perfsym.h>

#define MOST_NAMES 16

struct questions {
	const char *names[MOST_NAMES];
	size_t name_count;
	long most_listed;
	bool is_quiet; /* it prints only the size of the heap, now and then */
	uint64_t sample_count;
};

static const char *shown(const char *string)
{
	return string ? string : "<null>";
}

static void print_integer(const struct psym_field *field, uint64_t integer)
{
	if (field->is_signed)
		printf("%" PRId64, (int64_t)integer);
	else
		printf("%" PRIu64, integer);
}

static void print_field(const struct psym_field *field)
{
	printf("field\t%s\t%s\t%d\t%d\t%d\t", field->event, field->name, field->is_common,
	       field->is_of_end, field->kind);
	print_integer(field, field->integer);
	printf("\t%s\t", shown(field->string));
	for (size_t i = 0; i <= field->element_count; i++) {
		print_integer(field, psym_field_element(field, i));
		putchar(' ');
	}
	putchar('\t');
	for (size_t i = 0; i < field->byte_count; i++)
		printf("%02x", field->bytes[i]);
	putchar('\n');
}

static bool list_field(void *left, const struct psym_field *field)
{
	print_field(field);
	return --*(long *)left > 0;
}

static void print_sample(const struct psym_sample *sample)
{
	printf("sample\t%s\t%" PRIu64 "\t%" PRIu64 "\t%" PRIx64 "\t", sample->event, sample->time,
	       sample->period, sample->frame->address);
	for (const struct psym_frame *frame = sample->stack; frame; frame = frame->caller)
		printf("%s ", shown(frame->function));
	for (size_t i = 0; i < sample->label_count; i++)
		printf("\t%s=%s", sample->label_keys[i], shown(sample->labels[i]));
	putchar('\n');
}

static bool ask(void *context, const struct psym_sample *sample)
{
	struct questions *questions = context;
	const struct psym_field *found[MOST_NAMES];
	long left = questions->most_listed;

	/* All are held at once, and while the others are listed. */
	for (size_t i = 0; i < questions->name_count; i++)
		found[i] = psym_sample_field(sample, questions->names[i]);
	if (questions->is_quiet) {
		if (++questions->sample_count % 10000 == 0)
			printf("%zu\n", mallinfo2().uordblks + mallinfo2().hblkhd);
		return true;
	}
	print_sample(sample);
	if (left)
		psym_sample_each_field(sample, list_field, &left);
	for (size_t i = 0; i < questions->name_count; i++)
		if (found[i])
			print_field(found[i]);
	return true;
}

static void set(struct psym_options *options, struct questions *questions, const char *name,
		const char *value)
{
	const struct {
		const char *name, **member;
	} members[] = {
		{ "event", &options->event },	{ "span", &options->span },
		{ "labels", &options->labels }, { "comms", &options->comms },
		{ "pids", &options->pids },	{ "tids", &options->tids },
		{ "cpus", &options->cpus },	{ "dsos", &options->dsos },
		{ "time", &options->time },	{ "symbols", &options->symbols },
		{ "focus", &options->focus },	{ "ignore", &options->ignore },
		{ "hide", &options->hide },
	};

	for (size_t i = 0; i < sizeof(members) / sizeof(*members); i++)
		if (strcmp(name, members[i].name) == 0)
			*members[i].member = value;
	if (strcmp(name, "size") == 0)
		options->size = strtoul(value, NULL, 0);
	if (strcmp(name, "threads") == 0)
		options->threads = (uint32_t)strtoul(value, NULL, 0);
	if (strcmp(name, "field") == 0 && questions->name_count < MOST_NAMES)
		questions->names[questions->name_count++] = value;
	if (strcmp(name, "fields") == 0)
		questions->most_listed = strtol(value, NULL, 0);
	questions->is_quiet |= strcmp(name, "quiet") == 0;
}

int main(int argc, char **argv)
{
	struct psym_options options = psym_default_options();
	struct psym_recording *recording = NULL;
	struct questions questions = { .name_count = 0 };

	for (int i = 2; i < argc; i++) {
		char *equals = strchr(argv[i], '=');

		*equals = '\0';
		set(&options, &questions, argv[i], equals + 1);
	}

	struct psym_error *error = psym_recording_open(argv[1], &options, &recording);

	if (!error)
		error = psym_recording_each_sample(recording, ask, &questions);
	psym_recording_close(recording);
	if (!error)
		return 0;
	fprintf(stderr, "%d %s\n", psym_error_code(error), psym_error_message(error));
	psym_error_free(error);
	return 1;
}
