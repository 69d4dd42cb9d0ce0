#include "output/flamegraph/listings.h"

#include "output/flamegraph/listing.h"
#include "profile/prominence.h"

struct listing {
	const struct label *label;
	size_t recording;
	struct text text;
	bool has_source;
};

/* What the listings of one recording share. */
struct recording_tools {
	struct function_samples samples;
	VEC(struct annotator *) idle; /* which no thread is using */
};

struct listings {
	const struct flamegraph *graph;
	VEC(struct listing) list;
	size_t left_out;
	VEC(struct recording_tools) tools; /* by recording */
	pthread_mutex_t lock;		   /* of the idle annotators */
};

void listings_destroy(struct listings *listings)
{
	vec_for_each(listing, &listings->list)
		text_free(&listing->text);
	vec_for_each(tools, &listings->tools) {
		vec_for_each(annotator, &tools->idle)
			annotator_destroy(*annotator);
		vec_free(&tools->idle);
		function_samples_free(&tools->samples);
	}
	vec_free(&listings->list);
	vec_free(&listings->tools);
	free(listings);
}

/* A label has the function of the last recording that sampled it: in a difference, the new code. */
static size_t recording_of(const struct stack_tree *tree, const struct function *function)
{
	size_t recording = tree->recordings.count - 1;

	while (recording && session_catalog(tree->recordings.items[recording]) !=
				    function->object->system->catalog)
		recording--;
	return recording;
}

/* An annotator keeps its disassemblers and source files, so each serves many listings. */
static struct error *borrow_annotator(struct listings *listings, size_t recording,
				      struct annotator **annotator)
{
	static const struct annotation_options options = { .lines = true, .source = true };
	struct recording_tools *tools = &listings->tools.items[recording];

	LOCK(&listings->lock);
	if (!tools->idle.count)
		return annotator_create_with(listings->graph->profiles[recording], &tools->samples,
					     &options, annotator);
	*annotator = tools->idle.items[--tools->idle.count];
	return NULL;
}

static struct error *make_listing(void *context, size_t index)
{
	struct listings *listings = context;
	struct listing *listing = &listings->list.items[index];
	AUTO(annotator_destroyp) struct annotator *annotator = NULL;
	/* Apart from the list, so that threads do not write to one cache line. */
	struct text text = { 0 };
	bool has_source = false;

	TRY(borrow_annotator(listings, listing->recording, &annotator));

	struct error *error = put_listing(&(struct json){ &text }, listings->graph, listing->label,
					  listing->recording, annotator, &has_source);

	listing->text = text;
	listing->has_source = has_source;
	TRY(error);

	LOCK(&listings->lock);
	return vec_push(&listings->tools.items[listing->recording].idle, TAKE(annotator));
}

static struct error *choose_listings(struct listings *listings)
{
	const struct flamegraph *graph = listings->graph;
	AUTO(vec_free) struct prominent_labels ranked = { 0 };

	TRY(rank_by_prominence(graph->tree, &ranked));
	TRY(vec_resize(&listings->list, MIN(ranked.list.count, graph->max_listings)));
	TRY(vec_resize(&listings->tools, graph->tree->recordings.count));
	listings->left_out = ranked.list.count - listings->list.count;
	for (size_t i = 0; i < listings->list.count; i++) {
		const struct label *label = ranked.list.items[i].label;
		size_t recording = recording_of(graph->tree, label->function);

		listings->list.items[i] = (struct listing){ label, recording };
		TRY(function_samples_want(&listings->tools.items[recording].samples,
					  graph->profiles[recording], label->function));
	}
	for (size_t i = 0; i < listings->tools.count; i++)
		TRY(function_samples_add_hits(&listings->tools.items[i].samples,
					      graph->profiles[i]));
	return NULL;
}

struct error *listings_make(const struct flamegraph *graph, struct listings **result)
{
	AUTO(listings_destroyp) struct listings *listings = TRY_ALLOC(calloc(1, sizeof(*listings)));

	listings->graph = graph;
	TRY(choose_listings(listings));
	TRY(pool_for(stack_tree_pool(graph->tree), listings->list.count, make_listing, listings));
	*result = TAKE(listings);
	return NULL;
}

size_t listings_left_out(const struct listings *listings)
{
	return listings->left_out;
}

bool listings_have_source(const struct listings *listings)
{
	vec_for_each(listing, &listings->list)
		if (listing->has_source)
			return true;
	return false;
}

struct error *listings_write(struct listings *listings, struct json *json, struct sink *sink)
{
	json_begin_array(json, "listings");
	vec_for_each(listing, &listings->list)
		TRY(json_write_apart(json, &listing->text, sink));
	json_end_array(json);
	return NULL;
}
