#include "probe/location.h"

#include <inttypes.h>

#include "base/limits.h"
#include "base/suggest.h"
#include "capture/number_set.h"
#include "format/demangle.h"
#include "format/dwarf/code_search.h"
#include "object/shared_dwarf.h"

/* Takes a number off the end of `text`, with the separator before it. */
static bool cut_number(struct slice *text, char separator, uint64_t *number)
{
	const char *at = memrchr(text->data, separator, text->size);

	if (!at || at == text->data ||
	    !slice_to_number(slice_between(at + 1, slice_end(*text)), number))
		return false;
	*text = slice_between(text->data, at);
	return true;
}

struct error *probe_location_parse(struct slice text, struct arena *arena,
				   struct probe_location *location)
{
	uint64_t line;

	*location = (struct probe_location){ 0 };
	if (slice_to_number(text, &location->offset))
		return NULL;

	bool has_line = cut_number(&text, ':', &line);
	struct slice rest = text, scope = slice_take_until(&rest, ":[(</");

	if (!slice_starts_with(rest, "::") && slice_skip(&rest, ":")) {
		location->scope = scope;
		text = rest;
	}
	if (!text.size)
		return error_new(ERROR_USAGE, "it ends in a colon");
	if (!has_line) {
		location->has_offset = cut_number(&text, '+', &location->offset);
		return name_pattern_make(text, arena, &location->name);
	}
	location->file = text;
	location->line = (uint32_t)line;
	return line && line == location->line
		       ? NULL
		       : error_new(ERROR_USAGE, "there is no line %" PRIu64, line);
}

static struct error *too_many_places(void)
{
	return error_new(
		ERROR_LIMIT,
		"it is in more places than the limit of %d; choose one by FUNCTION+OFFSET, "
		"or by a FILE:LINE that calls it",
		LIMIT_PROBE_SITES);
}

static struct error *add_place(struct code_places *places, struct code_place place)
{
	vec_for_each(known, &places->list)
		if (known->loaded == place.loaded && known->offset.value == place.offset.value)
			return NULL;
	return places->list.count < LIMIT_PROBE_SITES ? vec_push(&places->list, place)
						      : too_many_places();
}

struct error *code_places_add(struct code_places *places, const struct loaded_object *loaded,
			      struct file_offset offset)
{
	struct code_place place = { loaded, offset };

	TRY(object_symbol_at(loaded->object, (struct place){ offset }, &place.function));
	return add_place(places, place);
}

struct symbol_search {
	struct code_places *places;
	const struct loaded_object *loaded;
	const struct probe_location *location;
};

static struct error *see_symbol(void *context, const struct symbol *symbol)
{
	const struct symbol_search *search = context;
	struct code_places *places = search->places;
	uint64_t offset = search->location->offset;
	struct symbol code;
	enum name_fit fit;

	TRY(name_pattern_fit(&search->location->name, symbol->name, &fit));
	places->is_imported |= fit && symbol->is_plt;
	places->is_split |= fit == NAME_IS_PART && strstr(symbol->name, ".part");
	if (fit != NAME_IS_WHOLE || symbol->is_plt)
		return NULL;
	TRY(object_symbol_at(search->loaded->object, (struct place){ symbol->offset }, &code));
	if (!code.size)
		return NULL;
	if (offset && offset >= symbol->size)
		return error_new(ERROR_USAGE, "%s has only %" PRIu64 " bytes", symbol->name,
				 symbol->size);
	if (offset && places->list.count &&
	    places->list.items[0].offset.value != symbol->offset.value + offset)
		return error_new(ERROR_USAGE,
				 "several functions have that name, and an offset is in one; give "
				 "its full symbol, a FILE:LINE or a number");
	return add_place(places, (struct code_place){ search->loaded,
						      FILE_OFFSET(symbol->offset.value + offset),
						      *symbol });
}

struct error *code_places_add_symbols(struct code_places *places,
				      const struct loaded_object *loaded,
				      const struct probe_location *location)
{
	return object_each_symbol(loaded->object, see_symbol,
				  &(struct symbol_search){ places, loaded, location });
}

