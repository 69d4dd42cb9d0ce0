#include "output/flamegraph/listings.h"

#include "output/flamegraph/listing.h"
#include "profile/prominence.h"

struct page_listing {
	const struct stack_label *label;
	size_t recording;
	struct text text;
	bool has_source;
};

struct page_listings {
	struct profile_visitor visitor;
	const struct flamegraph *graph;
	VEC(struct page_listing) list; /* the most prominent first */
	size_t left_out;
};

/* The state shared by the threads that make one recording's listings. */
struct listing_maker {
	const struct stack_tree *tree;
	const struct profile *profile;
	VEC(struct page_listing *) wanted;
	struct function_samples samples;

	pthread_mutex_t lock;
	VEC(struct annotator *) idle; /* under `lock`: the annotators that no thread is using */
};

void listings_destroy(struct page_listings *listings)
{
	vec_for_each(listing, &listings->list)
		text_free(&listing->text);
	vec_free(&listings->list);
	free(listings);
}

static void maker_free(struct listing_maker *maker)
{
	vec_for_each(annotator, &maker->idle)
		annotator_destroy(*annotator);
	vec_free(&maker->idle);
	vec_free(&maker->wanted);
	function_samples_free(&maker->samples);
}

/* Reuses an idle annotator if there is one, since it caches disassemblers and source files. */
static struct error *borrow_annotator(struct listing_maker *maker, struct annotator **annotator)
{
	static const struct annotation_options options = { .lines = true,
							   .source = true,
							   .types = TYPES_KNOWN };

	LOCK(&maker->lock);
	if (!maker->idle.count)
		return annotator_create_with(maker->profile, &maker->samples, &options, annotator);
	*annotator = maker->idle.items[--maker->idle.count];
	return NULL;
}

static struct error *make_listing(void *context, size_t index)
{
	struct listing_maker *maker = context;
	struct page_listing *listing = maker->wanted.items[index];
	AUTO(annotator_destroyp) struct annotator *annotator = NULL;
	/* The results are built in locals, so that threads do not write to a shared cache line. */
	struct text text = { 0 };
	bool has_source = false;

	TRY(borrow_annotator(maker, &annotator));

	struct error *error = put_listing(&(struct json){ &text }, maker->tree, listing->label,
					  listing->recording, annotator, &has_source);

	listing->text = text;
	listing->has_source = has_source;
	TRY(error);

	LOCK(&maker->lock);
	return vec_push(&maker->idle, TAKE(annotator));
}

static bool has_listings_of(const struct profile_visitor *visitor, size_t recording)
{
	vec_for_each(listing, &container_of(visitor, const struct page_listings, visitor)->list)
		if (listing->recording == recording)
			return true;
	return false;
}

static struct error *make_listings_of(struct profile_visitor *visitor, size_t recording,
				      const struct profile *profile)
{
	struct page_listings *listings = container_of(visitor, struct page_listings, visitor);
	const struct flamegraph *graph = listings->graph;
	AUTO(maker_free) struct listing_maker maker = { graph->tree, profile };

	if (profile != graph->tree->merged->profile)
		TRY(stack_tree_adopt_functions(graph->tree, profile));
	vec_for_each(listing, &listings->list) {
		if (listing->recording != recording)
			continue;
		if (!listing->label->function)
			return error_new(ERROR_BAD_INPUT,
					 "%s: its programs changed while it was being read",
					 session_info(profile->session)->path);
		TRY(vec_push(&maker.wanted, listing));
		TRY(function_samples_want(&maker.samples, profile, listing->label->function));
	}
	TRY(function_samples_add_hits(&maker.samples, profile));
	return pool_for(graph->pool, maker.wanted.count, make_listing, &maker);
}

/* A function is listed from the last recording that sampled it, so a diff shows the new code. */
static struct error *choose_listings(struct page_listings *listings, const struct flamegraph *graph)
{
	AUTO(vec_free) struct prominent_labels ranked = { 0 };

	TRY(rank_by_prominence(graph->tree, &ranked));
	TRY(vec_resize(&listings->list, MIN(ranked.list.count, graph->max_listings)));
	listings->left_out = ranked.list.count - listings->list.count;
	for (size_t i = 0; i < listings->list.count; i++) {
		const struct stack_label *label = ranked.list.items[i].label;

		listings->list.items[i] =
			(struct page_listing){ label, merged_last_recording_of(graph->tree->merged,
									       label->function) };
	}
	return NULL;
}

struct error *listings_make(const struct flamegraph *graph, struct page_listings **result)
{
	AUTO(listings_destroyp)
	struct page_listings *listings = TRY_ALLOC(calloc(1, sizeof(*listings)));
	struct profile_source *source = graph->tree->merged->source;

	listings->visitor = (struct profile_visitor){ make_listings_of, has_listings_of };
	listings->graph = graph;
	TRY(choose_listings(listings, graph));
	TRY(source->revisit(source, &listings->visitor));
	*result = TAKE(listings);
	return NULL;
}

size_t listings_left_out(const struct page_listings *listings)
{
	return listings->left_out;
}

bool listings_have_source(const struct page_listings *listings)
{
	vec_for_each(listing, &listings->list)
		if (listing->has_source)
			return true;
	return false;
}

struct error *listings_write(struct page_listings *listings, struct json *json, struct sink *sink)
{
	json_begin_array(json, "listings");
	vec_for_each(listing, &listings->list)
		TRY(json_write_apart(json, &listing->text, sink));
	json_end_array(json);
	return NULL;
}
