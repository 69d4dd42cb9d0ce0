#include "output/flamegraph/codes.h"

#include <inttypes.h>

#include "base/intern.h"
#include "format/demangle.h"
#include "object/text_pokes.h"
#include "output/flamegraph/name_census.h"
#include "profile/code/function_code.h"
#include "profile/code/function_samples.h"
#include "resolve/build.h"

/* A number for where a function lies in its build, wherever that was loaded. */
static uint64_t hash_place(const struct function *function)
{
	struct object *object = function->object;
	uint64_t offset = function->symbol.offset.value, build;

	if (!object || function_is_jit(function))
		return offset;
	if (object->identity.kind == OBJECT_KERNEL) {
		build = kernel_build_key(&object->identity);
		offset -= offset ? object->identity.mapping.start.value : 0;
	} else {
		build = hash_string(object_build_name(object).text);
	}
	return hash_add(hash_add(hash_string(object->short_name), build), offset);
}

uint64_t page_code_hint(const struct function *function)
{
	return hash_add(hash_add(hash_string(function->name), function->symbol.size),
			hash_place(function));
}

struct identified_function {
	const struct function *function; /* of all the loads that share samples, the one to list */
	bool is_sampled;
	uint64_t key;
	struct error *problem;
	const struct page_code *code;
};

/* Sets the key of a function's code, and the problem if there is none to list. */
static struct error *identify(struct identified_function *each, size_t recording)
{
	const struct function *function = each->function;
	AUTO(function_code_free) struct function_code code = { 0 };
	AUTO(vec_free) struct code_changes changes = { 0 };

	each->key = page_code_hint(function);
	each->problem = function_code_read_best(function, each->is_sampled, AFTER_ALL_POKES, &code);
	if (each->problem)
		return error_shortage(each->problem) ? TAKE(each->problem) : NULL;
	each->key = hash_add(each->key, hash_bytes(code.bytes, code.read.size));
	TRY(text_pokes_changes(function->object, function->symbol.offset, code.read.size,
			       &changes));
	/* Code that was patched has versions, whose times are those of one load. */
	if (changes.list.count)
		each->key = hash_add(hash_add(each->key, recording), function->object->index);
	return NULL;
}

struct recording_indexer {
	struct page_codes *codes;
	size_t recording;
	const struct profile *profile;
	struct function_samples samples;
	struct name_census sampled_names;
	VEC(struct identified_function) functions; /* by id */
	struct text scratch;
};

static void indexer_free(struct recording_indexer *indexer)
{
	function_samples_free(&indexer->samples);
	name_census_free(&indexer->sampled_names);
	vec_for_each(each, &indexer->functions)
		error_free(each->problem);
	vec_free(&indexer->functions);
	text_free(&indexer->scratch);
}

static struct error *identify_by_id(void *context, size_t id)
{
	struct recording_indexer *indexer = context;
	struct identified_function *each = &indexer->functions.items[id];

	return each->function ? identify(each, indexer->recording) : NULL;
}

/* `annotate` takes a name for the sampled functions that have it. An offset is never ambiguous. */
static bool is_found_by_name(const struct recording_indexer *indexer,
			     const struct identified_function *each)
{
	const struct function *function = each->function;

	if (function_is_jit(function))
		return function->is_named;
	if (!function->is_named || !each->is_sampled)
		return false;
	/* Under -v a name has parameters, which `annotate` does not expect. */
	if (session_options(indexer->profile->session)->resolve.parameters &&
	    strchr(function->name, '('))
		return false;
	return !name_census_has_several(&indexer->sampled_names, function->name);
}

static struct error *keep(struct page_codes *codes, const char *string, const char **kept)
{
	return intern_string(&codes->strings, &codes->arena, string, kept);
}

/* Takes the text from `scratch`. */
static struct error *keep_scratch(struct recording_indexer *indexer, const char **kept)
{
	TRY(keep(indexer->codes, text_string(&indexer->scratch), kept));
	indexer->scratch.size = 0;
	return text_error(&indexer->scratch);
}

static struct error *name_symbol(struct recording_indexer *indexer,
				 const struct identified_function *each, const char **symbol)
{
	if (is_found_by_name(indexer, each))
		return keep(indexer->codes, each->function->name, symbol);
	text_printf(&indexer->scratch, "%s+0x%" PRIx64, function_object_short_name(each->function),
		    each->function->symbol.offset.value);
	return keep_scratch(indexer, symbol);
}

