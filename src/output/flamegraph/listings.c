#include "output/flamegraph/listings.h"

#include "output/flamegraph/listing.h"

struct listings_visitor {
	struct profile_visitor visitor;
	struct flamegraph *graph;
	struct page_parts *parts;
};

struct listing_job {
	struct page_part *part;
	const struct function *function;
};

/* The state shared by the threads that make one recording's listings. */
struct listing_maker {
	const struct profile *profile;
	VEC(struct listing_job) jobs;
	struct callee_finder callees;

	pthread_mutex_t lock;
	VEC(struct annotator *) idle; /* under `lock`: the annotators that no thread is using */
};

static void maker_free(struct listing_maker *maker)
{
	vec_for_each(annotator, &maker->idle)
		annotator_destroy(*annotator);
	vec_free(&maker->idle);
	vec_free(&maker->jobs);
}

/* Reuses an idle annotator if there is one, since it caches disassemblers and source files. */
static struct error *borrow_annotator(struct listing_maker *maker, struct annotator **annotator)
{
	static const struct annotation_options options = {
		.lines = true, .source = true, .inlines = true, .types = TYPES_KNOWN
	};

	LOCK(&maker->lock);
	if (!maker->idle.count)
		return annotator_create_bare(maker->profile, &options, annotator);
	*annotator = maker->idle.items[--maker->idle.count];
	return NULL;
}

/* A part keeps the reason why it cannot be listed, unless that is a shortage. */
static struct error *note_problem(struct page_part *part, struct error *problem)
{
	if (error_shortage(problem))
		return problem;
	part->problem = problem;
	return NULL;
}

/* The page has the weights, so an annotation needs only the places. */
static struct error *list_part(struct listing_maker *maker, const struct listing_job *job,
			       struct annotator *annotator)
{
	struct page_part *part = job->part;
	struct sampled_function sampled = { job->function };
	AUTO(annotation_freep) struct annotation *annotation = NULL;

	TRY(vec_resize(&sampled.places, part->sites.count));
	for (size_t i = 0; i < part->sites.count; i++)
		sampled.places.items[i] =
			(struct sampled_place){ part->sites.items[i]->code_time,
						part->sites.items[i]->position, .number = i };

	struct error *problem = annotate_places(annotator, &sampled, &annotation);

	vec_free(&sampled.places);
	return problem ? note_problem(part, problem)
		       : put_listing(part, annotator, annotation, &maker->callees);
}

static struct error *make_listing(void *context, size_t index)
{
	struct listing_maker *maker = context;
	AUTO(annotator_destroyp) struct annotator *annotator = NULL;

	TRY(borrow_annotator(maker, &annotator));
	TRY(list_part(maker, &maker->jobs.items[index], annotator));

	LOCK(&maker->lock);
	return vec_push(&maker->idle, TAKE(annotator));
}

static bool has_listings_of(const struct profile_visitor *visitor, size_t recording)
{
	vec_for_each(part,
		     &container_of(visitor, const struct listings_visitor, visitor)->parts->listed)
		if ((*part)->code->recording == recording)
			return true;
	return false;
}

static struct error *make_listings_of(struct profile_visitor *visitor, size_t recording,
				      const struct profile *profile)
{
	struct listings_visitor *listings = container_of(visitor, struct listings_visitor, visitor);
	struct flamegraph *graph = listings->graph;
	AUTO(maker_free)
	struct listing_maker maker = {
		profile, .callees = { .labels = &graph->paths.labels, listings->parts, recording }
	};
	AUTO(code_finder_free) struct code_finder finder = { profile };

	vec_for_each(part, &listings->parts->listed) {
		struct listing_job job = { *part };

		if (job.part->code->recording != recording)
			continue;
		TRY(note_problem(job.part,
				 code_finder_find(&finder, job.part->code, &job.function)));
		if (!job.part->problem)
			TRY(vec_push(&maker.jobs, job));
	}
	return pool_for(graph->paths.pool, maker.jobs.count, make_listing, &maker);
}

struct error *listings_make(struct page_parts *parts, struct flamegraph *graph)
{
	struct listings_visitor listings = { { make_listings_of, has_listings_of }, graph, parts };
	struct profile_source *source = graph->paths.merged->source;

	return source->revisit(source, &listings.visitor);
}
