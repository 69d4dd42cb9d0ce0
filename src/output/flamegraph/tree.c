/* Makes a flame graph's tree on one thread, while another loads source lines for its listings. */
#include "output/flamegraph/flamegraph.h"

enum {
	/*
	 * With room for N listings, a function that has more than 1 / (N * SHARE_MARGIN) of the
	 * samples nearly always gets one.
	 */
	SHARE_MARGIN = 4
};

struct tree_job {
	struct flamegraph *graph;
	const struct merged_profile *merged;
	struct stack_path_options options;
};

static struct error *load_lines(const struct function *function)
{
	AUTO(vec_free) struct source_lines lines = { 0 };
	struct place start = { function->symbol.offset, function->symbol.version };

	if (!function->object || !function->symbol.size || object_is_in_kernel(function->object))
		return NULL;
	return object_lines_at(function->object, start, &lines);
}

static struct error *load_lines_of_hottest(const struct profile *profile, size_t max_listings)
{
	AUTO(vec_free) VEC(uint64_t) samples = { 0 }; /* by function id */
	uint64_t total = 0;

	TRY(vec_resize(&samples, session_function_count(profile->session)));
	vec_for_each(row, &profile->rows) {
		samples.items[row->stack->function_id] += row->weight.samples;
		total += row->weight.samples;
	}
	for (uint32_t id = 0; id < samples.count; id++)
		if (samples.items[id] > total / max_listings / SHARE_MARGIN)
			TRY(load_lines(session_function(profile->session, id)));
	return NULL;
}

static struct error *take_step(void *context, size_t index)
{
	const struct tree_job *job = context;
	struct flamegraph *graph = job->graph;

	if (index)
		return load_lines_of_hottest(job->merged->profile, graph->max_listings);
	TRY(stack_paths_make(job->merged, job->options, &graph->paths));
	return graph->activity ? stack_tree_make(&graph->paths, graph->max_boxes, &graph->tree)
			       : NULL;
}

struct error *flamegraph_prepare(struct flamegraph *graph, const struct merged_profile *merged,
				 bool by_name)
{
	struct stack_path_options options = {
		.by_name = by_name,
		.thread_names = !by_name,
		.cut_marks = true,
		.fold_unknown = true,
	};
	bool loads_lines = graph->max_listings && merged->profile->session;

	return pool_for(merged->profile->pool, loads_lines ? 2 : 1, take_step,
			&(struct tree_job){ graph, merged, options });
}

void flamegraph_free(struct flamegraph *graph)
{
	stack_tree_free(&graph->tree);
	stack_paths_free(&graph->paths);
}
