/* Writes folded stacks, as flamegraph.pl reads them: "thread;outermost;innermost period". */
#include "base/pieces.h"
#include "output/export/export.h"
#include "profile/path_order.h"

enum {
	PATHS_PER_PIECE = 1024
};

struct folded_writer {
	struct stack_paths paths;
	struct sorted_paths sorted;
	struct text names;	 /* of all labels, each with a semicolon */
	VEC(size_t) name_starts; /* by label, and then the end of the last */
};

static void writer_free(struct folded_writer *writer)
{
	stack_paths_free(&writer->paths);
	vec_free(&writer->sorted);
	text_free(&writer->names);
	vec_free(&writer->name_starts);
}

/*
 * Turns the space before a name's trailing number into '_', since the number would be read as the
 * first weight of a differential flame graph.
 */
static void join_last_number(struct text *text, size_t start)
{
	size_t end = text->size;

	while (end > start && strchr("0123456789.", text->data[end - 1]))
		end--;
	if (end > start && end < text->size && text->data[end - 1] == ' ')
		text->data[end - 1] = '_';
}

/*
 * Writes a name, and replaces what readers would misread, since the format has no escapes. They
 * split at semicolons, trim spaces, and skip a line that starts with '#'.
 */
static void put_name(struct text *text, const struct stack_label *label)
{
	size_t start = text->size;

	text_puts(text, label->name[0] ? label->name : "[unnamed]");
	for (size_t i = start; i < text->size; i++) {
		char *character = &text->data[i];

		if (*character == ';')
			*character = ':';
		else if (label->kind == LABEL_THREAD &&
			 (*character == ' ' || (*character == '#' && i == start)))
			*character = '_';
	}
	join_last_number(text, start);
}

static struct error *spell_names(struct folded_writer *writer)
{
	vec_for_each(label, &writer->paths.labels.list) {
		TRY(vec_push(&writer->name_starts, writer->names.size));
		put_name(&writer->names, *label);
		text_put_char(&writer->names, ';');
	}
	TRY(vec_push(&writer->name_starts, writer->names.size));
	return text_error(&writer->names);
}

static struct error *put_lines(void *context, struct piece *piece)
{
	const struct folded_writer *writer = context;
	struct text *out = &piece->text;

	for (size_t i = piece->first; i < piece->end; i++) {
		const struct stack_path *path = writer->sorted.list.items[i].item;
		struct weight weight;

		if (writer->sorted.list.items[i].word)
			continue;
		sorted_paths_add_up(&writer->paths, &writer->sorted, i, &weight);
		for (size_t step = 0, length = path_length(path); step < length; step++) {
			const size_t *start =
				&writer->name_starts.items[path_step(&writer->paths, path, step)];

			text_put(out, writer->names.data + start[0],
				 start[1] - start[0] - (step + 1 == length));
		}
		text_put_char(out, ' ');
		text_put_unsigned(out, weight.period, 0);
		text_put_char(out, '\n');
		TRY(piece_flush_if_full(piece));
	}
	return NULL;
}

static struct error *write_folded(const struct export_request *request, struct sink *sink)
{
	struct stack_path_options options = { .by_name = true, .thread_names = true };
	AUTO(writer_free) struct folded_writer writer = { 0 };
	const struct merged_event *event;

	TRY(event_set_choose_one(&request->merged->events, request->event, request->notifier,
				 &event));
	TRY(stack_paths_make(request->merged, options, &writer.paths));
	TRY(paths_sort(&writer.paths, event, &writer.sorted));
	TRY(spell_names(&writer));
	return pieces_write(
		writer.paths.pool,
		(struct pieces){ writer.sorted.list.count, PATHS_PER_PIECE, put_lines, &writer },
		sink);
}

const struct export_format folded_format = {
	.name = "folded",
	.counting.merges_threads = true,
	.write = write_folded,
};