struct inlined_name {
	struct inlined_query query;
	const struct name_pattern *pattern;
};

static struct error *is_inlined_name(const struct inlined_query *query, const char *name,
				     bool *answer)
{
	enum name_fit fit;

	TRY(name_pattern_fit(container_of(query, const struct inlined_name, query)->pattern, name,
			     &fit));
	*answer = fit == NAME_IS_WHOLE;
	return NULL;
}

static struct error *search_dwarf(struct debug_info *info, struct pool *pool,
				  const struct probe_location *location, struct dwarf_hits *found)
{
	struct inlined_name name = { { location->name.stem, is_inlined_name }, &location->name };

	if (!location->line)
		return debug_info_find_inlined(info, pool, &name.query, found);
	TRY(debug_info_find_line(info, pool, location->file, location->line, found));
	if (!found->files.other)
		return NULL;

	bool is_in_order = strcmp(found->files.first, found->files.other) < 0;

	return error_new(ERROR_USAGE, "%.*s could be %s or %s; give more of its path",
			 SLICE_ARGS(location->file),
			 is_in_order ? found->files.first : found->files.other,
			 is_in_order ? found->files.other : found->files.first);
}

struct error *code_places_add_dwarf(struct code_places *places, const struct loaded_object *loaded,
				    const struct probe_location *location)
{
	struct object *object = loaded->object;
	enum object_kind kind = object->identity.kind;
	AUTO(dwarf_hits_free) struct dwarf_hits found = { 0 };
	struct segment segment = { 0 };
	struct debug_info *info;

	TRY(kind == OBJECT_KERNEL   ? kernel_object_dwarf(object, &info, &segment)
	    : kind == OBJECT_MODULE ? module_object_dwarf(object, &info)
				    : file_object_dwarf(object, &info));
	if (!info)
		return NULL;
	TRY(search_dwarf(info, object->system->catalog->pool, location, &found));
	places->has_dwarf = true;
	if (places->wants_calls && !location->line) {
		places->has_left_out_copies |= found.addresses.count > 0;
		return NULL;
	}
	if (found.has_more)
		return too_many_places();
	places->is_uncertain |= found.is_uncertain;
	places->has_file |= found.files.first != NULL;
	places->next_line = places->next_line ?: found.next_line;
	vec_for_each(address, &found.addresses) {
		struct code_place place = { loaded, .is_inlined = !location->line };

		if (kind == OBJECT_FILE)
			TRY(object_segment_of(object, *address, &segment));
		place.offset = link_to_offset(&segment, *address);
		TRY(object_symbol_at(object, (struct place){ place.offset }, &place.function));
		/* The kernel frees its init code, and a linker leaves the DWARF of what it drops.
		 */
		if (place.function.size && (segment.size || kind != OBJECT_FILE))
			TRY(add_place(places, place));
	}
	return NULL;
}

struct nearest_search {
	const struct name_pattern *name;
	struct suggestion suggestion;
	struct text shown, best;
};

static void nearest_search_free(struct nearest_search *search)
{
	text_free(&search->shown);
	text_free(&search->best);
}

static struct error *consider_symbol(void *context, const struct symbol *symbol)
{
	struct nearest_search *search = context;
	size_t distance = search->suggestion.distance;

	search->shown.size = 0;
	text_put_demangled(&search->shown, symbol->name, false);

	const char *shown = text_string(&search->shown);
	const char *own = strrchr(shown, ':');

	/* A name without its namespace or class is the nearest of all. */
	suggestion_consider(&search->suggestion, shown);
	if (own && search->suggestion.distance && streq(own + 1, search->name->stem))
		search->suggestion.distance = 0;
	if (search->suggestion.distance < distance) {
		search->best.size = 0;
		text_puts(&search->best, shown);
	}
	return text_error(&search->shown) ?: text_error(&search->best);
}

