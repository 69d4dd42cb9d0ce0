#include "lookup/log/sites.h"

#include <inttypes.h>

#include "base/hash.h"
#include "base/sort.h"
#include "lookup/log/program_files.h"
#include "lookup/log/source_tree.h"

struct site_question {
	uint64_t build_number; /* the key to sort by */
	struct logged_build *build;
	struct frame_site *site;
};

struct site_search {
	struct site_cache *cache;
	struct build_list builds;
	VEC(struct site_question) questions;
	VEC(struct frame_site *) new_sites;
};

static void site_search_free(struct site_search *search)
{
	vec_free(&search->builds.list);
	vec_free(&search->questions);
	vec_free(&search->new_sites);
}

static bool frames_are_alike(const struct log_frame *a, const struct log_frame *b)
{
	return a->kernel == b->kernel && a->form == b->form &&
	       a->query.address == b->query.address &&
	       a->query.is_program_counter == b->query.is_program_counter &&
	       a->is_innermost == b->is_innermost && a->is_guess == b->is_guess &&
	       slices_equal(a->query.text, b->query.text) &&
	       slices_equal(a->query.build_id, b->query.build_id);
}

static struct error *copy_slices(struct query *query, struct arena *arena)
{
	struct slice *slices[] = { &query->text, &query->name, &query->module, &query->build_id };

	for (size_t i = 0; i < ARRAY_SIZE(slices); i++)
		slices[i]->data =
			TRY_ALLOC(arena_string(arena, slices[i]->data ?: "", slices[i]->size));
	return NULL;
}

static struct error *find_site(struct site_search *search, const struct log_frame *frame,
			       const struct frame_site **result)
{
	struct site_cache *cache = search->cache;
	uint64_t key = hash_add(hash_bytes(frame->query.text.data, frame->query.text.size),
				frame->query.address);
	struct frame_site *site;

	table_for_each_match(*result, &cache->by_frame, key)
		if (frames_are_alike(&(*result)->frame, frame))
			return NULL;
	*result = site = TRY_ALLOC(arena_new(&cache->arena, struct frame_site));
	site->frame = *frame;
	TRY(copy_slices(&site->frame.query, &cache->arena));
	TRY(table_add(&cache->by_frame, key, site));
	TRY(vec_push(&search->new_sites, site));
	TRY(builds_of_frame(&cache->builds, frame, &search->builds));
	site->problem = search->builds.problem;
	vec_for_each(build, &search->builds.list)
		TRY(vec_push(&search->questions,
			     (struct site_question){ (*build)->number, *build, site }));
	return NULL;
}

static struct query query_for(const struct site_question *question, const char *module)
{
	const struct log_frame *frame = &question->site->frame;
	struct query query = frame->query;

	query.module = slice_of(module);
	if (frame->form == FORM_SEGFAULT &&
	    !segfault_link_address(question->build, frame, &query.address))
		query.address = UINT64_MAX;
	return query;
}

/* Asks one build all that is new, so that its symbols are passed over once. */
static struct error *ask_build(struct site_question *questions, size_t count)
{
	struct logged_build *build = questions->build;
	struct lookup_scope scope = { .file = build->object,
				      &build->init_code,
				      !!build->init_code };
	struct module_name module = module_name_of(build->object->identity.path);
	AUTO(vec_free) struct queries queries = { 0 };
	AUTO(vec_free) struct lookup_answers answers = { 0 };

	for (size_t i = 0; i < count; i++)
		TRY(vec_push(&queries.list,
			     query_for(&questions[i], build->init_code ? module.text : "")));
	TRY(answers_find(&scope, &queries, &answers));
	vec_for_each(answer, &answers.list) {
		struct frame_site *site = questions[answer->query - queries.list.items].site;

		TRY(answer_complete(&scope, answer));
		answer->query = &site->frame.query;
		/* Of all the modules, those that lack the name have nothing to say. */
		if (answer->status != ANSWER_NO_NAME || !build->init_code ||
		    answer->query->module.size)
			TRY(vec_push(&site->matches, (struct site_match){ build, *answer }));
	}
	return NULL;
}

static bool has_place(const struct site_match *match)
{
	return match->answer.status == ANSWER_FOUND || match->answer.status == ANSWER_NO_SYMBOL;
}

/* A trace mixes return addresses with others, and the code tells them apart. */
static struct error *find_lines(void *context, size_t index)
{
	struct frame_site *site = ((struct site_search *)context)->new_sites.items[index];
	struct query query = site->frame.query;

	vec_for_each(match, &site->matches) {
		struct lookup_answer answer = match->answer;

		if (!has_place(match))
			continue;
		if (!site->frame.query.is_program_counter)
			TRY(role_of_place(&answer.found, &match->role));
		/* The end of the padding before a function is that function's address. */
		query.is_program_counter = site->frame.query.is_program_counter ||
					   match->role == ROLE_INSTRUCTION ||
					   slice_starts_with(query.name, "__pfx_") ||
					   slice_starts_with(query.name, "__cfi_");
		answer.query = &query;
		TRY(answer_lines(&answer, true, &match->lines));
	}
	return NULL;
}

