#include "lookup/answer.h"

#include "base/sort.h"
#include "base/table.h"
#include "base/text.h"
#include "disasm/effect.h"
#include "format/demangle.h"
#include "object/names.h"

#define MOST_PADDING 64

struct name_match {
	struct file_offset offset;
	struct symbol symbol;
	const struct loaded_object *loaded;
};

/* A name that one or more queries ask for. */
struct wanted_name {
	struct slice name;
	VEC(struct name_match) matches; /* by object, then by offset */
	size_t settled;			/* how many of them earlier objects gave */
	bool is_closed;			/* an earlier pass found the name, so later ones skip it */
};

struct wanted_names {
	const struct lookup_scope *scope;
	struct loaded_objects objects[2]; /* the user's, then the kernel's */
	VEC(struct wanted_name) names;
	struct table by_hash;
	size_t open_count;

	const struct loaded_object *current;
	bool demangle, wants_parameters;
	struct text spelling;
};

static void name_search_free(struct wanted_names *search)
{
	vec_for_each(wanted, &search->names)
		vec_free(&wanted->matches);
	vec_free(&search->names);
	vec_free(&search->objects[0].list);
	vec_free(&search->objects[1].list);
	table_free(&search->by_hash);
	text_free(&search->spelling);
}

static struct wanted_name *find_wanted(const struct wanted_names *search, struct slice name)
{
	uint64_t hash = hash_bytes(name.data, name.size);
	struct wanted_name *wanted;

	table_for_each_match(wanted, &search->by_hash, hash)
		if (slices_equal(wanted->name, name))
			break;
	return wanted;
}

static struct error *list_names(struct wanted_names *search, const struct queries *queries)
{
	TRY(vec_reserve(&search->names, queries->list.count)); /* so that none moves */
	vec_for_each(query, &queries->list) {
		if (!query->name.size || find_wanted(search, query->name))
			continue;
		TRY(vec_push(&search->names, (struct wanted_name){ query->name }));
		TRY(table_add(&search->by_hash, hash_bytes(query->name.data, query->name.size),
			      vec_last(&search->names)));
		search->wants_parameters |= memchr(query->name.data, '(', query->name.size) != NULL;
	}
	search->open_count = search->names.count;
	return NULL;
}

static struct error *try_spelling(struct wanted_names *search, const struct symbol *symbol,
				  struct slice spelling)
{
	struct wanted_name *wanted = find_wanted(search, spelling);

	if (!wanted || wanted->is_closed)
		return NULL;
	return vec_push(&wanted->matches,
			(struct name_match){ symbol->offset, *symbol, search->current });
}

static struct error *try_shown_name(struct wanted_names *search, const struct symbol *symbol,
				    bool with_parameters)
{
	struct text *spelling = &search->spelling;

	spelling->size = 0;
	if (search->demangle)
		text_put_demangled(spelling, symbol->name, with_parameters);
	else
		text_puts(spelling, symbol->name);
	text_puts(spelling, symbol->is_plt ? "@plt" : "");
	TRY(text_error(spelling));
	return try_spelling(search, symbol, (struct slice){ spelling->data, spelling->size });
}

static struct error *visit_symbol(void *context, const struct symbol *symbol)
{
	struct wanted_names *search = context;
	const char *version = strchr(symbol->name, '@');

	TRY(try_shown_name(search, symbol, false));
	if (search->demangle && search->wants_parameters)
		TRY(try_shown_name(search, symbol, true));
	if (symbol->is_plt || !version || !starts_with(version, "@@"))
		return NULL;
	return try_spelling(search, symbol,
			    (struct slice){ symbol->name, (size_t)(version - symbol->name) });
}

/* An object may list a symbol more than once, as in .symtab and .dynsym. */
static struct error *settle_matches(struct wanted_name *wanted)
{
	size_t first = wanted->settled, count = wanted->matches.count;
	struct name_match *matches = wanted->matches.items;

	if (count == first)
		return NULL;
	TRY(sort_by_key(&matches[first], count - first, sizeof(*matches)));
	for (size_t i = first; i < count; i++)
		if (i == first ||
		    matches[i].offset.value != matches[wanted->settled - 1].offset.value)
			matches[wanted->settled++] = matches[i];
	wanted->matches.count = wanted->settled;
	return NULL;
}

