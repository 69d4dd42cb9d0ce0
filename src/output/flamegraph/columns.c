#include "output/flamegraph/columns.h"

#include <libdeflate.h>

enum {
	FEWEST_SLICES = 64, /* a page may grow rather than have fewer */
	COMPRESSION_LEVEL = 1,
};

void columns_free(struct page_columns *columns)
{
	for (size_t i = 0; i < PAGE_COLUMN_COUNT; i++)
		text_free(&columns->texts[i]);
	vec_free(&columns->counts);
	vec_free(&columns->period_units);
}

static void put_base64(struct text *text, const uint8_t *bytes, size_t size)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

	for (size_t i = 0; i < size; i += 3) {
		size_t taken = MIN(size - i, 3);
		uint32_t bits = 0;
		char group[] = { '=', '=', '=', '=' };

		for (size_t byte = 0; byte < 3; byte++)
			bits = bits << 8 | (byte < taken ? bytes[i + byte] : 0);
		for (size_t digit = 0; digit <= taken; digit++)
			group[digit] = digits[bits >> (18 - 6 * digit) & 63];
		text_put(text, group, sizeof(group));
	}
}

/* Replaces one of the texts at `context`, which holds varints, by a JSON string. */
static struct error *pack(void *context, size_t index)
{
	struct text *text = (struct text *)context + index;

	TRY(text_error(text));

	size_t room = libdeflate_zlib_compress_bound(NULL, text->size);
	AUTO_FREE uint8_t *deflated = TRY_ALLOC(malloc(room));
	struct libdeflate_compressor *compressor =
		TRY_ALLOC(libdeflate_alloc_compressor(COMPRESSION_LEVEL));
	size_t size =
		libdeflate_zlib_compress(compressor, text_string(text), text->size, deflated, room);

	libdeflate_free_compressor(compressor);
	text->size = 0;
	text_put_char(text, '"');
	put_base64(text, deflated, size);
	text_put_char(text, '"');
	return text_error(text);
}

static struct error *pack_from(struct page_columns *columns, enum page_column first,
			       struct pool *pool)
{
	return pool_for(pool, PAGE_COLUMN_COUNT - first, pack, &columns->texts[first]);
}

static void put_difference(struct text *text, uint64_t value, uint64_t *previous)
{
	text_put_uleb128(text, value >= *previous ? 2 * (value - *previous)
						  : 2 * (*previous - value) - 1);
	*previous = value;
}

struct node_place {
	uint32_t size;	 /* of its subtree; 0 if trimming has left it unused */
	uint32_t number; /* depth first */
	uint32_t next;	 /* the number of its next child */
};

/* Depth first, a subtree is a range of numbers, and a node's depth gives its parent. */
static struct error *put_nodes(struct page_columns *columns, const struct stack_tree *tree,
			       struct node_place *places)
{
	AUTO(vec_free) VEC(const struct stack_node *) in_order = { 0 };
	uint64_t depth = 0;

	vec_for_each(count, &tree->counts)
		for (const struct stack_node *node = count->node; node && !places[node->index].size;
		     node = node->parent)
			places[node->index].size = 1;
	for (size_t i = tree->nodes.count; --i;)
		places[tree->nodes.items[i]->parent->index].size += places[i].size;
	TRY(vec_resize(&in_order, places->size - 1));
	places->next = 1;
	for (size_t i = 1; i < tree->nodes.count; i++) {
		struct node_place *parent = &places[tree->nodes.items[i]->parent->index];

		if (!places[i].size)
			continue;
		places[i].number = parent->next;
		places[i].next = parent->next + 1;
		parent->next += places[i].size;
		in_order.items[places[i].number - 1] = tree->nodes.items[i];
	}
	vec_for_each(node, &in_order) {
		put_difference(&columns->texts[PAGE_NODE_DEPTH], (*node)->depth, &depth);
		text_put_uleb128(&columns->texts[PAGE_NODE_LABEL], (*node)->label->index);
	}
	return NULL;
}

static struct error *put_counts(struct page_columns *columns, const struct stack_tree *tree,
				const struct node_place *places)
{
	AUTO(vec_free) VEC(uint64_t) by_track = { 0 };
	uint64_t node = 0;

	TRY(vec_resize(&by_track, tree->paths->tracks.count));
	vec_for_each(count, &tree->counts) {
		uint64_t key =
			(uint64_t)count->track->index << 32 | places[count->node->index].number;

		TRY(vec_push(&columns->counts, (struct ordered_count){ key, count }));
		by_track.items[count->track->index]++;
	}
	TRY(parallel_sort_by_key(tree->paths->pool, columns->counts.items, columns->counts.count,
				 sizeof(struct ordered_count)));
	vec_for_each(counts, &by_track)
		text_put_uleb128(&columns->texts[PAGE_TRACK_COUNTS], *counts);
	vec_for_each(each, &columns->counts)
		put_difference(&columns->texts[PAGE_COUNT_NODE], (uint32_t)each->key, &node);
	return NULL;
}

