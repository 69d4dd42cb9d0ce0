#include "output/flamegraph/parts.h"

enum {
	/* For each label that may be listed, so many further parts of labels may be. */
	FURTHER_PARTS = 3,
	SITE_PATHS_AHEAD = 8,
};

void parts_free(struct page_parts *parts)
{
	vec_for_each(part, &parts->all) {
		vec_free(&(*part)->sites);
		text_free(&(*part)->listing);
		error_free((*part)->problem);
	}
	vec_for_each(label, &parts->by_label)
		vec_free(&label->list);
	vec_free(&parts->by_label);
	vec_free(&parts->listed);
	vec_free(&parts->all);
	vec_free(&parts->by_row);
	vec_free(&parts->sites);
	table_free(&parts->part_table);
	table_free(&parts->site_table);
	arena_free(&parts->arena);
}

static struct error *find_part(struct page_parts *parts, const struct stack_label *label,
			       const struct page_code *code, struct page_part **part)
{
	uint64_t key = hash_pointer(label->index, code);

	table_for_each_match(*part, &parts->part_table, key)
		if ((*part)->label == label && (*part)->code == code)
			return NULL;
	*part = TRY_ALLOC(arena_new(&parts->arena, struct page_part));
	**part = (struct page_part){ label, code, .order = parts->all.count };
	TRY(vec_push(&parts->all, *part));
	TRY(vec_push(&parts->by_label.items[label->index].list, *part));
	return table_add(&parts->part_table, key, *part);
}

/* The sides of a difference count alike, however long each was recorded. */
static size_t total_index(const struct flamegraph *graph, const struct sample_track *track)
{
	return 2 * track->event->index + (graph->is_diff && track->recording);
}

static struct error *add_sampled_parts(struct page_parts *parts, const struct flamegraph *graph,
				       const uint64_t *totals, double *by_count)
{
	const struct stack_paths *paths = &graph->paths;

	TRY(vec_resize(&parts->by_row, paths->by_row.count));
	vec_for_each(path, &paths->by_row) {
		size_t row = path_row_number(paths, path);
		const struct stack_label *label = path_self(paths, path);
		struct page_part **part = &parts->by_row.items[row];
		double percent = percent_of(path_row(paths, path)->weight.period,
					    totals[total_index(graph, path_track(paths, path))]);

		if (vec_last(&paths->by_row) - path >= SITE_PATHS_AHEAD)
			prefetch(path[SITE_PATHS_AHEAD].frame_ids);
		TRY(find_part(parts, label, graph->codes->by_row.items[row].code, part));
		by_count[graph->tree.count_by_row.items[row]] += percent;
		(*part)->percent += percent;
		parts->by_label.items[label->index].percent += percent;
	}
	return NULL;
}

/* A function that only calls others has one part. It counts once for each of its boxes. */
static struct error *add_callers(struct page_parts *parts, const struct flamegraph *graph,
				 const double *by_count)
{
	const struct stack_tree *tree = &graph->tree;
	AUTO(vec_free) VEC(double) by_node = { 0 };
	struct page_part *part;

	TRY(vec_resize(&by_node, tree->nodes.count));
	vec_for_each(count, &tree->counts)
		by_node.items[count->node->index] += *by_count++;
	for (size_t i = tree->nodes.count; --i;) {
		const struct stack_node *node = tree->nodes.items[i];

		by_node.items[node->parent->index] += by_node.items[i];
		parts->by_label.items[node->label->index].callees_percent += by_node.items[i];
	}
	vec_for_each(label, &graph->paths.labels.list) {
		const struct function *function = (*label)->function;

		if (function && !function->is_inlined &&
		    !parts->by_label.items[(*label)->index].list.count)
			TRY(find_part(parts, *label, graph->codes->by_function.items[function->id],
				      &part));
	}
	return NULL;
}

static int hottest_part_first(const void *left, const void *right)
{
	const struct page_part *a = *(struct page_part *const *)left;
	const struct page_part *b = *(struct page_part *const *)right;

	return COMPARE(b->percent, a->percent) ?: COMPARE(a->order, b->order);
}

/* Labels lie in one array, so their addresses give the order of first use. */
static int hottest_label_first(const void *left, const void *right)
{
	const struct label_parts *a = *(struct label_parts *const *)left;
	const struct label_parts *b = *(struct label_parts *const *)right;

	return COMPARE(b->percent, a->percent) ?: COMPARE(b->callees_percent, a->callees_percent) ?: COMPARE(a, b);
}