static struct error *search_objects(struct wanted_names *search,
				    const struct loaded_objects *objects, bool demangle)
{
	if (!search->open_count)
		return NULL;
	search->demangle = demangle;
	vec_for_each(loaded, &objects->list) {
		search->current = loaded;
		TRY(object_each_symbol(loaded->object, visit_symbol, search));
		vec_for_each(wanted, &search->names)
			TRY(settle_matches(wanted));
	}
	vec_for_each(wanted, &search->names) {
		search->open_count -= !wanted->is_closed && wanted->matches.count;
		wanted->is_closed = wanted->matches.count;
	}
	return NULL;
}

/* Demangling is slow, so symbols are demangled only if a name was not found as it is. */
static struct error *search_names(struct wanted_names *search)
{
	static const enum cpu_mode modes[] = { MODE_USER, MODE_KERNEL };

	for (size_t i = 0; i < ARRAY_SIZE(modes) && search->open_count; i++) {
		TRY(lookup_objects(search->scope, modes[i], &search->objects[i]));
		TRY(search_objects(search, &search->objects[i], false));
		TRY(search_objects(search, &search->objects[i], true));
	}
	return NULL;
}

/* An oops names the module of every function that is in one. */
static bool is_in_named_object(const struct lookup_scope *scope, const struct query *query,
			       const struct object *object)
{
	struct module_name wanted = { 0 };

	if (!query->module.size && scope->file && object != scope->file)
		return false;
	if (!query->module.size)
		return !query->size || object->identity.kind != OBJECT_MODULE;
	memcpy(wanted.text, query->module.data, MIN(query->module.size, sizeof(wanted.text) - 1));
	if (object->identity.kind == OBJECT_MODULE)
		return streq(module_name_of(wanted.text).text,
			     module_name_of(object->identity.path).text);
	return streq(wanted.text, object->short_name);
}

static struct error *is_padding(struct object *object, uint64_t start, uint64_t size, bool *answer)
{
	uint8_t code[MOST_PADDING];
	struct code_read read = { 0 };
	struct effect effect;

	if (size <= sizeof(code))
		TRY(object_read_code(
			object,
			&(struct code_request){ { { start } }, .source = CODE_FILE, code, size },
			&read));
	*answer = read.size == size && convention_of(read.arch);
	for (size_t at = 0; *answer && at < size; at += effect.size) {
		effect_decode(convention_of(read.arch), (struct bytes){ code + at, size - at }, 0,
			      &effect);
		*answer = effect.is_nop || !code[at];
	}
	return NULL;
}

/*
 * The size in an oops runs to the next symbol. So it includes padding, stops at a label inside the
 * function, and for a module's last function runs to the end of the page.
 */
static struct error *size_agrees(const struct name_match *match, uint64_t size, bool *agrees)
{
	const uint64_t page_size = 4 * KIB;
	const struct symbol *symbol = &match->symbol;
	struct object *object = match->loaded->object;
	uint64_t own_end = symbol->offset.value + symbol->size, end = symbol->offset.value + size;
	uint64_t padding = size > symbol->size ? size - symbol->size : 0;
	struct symbol other;

	*agrees = size == symbol->size;
	if (size < symbol->size) /* in a kernel, our own sizes include the padding */
		TRY(is_padding(object, end, symbol->size - size, agrees));
	if (*agrees)
		return NULL;
	/* The linker leaves up to megabytes after a section, as after srso_alias_return_thunk. */
	for (uint64_t i = 0; i < padding; i += MAX(4, i / 64)) {
		TRY(object_symbol_at(object, (struct place){ { own_end + i } }, &other));
		if (other.name && other.offset.value >= own_end)
			return NULL;
	}
	TRY(object_symbol_at(object, (struct place){ { end } }, &other));
	if (other.name)
		*agrees = other.offset.value == end;
	else
		*agrees = padding <= MOST_PADDING || end % page_size == 0;
	return NULL;
}

static struct error *judge_match(const struct query *query, const struct name_match *match,
				 enum answer_status *status)
{
	/* After a call that never returns, the return address is the function's end. */
	uint64_t last_offset = MAX(query->size, match->symbol.size);
	bool agrees = true;