/* Makes each cell's subject the place of its count in the page, and sorts the cells by that. */
static struct error *order_cells(const struct page_columns *columns, const struct flamegraph *graph)
{
	AUTO(vec_free) VEC(uint32_t) places = { 0 };

	TRY(vec_resize(&places, columns->counts.count));
	for (uint32_t place = 0; place < places.count; place++)
		places.items[columns->counts.items[place].count - graph->tree.counts.items] = place;
	vec_for_each(cell, &graph->activity->cells)
		cell->subject = places.items[cell->subject];
	return activity_merge(graph->activity, graph->paths.pool);
}

static const struct merged_event *event_of(const struct page_columns *columns,
					   const struct activity_cell *cell)
{
	return columns->counts.items[cell->subject].count->track->event;
}

/* Spans are cut anywhere, and so have no unit. */
static struct error *find_period_units(struct page_columns *columns, const struct flamegraph *graph)
{
	const struct event_set *events = &graph->paths.merged->events;

	TRY(vec_resize(&columns->period_units, events->list.count));
	vec_for_each(event, &events->list)
		columns->period_units.items[(*event)->index] = event_is_of_spans(&(*event)->first);
	vec_for_each(cell, &graph->activity->cells) {
		uint64_t *unit = &columns->period_units.items[event_of(columns, cell)->index];

		for (uint64_t rest = *unit == 1 || cell->period == *unit ? 0 : cell->period;
		     rest;) {
			uint64_t divisor = rest;

			rest = *unit % divisor;
			*unit = divisor;
		}
	}
	vec_for_each(unit, &columns->period_units)
		*unit = *unit ?: 1;
	return NULL;
}

/* The cells are in the order of their counts, and every count has some. */
static void put_cells(struct page_columns *columns, const struct flamegraph *graph)
{
	const struct activity *activity = graph->activity;
	const struct activity_cell *cell = activity->cells.items,
				   *end = cell + activity->cells.count;
	struct text *texts = columns->texts;
	uint64_t slice = 0, open = 0, width = activity_slice_width(activity);

	for (size_t i = PAGE_COUNT_CELLS; i < PAGE_COLUMN_COUNT; i++)
		texts[i].size = 0;
	while (cell < end) {
		const struct activity_cell *first = cell;
		uint64_t unit = columns->period_units.items[event_of(columns, first)->index];

		for (uint32_t site = 0; cell < end && cell->subject == first->subject;
		     site = cell++->place) {
			open += (uint64_t)cell->opened;
			text_put_uleb128(&texts[PAGE_CELL_SITE], cell->place - site);
			put_difference(&texts[PAGE_CELL_SLICE],
				       cell->slice == NO_SLICE
					       ? 0
					       : (uint64_t)(cell->slice - activity->first) + 1,
				       &slice);
			text_put_uleb128(&texts[PAGE_CELL_SAMPLES], cell->samples);
			text_put_uleb128(&texts[PAGE_CELL_OPEN], open);
			text_put_uleb128(&texts[PAGE_CELL_PERIOD],
					 (cell->period + open * width) / unit);
		}
		text_put_uleb128(&texts[PAGE_COUNT_CELLS], (uint64_t)(cell - first));
	}
}

struct error *columns_make(struct page_columns *columns, const struct flamegraph *graph)
{
	AUTO_FREE struct node_place *places =
		TRY_ALLOC(calloc(graph->tree.nodes.count, sizeof(*places)));

	TRY(put_nodes(columns, &graph->tree, places));
	TRY(put_counts(columns, &graph->tree, places));
	TRY(order_cells(columns, graph));
	TRY(find_period_units(columns, graph));
	put_cells(columns, graph);
	return pack_from(columns, 0, graph->paths.pool);
}

static size_t size_of(const struct page_columns *columns)
{
	size_t size = 0;

	for (size_t i = 0; i < PAGE_COLUMN_COUNT; i++)
		size += columns->texts[i].size;
	return size;
}

struct error *columns_fit(struct page_columns *columns, const struct flamegraph *graph, size_t room)
{
	while (size_of(columns) > room &&
	       activity_slice_count(graph->activity) >= 2 * FEWEST_SLICES) {
		activity_coarsen(graph->activity);
		TRY(activity_merge(graph->activity, graph->paths.pool));
		put_cells(columns, graph);
		TRY(pack_from(columns, PAGE_COUNT_CELLS, graph->paths.pool));
	}
	return NULL;
}

struct error *columns_write(const struct page_columns *columns, struct json *json,
			    struct sink *sink)
{
	json_begin_array(json, "columns");
	for (size_t i = 0; i < PAGE_COLUMN_COUNT; i++) {
		TRY(text_flush_if_full(json->text, sink));
		json_formatted(json, NULL, &columns->texts[i]);
	}
	json_end_array(json);
	return NULL;
}
