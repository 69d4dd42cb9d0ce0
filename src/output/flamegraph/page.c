/* Writes the HTML page, with the profile embedded as JSON. page/data.js has the format. */
#include "base/clock.h"
#include "output/flamegraph/listings.h"
#include "output/flamegraph/template.h"
#include "profile/flame.h"
#include "profile/stack_trim.h"

static void put_tint(struct json *json, const char *key, const char *name, struct flame_tint tint)
{
	json_begin_object(json, key);
	json_string(json, "name", name);
	json_unsigned(json, "hue", tint.hue);
	json_unsigned(json, "saturation", tint.saturation);
	json_end_object(json);
}

static void put_tints(struct json *json)
{
	json_begin_array(json, "kinds");
	for (enum label_kind kind = 0; kind < LABEL_KIND_COUNT; kind++)
		put_tint(json, NULL, label_kind_name(kind), kind_tints[kind]);
	json_end_array(json);
	json_begin_array(json, "waits");
	for (enum label_kind kind = LABEL_SLEEPING; label_kind_is_wait(kind); kind++)
		json_unsigned(json, NULL, kind);
	json_end_array(json);
	json_unsigned(json, "waitingShare", WAITING_SHARE);
	put_tint(json, "grown", "larger share", grown_tint);
	put_tint(json, "shrunk", "smaller share", shrunk_tint);
}

static void put_recordings(struct json *json, const struct stack_tree *tree)
{
	json_begin_array(json, "recordings");
	vec_for_each(recording, &tree->merged->recordings) {
		json_begin_object(json, NULL);
		json_string(json, "path", recording->path);
		json_string(json, "host", recording->hostname);
		json_string(json, "release", recording->release);
		json_unsigned(json, "lost", recording->lost_samples);
		json_end_object(json);
	}
	json_end_array(json);
}

static void put_events(struct json *json, const struct event_set *events)
{
	json_begin_array(json, "events");
	vec_for_each(event, &events->list) {
		json_begin_object(json, NULL);
		json_string(json, "name", (*event)->name);
		json_bool(json, "isClock", event_is_clock(&(*event)->first));
		json_string(json, "unit", (*event)->first.unit);
		json_unsigned(json, "samples", (*event)->total.samples);
		json_end_object(json);
	}
	json_end_array(json);
}

static void put_labels(struct json *json, const struct stack_labels *labels)
{
	json_begin_array(json, "labels");
	vec_for_each(label, &labels->list) {
		json_begin_array(json, NULL);
		json_string(json, NULL, (*label)->name);
		json_string(json, NULL, (*label)->object);
		json_unsigned(json, NULL, (*label)->kind);
		json_end_array(json);
	}
	json_end_array(json);
}

static void put_tracks(struct json *json, const struct stack_tree *tree)
{
	json_begin_array(json, "tracks");
	vec_for_each(track, &tree->tracks) {
		json_begin_object(json, NULL);
		json_string(json, "comm", (*track)->thread->comm);
		json_signed(json, "tid", (*track)->thread->tid);
		json_decimal(json, "born", (double)(*track)->thread->life->start / NS_PER_SECOND,
			     6);
		json_unsigned(json, "event", (*track)->event->index);
		json_unsigned(json, "recording", (*track)->recording);
		json_end_object(json);
	}
	json_end_array(json);
}

/* Marks the nodes that some count still uses, since trimming leaves unused ones in the tree. */
static void mark_used_nodes(const struct stack_tree *tree, uint32_t *marks)
{
	vec_for_each(each, &tree->counts)
		for (const struct stack_node *node = each->node;
		     node->parent && !marks[node->index]; node = node->parent)
			marks[node->index] = 1;
}

/*
 * Writes all nodes, or only those marked in `numbers`, and sets `numbers` to each node's number on
 * the page.
 */
