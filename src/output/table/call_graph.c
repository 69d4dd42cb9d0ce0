#include "output/table/call_graph.h"

#include "output/table/columns.h"

enum {
	GRAPH_MARGIN = 12,
	LEVEL_INDENT = 10,
	FLAT_VALUE_MARGIN = 11,
	FLAT_FRAME_MARGIN = 16,
};

struct call_graph_printer {
	const struct graph_context *graph;
	struct piece *piece;
	struct text *out;   /* the piece's */
	struct text margin; /* what begins each line at this depth */
};

static void printer_free(struct call_graph_printer *printer)
{
	text_free(&printer->margin);
}

/* An unnamed function's address, without its leading zeros. */
static void put_short_address(struct text *out, const char *address)
{
	const char *digits = address + strspn(address, "0x");

	text_puts(out, *digits && *digits != '@' ? "0x" : "0");
	text_puts(out, digits);
}

void call_graph_put_frame(const struct graph_context *graph, const struct frame *frame,
			  struct text *out)
{
	const struct function *function = frame->function;
	const char *name = builds_function_name(&graph->histogram->profile->builds, function);
	enum graph_key key = graph->options->key;

	if (!function->is_named) {
		put_short_address(out, name);
		return;
	}
	text_puts(out, name);
	if (key != GRAPH_BY_FUNCTION && frame->file) {
		text_put_char(out, ' ');
		put_source_line(out, frame, graph->histogram->options.style.full_source_paths);
	} else if (key == GRAPH_BY_ADDRESS) {
		text_puts(out, " +");
		text_put_unsigned(out, frame->function_offset, 0);
	} else if (key == GRAPH_BY_LINE) {
		text_puts(out, " ??:0");
	}
	if (function->is_inlined)
		text_puts(out, " (inlined)");
}

void call_graph_put_value(const struct graph_context *graph, struct weight weight, uint64_t whole,
			  struct text *out)
{
	if (graph->options->value == GRAPH_PERCENT)
		put_percent(out, percent_of(weight.period, whole), 0, graph->color);
	else
		text_put_unsigned(
			out, graph->options->value == GRAPH_COUNT ? weight.samples : weight.period,
			0);
}

static void begin_line(struct call_graph_printer *printer, const char *start)
{
	text_put(printer->out, printer->margin.data, printer->margin.size);
	text_puts(printer->out, start);
}

/* A graph can be far larger than its recording, so it streams. */
static struct error *end_line_with(struct call_graph_printer *printer, const struct call_node *node,
				   size_t index)
{
	call_graph_put_frame(printer->graph,
			     call_node_frame(printer->graph->histogram, node, index), printer->out);
	text_put_char(printer->out, '\n');
	return piece_flush_if_full(printer->piece);
}

static void begin_branch(struct call_graph_printer *printer, bool is_last, struct weight weight,
			 uint64_t whole)
{
	begin_line(printer, is_last ? " --" : "|--");
	call_graph_put_value(printer->graph, weight, whole, printer->out);
	text_puts(printer->out, "--");
}

static struct weight weight_minus(struct weight whole, struct weight part)
{
	return (struct weight){ whole.samples - part.samples, whole.period - part.period };
}

/* In a fractal graph the children are shares of `whole`, and "[...]" stands for what they lack. */
static struct error *print_children(struct call_graph_printer *printer,
				    const struct call_node *node, struct weight whole)
{
	bool is_fractal = printer->graph->options->mode == GRAPH_FRACTAL;
	size_t margin = printer->margin.size;
	struct weight rest = whole;

	for (size_t i = 0; i < graph_shown_count(printer->graph->options, node->child_count); i++) {
		const struct call_node *child = &node->children[i];

		rest = weight_minus(rest, child->total);

		bool is_last = i + 1 == node->child_count && !(is_fractal && rest.period);

		begin_line(printer, "|          \n");
		begin_branch(printer, is_last, child->total, whole.period);
		TRY(end_line_with(printer, child, 0));
		text_put_char(&printer->margin, is_last ? ' ' : '|');
		text_repeat(&printer->margin, ' ', LEVEL_INDENT);
		for (size_t j = 1; j < child->frame_count; j++) {
			begin_line(printer, "");
			TRY(end_line_with(printer, child, j));
		}
		TRY(print_children(printer, child,
				   is_fractal ? weight_minus(child->total, child->self) : whole));
		printer->margin.size = margin;
	}
	if (is_fractal && rest.period && node->child_count) {
		begin_branch(printer, true, rest, whole.period);
		text_puts(printer->out, "[...]\n");
	}
	return NULL;
}