struct error *put_nearest_symbol(struct text *text, const struct loaded_objects *objects,
				 const struct name_pattern *name)
{
	AUTO(nearest_search_free)
	struct nearest_search search = { name, suggestion_for(slice_of(name->typed)) };

	vec_for_each(loaded, &objects->list)
		TRY(object_each_symbol(loaded->object, consider_symbol, &search));
	if (search.best.size && !streq(text_string(&search.best), name->typed))
		text_printf(text, "; did you mean %s?", text_string(&search.best));
	return NULL;
}

static struct error *explain_no_line(const struct code_places *places,
				     const struct probe_location *location, const char *where)
{
	if (!places->has_dwarf)
		return error_new(
			ERROR_NOT_FOUND,
			"no DWARF was found for %s; build it with -g, or install its debug "
			"file",
			where);
	if (!places->has_file)
		return error_new(ERROR_NOT_FOUND, "%s has no code from a source file %.*s", where,
				 SLICE_ARGS(location->file));
	if (!places->next_line)
		return error_new(ERROR_NOT_FOUND, "no statement begins on or after line %" PRIu32,
				 location->line);
	return error_new(ERROR_NOT_FOUND,
			 "no statement begins on line %" PRIu32 "; the next is on line %" PRIu32,
			 location->line, places->next_line);
}

struct error *code_places_explain_none(const struct code_places *places,
				       const struct loaded_objects *objects,
				       const struct probe_location *location, const char *where)
{
	AUTO(text_free) struct text hint = { 0 };

	if (location->line)
		return explain_no_line(places, location, where);
	if (places->has_left_out_copies)
		return error_new(ERROR_USAGE,
				 "it is inlined wherever it is used, so it has no returns; probe a "
				 "function that calls it, or a FILE:LINE after it");
	if (places->is_imported)
		return error_new(ERROR_NOT_FOUND, "%s only calls %s; probe the library that has it",
				 where, location->name.typed);
	if (!places->has_dwarf && !location->has_offset)
		text_puts(&hint, ", and no DWARF that would show inlined ones");
	TRY(put_nearest_symbol(&hint, objects, &location->name));
	TRY(text_error(&hint));
	return error_new(ERROR_NOT_FOUND, "%s has no function %s%s", where, location->name.typed,
			 text_string(&hint));
}

static int compare_places(const void *left, const void *right)
{
	const struct code_place *a = left, *b = right;

	return COMPARE(a->loaded, b->loaded) ?: COMPARE(a->offset.value, b->offset.value);
}

static struct error *list_place(const struct code_place *place, struct slice probe_name,
				const struct notifier *notifier)
{
	AUTO(text_free) struct text name = { 0 };

	text_put_demangled(&name, place->function.name ?: "[unknown]", false);
	TRY(text_error(&name));
	notify(notifier, NOTICE_DETAIL, "%.*s is at %s+0x%" PRIx64 " in %s%s",
	       SLICE_ARGS(probe_name), text_string(&name),
	       place->offset.value - place->function.offset.value,
	       place->loaded->object->short_name, place->is_inlined ? ", inlined" : "");
	return NULL;
}

struct error *code_places_settle(struct code_places *places, const struct probe_text *probe,
				 const struct notifier *notifier)
{
	struct slice probe_name = probe->whole;

	vec_for_each(place, &places->list)
		if (places->wants_calls && place->offset.value != place->function.offset.value)
			return error_new(
				ERROR_USAGE,
				"a function's returns are probed by its name or its start");
	if (places->has_left_out_copies && probe->is_return)
		notify(notifier, NOTICE_WARNING,
		       "%.*s misses the calls that were inlined, since inlined code has no return",
		       SLICE_ARGS(probe_name));
	if (places->is_uncertain)
		notify(notifier, NOTICE_WARNING,
		       "%.*s may miscount: the compiler scattered an inlined copy, and did not mark "
		       "its start",
		       SLICE_ARGS(probe_name));
	if (places->is_split && !places->has_dwarf)
		notify(notifier, NOTICE_WARNING,
		       "%.*s misses calls: the compiler inlined the function's start, and only "
		       "DWARF says where",
		       SLICE_ARGS(probe_name));
	vec_sort(&places->list, compare_places);
	vec_for_each(place, &places->list)
		TRY(list_place(place, probe_name, notifier));
	return NULL;
}