static void put_nodes(struct json *json, const struct stack_tree *tree, bool all, uint32_t *numbers)
{
	uint32_t count = 0;

	json_begin_array(json, "nodes");
	vec_for_each(each, &tree->nodes) {
		const struct stack_node *node = *each;

		if (all ? !node->parent : !numbers[node->index])
			continue;
		numbers[node->index] = ++count;

		uint64_t fields[] = { count - numbers[node->parent->index], node->label->index };

		json_numbers(json, fields, ARRAY_SIZE(fields));
	}
	json_end_array(json);
}

/*
 * Returns the greatest common divisor of the periods. Dividing by it makes the page of a clock
 * event a third smaller.
 */
static uint64_t period_unit(const struct stack_tree *tree)
{
	uint64_t unit = 0;

	vec_for_each(count, &tree->counts) {
		uint64_t rest = unit ? count->weight.period % unit : count->weight.period;

		while (rest) {
			uint64_t divisor = rest;

			rest = unit % divisor;
			unit = divisor;
		}
	}
	return unit ?: 1;
}

static struct error *put_stacks(struct json *json, const struct stack_tree *tree)
{
	AUTO_FREE uint32_t *numbers = TRY_ALLOC(calloc(tree->nodes.count, sizeof(*numbers)));
	uint64_t unit = period_unit(tree);

	if (tree->was_trimmed)
		mark_used_nodes(tree, numbers);
	put_nodes(json, tree, !tree->was_trimmed, numbers);
	json_unsigned(json, "periodUnit", unit);
	json_begin_array(json, "counts");
	vec_for_each(count, &tree->counts) {
		uint64_t fields[] = { count->track->index, numbers[count->node->index],
				      count->weight.samples, count->weight.period / unit };

		json_numbers(json, fields, ARRAY_SIZE(fields));
	}
	json_end_array(json);
	return NULL;
}

/* The listings and the stacks are the two large parts of a page, and are made in parallel. */
struct page_parts {
	const struct flamegraph *graph;
	struct json *page;
	struct page_listings **listings;
};

static struct error *make_large_part(void *context, size_t index)
{
	struct page_parts *parts = context;

	/* Listings may read a recording again, which only the calling thread may do. */
	if (index == 0)
		return listings_make(parts->graph, parts->listings);
	put_labels(parts->page, &parts->graph->tree->labels);
	put_tracks(parts->page, parts->graph->tree);
	return put_stacks(parts->page, parts->graph->tree);
}

static struct error *put_profile(struct json *json, const struct flamegraph *graph,
				 struct sink *sink, bool *has_source)
{
	struct stack_tree *tree = graph->tree;
	struct trimmed_stacks trimmed;
	AUTO(listings_destroyp) struct page_listings *listings = NULL;

	TRY(stack_tree_trim(tree, graph->max_boxes, &trimmed));
	json_begin_object(json, NULL);
	json_string(json, "title", graph->title);
	json_bool(json, "isDiff", graph->is_diff);
	json_unsigned(json, "event", graph->event->index);
	put_tints(json);
	put_recordings(json, tree);
	put_events(json, &tree->merged->events);
	TRY(pool_for(graph->pool, 2, make_large_part,
		     &(struct page_parts){ graph, json, &listings }));
	*has_source = listings_have_source(listings);
	TRY(listings_write(listings, json, sink));

	json_begin_object(json, "leftOut");
	json_unsigned(json, "stacks", trimmed.stacks);
	json_unsigned(json, "samples", trimmed.samples);
	json_unsigned(json, "listings", listings_left_out(listings));
	json_end_object(json);
	json_end_object(json);
	return NULL;
}

struct error *flamegraph_write_page(const struct flamegraph *graph, struct sink *sink,
				    bool *has_source)
{
	const char *gap = strstr(page_template, PAGE_PLACEHOLDER);
	AUTO(text_free) struct text text = { 0 };

	text_put(&text, page_template, (size_t)(gap - page_template));
	TRY(put_profile(&(struct json){ &text }, graph, sink, has_source));
	text_puts(&text, gap + strlen(PAGE_PLACEHOLDER));
	return text_flush(&text, sink);
}