	if (query->size)
		TRY(size_agrees(match, query->size, &agrees));
	if (!agrees)
		*status = ANSWER_OTHER_SIZE;
	else
		*status = query->offset > last_offset ? ANSWER_PAST_END : ANSWER_FOUND;
	return NULL;
}

static struct error *answer_query(const struct wanted_names *search, const struct query *query,
				  struct lookup_answers *answers)
{
	struct lookup_answer failure = { query,
					 query->is_address ? ANSWER_PENDING : ANSWER_NO_NAME };
	size_t count_before = answers->list.count;

	if (!query->name.size)
		return vec_push(&answers->list, failure);
	vec_for_each(match, &find_wanted(search, query->name)->matches) {
		struct lookup_answer answer = { query };

		if (!is_in_named_object(search->scope, query, match->loaded->object))
			continue;
		TRY(judge_match(query, match, &answer.status));
		TRY(lookup_in_symbol(search->scope, match->loaded, &match->symbol,
				     answer.status == ANSWER_FOUND ? query->offset : 0,
				     &answer.found));
		if (answer.status == ANSWER_FOUND)
			TRY(vec_push(&answers->list, answer));
		else
			failure = answer;
	}
	return answers->list.count == count_before ? vec_push(&answers->list, failure) : NULL;
}

struct error *answers_find(const struct lookup_scope *scope, const struct queries *queries,
			   struct lookup_answers *answers)
{
	AUTO(name_search_free) struct wanted_names search = { scope };

	TRY(list_names(&search, queries));
	TRY(search_names(&search));
	TRY(vec_reserve(&answers->list, queries->list.count));
	vec_for_each(query, &queries->list)
		TRY(answer_query(&search, query, answers));
	return NULL;
}

struct error *answer_complete(const struct lookup_scope *scope, struct lookup_answer *answer)
{
	struct found_place *found = &answer->found;

	if (answer->status != ANSWER_PENDING)
		return NULL;
	TRY(lookup_address(scope, answer->query->address, found));
	if (found->object)
		answer->status = found->symbol.name ? ANSWER_FOUND : ANSWER_NO_SYMBOL;
	else
		answer->status = answer->query->name.size ? ANSWER_NO_NAME : ANSWER_NO_OBJECT;
	return NULL;
}

static const char *outermost_function(const struct source_lines *lines)
{
	return lines->levels.count ? vec_last(&lines->levels)->function : NULL;
}

/* A name may be that of a function that was folded into another, whose lines are not its own. */
static struct error *keep_own_lines(const struct found_place *found, struct place place,
				    struct source_lines *lines)
{
	AUTO(vec_free) struct source_lines others = { 0 };
	struct symbol usual;
	bool is_folded = false;

	TRY(object_symbol_at(found->object, place, &usual));
	if (!usual.name || usual.offset.value != found->symbol.offset.value ||
	    streq(usual.name, found->symbol.name))
		return NULL;
	TRY(object_folded_at(found->object, (struct place){ usual.offset, usual.version },
			     &others));
	vec_for_each(other, &others.levels)
		is_folded |= other->function && streq(other->function, found->symbol.name);
	if (!is_folded)
		return NULL;
	TRY(object_lines_at(found->object, place, &others));
	if (outermost_function(lines) == outermost_function(&others))
		lines->levels.count = 0;
	return NULL;
}

struct error *answer_lines(const struct lookup_answer *answer, bool is_return_address,
			   struct source_lines *lines)
{
	const struct query *query = answer->query;
	const struct found_place *found = &answer->found;
	struct place place = found->place;

	lines->levels.count = 0;
	if (answer->status != ANSWER_FOUND && answer->status != ANSWER_NO_SYMBOL)
		return NULL;
	if (query->offset && query->offset == MAX(query->size, found->symbol.size))
		is_return_address = true;
	if (is_return_address && !query->is_program_counter &&
	    place.offset.value != found->symbol.offset.value)
		place.offset.value--;
	TRY(object_lines_of(found->object, place, found->symbol.name, lines));
	return query->name.size && found->symbol.name ? keep_own_lines(found, place, lines) : NULL;
}