static struct error *set_problem(struct site_cache *cache, struct site_match *match, bool refutes,
				 const char *format, ...) PRINTF_LIKE(4, 5);

static struct error *set_problem(struct site_cache *cache, struct site_match *match, bool refutes,
				 const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	match->problem = arena_vprintf(&cache->arena, format, arguments);
	va_end(arguments);
	match->refutes_build = refutes;
	return match->problem ? NULL : error_no_memory();
}

/* The kernel makes up names for generated code, and a wrapped line may have lost its module. */
static struct error *judge_match(struct site_cache *cache, const struct frame_site *site,
				 struct site_match *match)
{
	const struct query *query = &site->frame.query;
	const char *file = build_name(match->build);
	enum frame_form form = site->frame.form;

	if (match->answer.status == ANSWER_NO_NAME ||
	    (match->answer.status == ANSWER_NO_OBJECT && !match->build->code_segments.count))
		TRY(build_lack(match->build, NEED_SYMBOLS, &cache->arena, &match->problem));
	if (match->problem)
		return NULL;
	switch (match->answer.status) {
	case ANSWER_NO_NAME:
		return set_problem(cache, match, query->module.size, "%s has no function %.*s",
				   file, SLICE_ARGS(query->name));
	case ANSWER_NO_OBJECT:
		return set_problem(cache, match, !site->frame.is_guess, "%s has no such %s", file,
				   form == FORM_SEGFAULT ? "segment, so it is another build"
							 : "address");
	case ANSWER_OTHER_SIZE:
	case ANSWER_PAST_END:
		return set_problem(cache, match, query->size && !site->frame.is_guess,
				   "%s is another build: its %.*s has %#" PRIx64 " bytes", file,
				   SLICE_ARGS(query->name), match->answer.found.symbol.size);
	case ANSWER_FOUND:
	case ANSWER_NO_SYMBOL:
	case ANSWER_PENDING:
		break;
	}
	/* Without a size, only this shows another build. */
	if (match->role == ROLE_WITHIN_INSTRUCTION && !site->frame.is_innermost &&
	    (form == FORM_UNSIZED || form == FORM_BACKTRACE))
		return set_problem(cache, match, true,
				   "%s is another build: no instruction begins at %.*s", file,
				   SLICE_ARGS(query->text));
	if (match->lines.levels.count || (match->answer.found.symbol.name && !match->build->kernel))
		return source_tree_shorten(match->build, &cache->arena, &match->lines);
	TRY(build_lack(match->build, NEED_LINES, &cache->arena, &match->lack));
	match->lack = match->lack ?: "the DWARF has no line for it";
	return NULL;
}

static struct error *judge_site(struct site_cache *cache, struct frame_site *site)
{
	vec_for_each(match, &site->matches) {
		const struct found_place *found = &match->answer.found;
		struct symbol function = { .name = "" };

		if (found->symbol.name && match->build->kernel)
			TRY(object_symbol_at(found->object, (struct place){ found->symbol.offset },
					     &function));
		site->is_variable |= !function.name && site->matches.count == 1;
		if (function.name)
			TRY(judge_match(cache, site, match));
		else
			match->problem = "it is no function";
	}
	/* A build with several functions of one name is refuted only if none fits. */
	vec_for_each(match, &site->matches)
		vec_for_each(other, &site->matches)
			match->refutes_build &= other->build != match->build || other->problem;
	return NULL;
}

struct error *sites_find(struct site_cache *cache, const struct log_batch *batch,
			 struct frame_sites *sites)
{
	AUTO(site_search_free) struct site_search search = { cache };

	TRY(vec_resize(&sites->list, batch->frames.count));
	for (size_t i = 0; i < batch->frames.count; i++)
		TRY(find_site(&search, &batch->frames.items[i], &sites->list.items[i]));

	struct site_question *questions = search.questions.items;

	TRY(sort_by_key(questions, search.questions.count, sizeof(*questions)));
	for (size_t first = 0, end = 0; first < search.questions.count; first = end) {
		while (end < search.questions.count &&
		       questions[end].build == questions[first].build)
			end++;
		TRY(ask_build(&questions[first], end - first));
	}
	TRY(pool_for(cache->builds.pool, search.new_sites.count, find_lines, &search));
	vec_for_each(site, &search.new_sites)
		TRY(judge_site(cache, *site));
	return NULL;
}

void site_cache_free(struct site_cache *cache)
{
	struct frame_site *site;

	table_for_each(site, &cache->by_frame) {
		vec_for_each(match, &site->matches)
			vec_free(&match->lines.levels);
		vec_free(&site->matches);
	}
	table_free(&cache->by_frame);
	arena_free(&cache->arena);
	build_finder_free(&cache->builds);
}
