/* Writes folded stacks, as flamegraph.pl reads them: "thread;outermost;innermost period". */
#include "output/export/export.h"
#include "profile/flame.h"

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

static struct error *write_lines(const struct flame *flame, struct sink *sink)
{
	AUTO(text_free) struct text text = { 0 };
	AUTO(vec_free) struct stack_path path = { 0 };

	vec_for_each(box, &flame->boxes) {
		if (!box->self.samples)
			continue;
		TRY(stack_path_to(&path, box->node));
		vec_for_each(node, &path.nodes) {
			put_name(&text, (*node)->label);
			text_put_char(&text, *node == box->node ? ' ' : ';');
		}
		text_put_unsigned(&text, box->self.period, 0);
		text_put_char(&text, '\n');
		TRY(text_flush_if_full(&text, sink));
	}
	return text_flush(&text, sink);
}

static struct error *write_folded(const struct export_request *request, struct sink *sink)
{
	struct stack_tree_options options = { .by_name = true, .thread_names = true };
	AUTO(stack_tree_destroyp) struct stack_tree *tree = NULL;
	AUTO(flame_free) struct flame flame = { 0 };
	const struct merged_event *event;

	TRY(event_set_choose_one(&request->merged->events, request->event, request->notifier,
				 &event));
	TRY(stack_tree_create(request->merged, options, &tree));
	TRY(flame_lay_out(tree, event, false, &flame));
	return write_lines(&flame, sink);
}

const struct export_format folded_format = {
	.name = "folded",
	.counting.merges_threads = true,
	.write = write_folded,
};