static size_t trunk_start(const struct graph_context *graph)
{
	return graph->skips_own_name ? 1 : 0;
}

/* The run that all of an entry's chains begin with needs no percentage. */
static struct error *print_trunk(struct call_graph_printer *printer, const struct call_node *trunk)
{
	size_t first = trunk_start(printer->graph);
	size_t count = graph_shown_count(printer->graph->options, trunk->frame_count - first);

	for (size_t i = 0; i < count; i++) {
		if (i == 0)
			begin_line(printer, "|\n");
		begin_line(printer, i == 0 ? "---" : "");
		TRY(end_line_with(printer, trunk, first + i));
		if (i == 0)
			text_repeat(&printer->margin, ' ', strlen("---"));
	}
	return NULL;
}

static struct error *print_tree(const struct graph_context *graph,
				const struct histogram_entry *entry, const struct call_node *root,
				struct piece *piece)
{
	AUTO(printer_free) struct call_graph_printer printer = { graph, piece, &piece->text };
	struct weight whole = { root->total.samples, entry->counts[0].total_period };

	text_repeat(&printer.margin, ' ', GRAPH_MARGIN);
	if (root->child_count == 1 && root->children->total.period == whole.period) {
		root = root->children;
		TRY(print_trunk(&printer, root));
	}
	TRY(print_children(&printer, root,
			   graph->options->mode == GRAPH_FRACTAL
				   ? whole
				   : graph->table->events.items[0].total));
	if (root->child_count || root->frame_count > trunk_start(graph))
		text_put_char(&piece->text, '\n');
	return text_error(&printer.margin);
}

static void print_chain(const struct graph_context *graph, const struct call_node *node,
			struct text *out)
{
	if (node->parent->parent)
		print_chain(graph, node->parent, out);
	for (size_t i = 0; i < node->frame_count; i++) {
		if (graph->options->mode == GRAPH_FLAT) {
			text_put_char(out, '\n');
			text_repeat(out, ' ', FLAT_FRAME_MARGIN);
		} else if (i == 0 && !node->parent->parent) {
			text_put_char(out, ' ');
		} else {
			text_puts(out, graph->separator ?: ";");
		}
		call_graph_put_frame(graph, call_node_frame(graph->histogram, node, i), out);
	}
}

static struct error *print_chains(const struct graph_context *graph, const struct call_node *root,
				  struct piece *piece)
{
	AUTO(vec_free) struct call_nodes ends = { 0 };
	struct text *out = &piece->text;
	bool is_flat = graph->options->mode == GRAPH_FLAT;

	TRY(call_tree_ends(root, graph_least_period(graph->table, graph->options), &ends));
	for (size_t i = 0; i < graph_shown_count(graph->options, ends.list.count); i++) {
		const struct call_node *end = ends.list.items[i];

		text_repeat(out, ' ', is_flat ? FLAT_VALUE_MARGIN : 0);
		call_graph_put_value(graph, is_flat ? end->total : end->self,
				     graph->table->events.items[0].total.period, out);
		print_chain(graph, end, out);
		text_puts(out, is_flat ? "\n\n" : "\n");
		TRY(piece_flush_if_full(piece));
	}
	return NULL;
}

struct error *call_graph_print(const struct graph_context *graph,
			       const struct histogram_entry *entry, struct piece *piece)
{
	AUTO(arena_free) struct arena arena = { 0 };
	struct call_node root;

	TRY(call_tree_build(graph->histogram, graph->table, entry, graph->options, &arena, &root));
	if (!root.child_count)
		return NULL;
	if (graph->options->mode == GRAPH_FLAT || graph->options->mode == GRAPH_FOLDED)
		return print_chains(graph, &root, piece);
	return print_tree(graph, entry, &root, piece);
}