static struct page_part *hottest_with_code(const struct label_parts *label)
{
	vec_for_each(part, &label->list)
		if (!(*part)->code->problem)
			return *part;
	return NULL;
}

/* Each of the hottest labels gets its hottest part listed. Their other parts then compete. */
static struct error *choose_listed(struct page_parts *parts, size_t most)
{
	AUTO(vec_free) VEC(struct label_parts *) labels = { 0 };
	AUTO(vec_free) VEC(struct page_part *) further = { 0 };

	vec_for_each(label, &parts->by_label) {
		vec_sort(&label->list, hottest_part_first);
		if (hottest_with_code(label))
			TRY(vec_push(&labels, label));
	}
	vec_sort(&labels, hottest_label_first);
	parts->left_out = labels.count - MIN(labels.count, most);
	labels.count -= parts->left_out;
	vec_for_each(label, &labels) {
		struct page_part *first = hottest_with_code(*label);

		TRY(vec_push(&parts->listed, first));
		vec_for_each(part, &(*label)->list)
			if (*part != first && !(*part)->code->problem)
				TRY(vec_push(&further, *part));
	}
	vec_sort(&further, hottest_part_first);
	for (size_t i = 0; i < MIN(further.count, FURTHER_PARTS * most); i++)
		TRY(vec_push(&parts->listed, further.items[i]));
	vec_for_each(part, &parts->listed)
		(*part)->is_listed = true;
	return NULL;
}

struct error *parts_choose(struct page_parts *parts, const struct flamegraph *graph)
{
	const struct stack_paths *paths = &graph->paths;
	AUTO(vec_free) VEC(uint64_t) totals = { 0 };
	AUTO(vec_free) VEC(double) percents = { 0 }; /* by count */

	TRY(vec_resize(&totals, 2 * paths->merged->events.list.count));
	vec_for_each(track, &paths->tracks)
		totals.items[total_index(graph, *track)] += (*track)->total.period;
	TRY(vec_resize(&parts->by_label, paths->labels.list.count));
	TRY(vec_resize(&percents, graph->tree.counts.count));
	TRY(add_sampled_parts(parts, graph, totals.items, percents.items));
	TRY(add_callers(parts, graph, percents.items));
	return choose_listed(parts, graph->max_listings);
}

/* Until the sites are sorted, a site's number is its index among those of all labels. */
static struct error *find_site(struct page_parts *parts, struct page_site wanted,
			       struct page_site **site)
{
	uint64_t key = hash_pair((uint32_t)wanted.part->order, wanted.position) + wanted.code_time;

	table_for_each_match(*site, &parts->site_table, key)
		if ((*site)->part == wanted.part && (*site)->position == wanted.position &&
		    (*site)->code_time == wanted.code_time)
			return NULL;
	wanted.number = (uint32_t)parts->sites.count;
	*site = TRY_ALLOC(arena_copy(&parts->arena, &wanted, sizeof(wanted)));
	TRY(vec_push(&parts->sites, *site));
	TRY(vec_push(&wanted.part->sites, *site));
	return table_add(&parts->site_table, key, *site);
}

/* Small numbers for the commonest sites make the page smaller. */
static int hottest_site_first(const void *left, const void *right)
{
	const struct page_site *a = *(struct page_site *const *)left;
	const struct page_site *b = *(struct page_site *const *)right;

	return COMPARE(b->samples, a->samples) ?: COMPARE(a->position, b->position) ?: COMPARE(a->code_time, b->code_time);
}

static void number_sites(struct label_parts *label)
{
	uint32_t number = 0;

	vec_for_each(part, &label->list) {
		(*part)->number = (size_t)(part - label->list.items);
		vec_sort(&(*part)->sites, hottest_site_first);
		vec_for_each(site, &(*part)->sites)
			(*site)->number = number++;
	}
}

struct error *parts_find_sites(struct page_parts *parts, const struct flamegraph *graph)
{
	vec_for_each(cell, &graph->activity->cells) {
		struct page_site wanted = { .part = parts->by_row.items[cell->subject] }, *site;

		if (wanted.part->is_listed) {
			wanted.position = cell->place;
			wanted.code_time = graph->codes->by_row.items[cell->subject].code_time;
		}
		TRY(find_site(parts, wanted, &site));
		site->samples += cell->samples;
		cell->subject = graph->tree.count_by_row.items[cell->subject];
		cell->place = site->number;
	}
	vec_for_each(label, &parts->by_label)
		number_sites(label);
	vec_for_each(cell, &graph->activity->cells)
		cell->place = parts->sites.items[cell->place]->number;
	return NULL;
}