static struct error *describe(struct recording_indexer *indexer,
			      const struct identified_function *each, struct page_code *code)
{
	const struct symbol *symbol = &each->function->symbol;

	if (each->problem)
		TRY(keep(indexer->codes, each->problem->message, &code->problem));
	if (!symbol->name || symbol->is_plt) {
		code->title = symbol->size ? code->symbol : "code in no known function";
		return NULL;
	}
	text_put_demangled(&indexer->scratch, symbol->name, true);
	return keep_scratch(indexer, &code->title);
}

static struct error *add_function(struct recording_indexer *indexer,
				  const struct function *function)
{
	struct page_codes *codes = indexer->codes;
	struct identified_function *each = &indexer->functions.items[function->id];
	const struct function *merged = merged_function_for(codes->merged, function);
	struct page_code *code = table_get(&codes->by_key, each->key);

	if (!code) {
		code = TRY_ALLOC(arena_new(&codes->arena, struct page_code));
		*code = (struct page_code){ each->key, page_code_hint(each->function),
					    .recording = indexer->recording };
		TRY(table_add(&codes->by_key, each->key, code));
	}
	code->is_shared |= code->recording != indexer->recording;
	code->recording = indexer->recording;
	TRY(name_symbol(indexer, each, &code->symbol));
	if (!code->title)
		TRY(describe(indexer, each, code));
	each->code = code;
	TRY(vec_resize(&codes->by_function, MAX(codes->by_function.count, merged->id + 1UL)));
	codes->by_function.items[merged->id] = code;
	return NULL;
}

static struct error *choose_functions(struct recording_indexer *indexer)
{
	const struct profile *profile = indexer->profile;

	TRY(function_samples_collect(profile, &indexer->samples));
	vec_for_each(sampled, &indexer->samples.functions)
		TRY(name_census_add(&indexer->sampled_names, (*sampled)->function->name));
	TRY(vec_resize(&indexer->functions, profile->function_count));
	for (uint32_t id = 0; id < profile->function_count; id++) {
		const struct function *function = session_function(profile->session, id);
		const struct sampled_function *sampled =
			function_samples_of(&indexer->samples, function);

		if (!function->is_inlined && merged_function_for(indexer->codes->merged, function))
			indexer->functions.items[id] = (struct identified_function){
				sampled ? sampled->function : function, sampled
			};
	}
	return NULL;
}

struct error *page_codes_add(struct page_codes *codes, size_t recording,
			     const struct profile *profile)
{
	AUTO(indexer_free)
	struct recording_indexer indexer = { codes, recording, profile,
					     .samples.omits_places = true };

	TRY(choose_functions(&indexer));
	TRY(pool_for(profile->pool, indexer.functions.count, identify_by_id, &indexer));
	for (uint32_t id = 0; id < indexer.functions.count; id++)
		if (indexer.functions.items[id].function)
			TRY(add_function(&indexer, session_function(profile->session, id)));
	TRY(vec_reserve(&codes->by_row, profile->rows.count));
	vec_for_each(row, &profile->rows)
		codes->by_row.items[codes->by_row.count++] =
			(struct row_code){ indexer.functions.items[row->stack->function_id].code,
					   row->context->code_time };
	return NULL;
}

void page_codes_free(struct page_codes *codes)
{
	vec_free(&codes->by_row);
	vec_free(&codes->by_function);
	table_free(&codes->by_key);
	table_free(&codes->strings);
	arena_free(&codes->arena);
}

static struct error *index_hints(struct code_finder *finder)
{
	for (uint32_t id = 0; id < finder->profile->function_count; id++) {
		const struct function *function = session_function(finder->profile->session, id);

		if (function->symbol.size)
			TRY(table_add(&finder->by_hint, page_code_hint(function), function));
	}
	return NULL;
}

/* Ids depend on timing, so they must not choose among the loads that have the same code. */
static bool is_later_load(const struct function *a, const struct function *b)
{
	return !b || (COMPARE(a->object->index, b->object->index)
			      ?: COMPARE(a->symbol.version, b->symbol.version)) > 0;
}

struct error *code_finder_find(struct code_finder *finder, const struct page_code *code,
			       const struct function **function)
{
	const struct function *each;

	*function = NULL;
	if (!finder->by_hint.count)
		TRY(index_hints(finder));
	table_for_each_match(each, &finder->by_hint, code->hint) {
		struct identified_function found = { each, .is_sampled = true };

		TRY(identify(&found, code->recording));
		error_free(found.problem);
		if (found.key == code->key && is_later_load(each, *function))
			*function = each;
	}
	return *function ? NULL
			 : error_new(ERROR_NOT_FOUND,
				     "its code changed while the page was being made");
}

void code_finder_free(struct code_finder *finder)
{
	table_free(&finder->by_hint);
}
