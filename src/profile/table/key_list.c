#include "profile/table/key_list.h"

#include <strings.h>

#include "profile/table/field_keys.h"

/*
 * Keys of perf that the table may lack. Some would otherwise pass for abbreviations of its keys. A
 * row of the table overrides its name here.
 */
static const char perf_keys[] =
	"abort addr code_page_size data_page_size dso_size in_tx ins_lat phys_daddr"
	" simd socket symbol_iaddr transaction";

struct error *key_list_add(struct key_list *list, const struct sort_key *key)
{
	if (key_list_find(list, key) < list->count)
		return NULL;
	if (list->count == KEY_LIST_CAPACITY)
		return error_new(ERROR_USAGE, "a table can have at most %d keys",
				 KEY_LIST_CAPACITY);
	list->items[list->count++] = key;
	return NULL;
}

struct error *key_list_add_all(struct key_list *list, const struct key_list *more)
{
	for (size_t i = 0; i < more->count; i++)
		TRY(key_list_add(list, more->items[i]));
	return NULL;
}

struct key_list key_list_select(const struct key_list *list,
				bool (*is_wanted)(const struct sort_key *key))
{
	struct key_list selected = { 0 };

	for (size_t i = 0; i < list->count; i++) {
		if (is_wanted(list->items[i]))
			selected.items[selected.count++] = list->items[i];
	}
	return selected;
}

static bool has_value(const struct sort_key *key)
{
	return !key_is_metric(key);
}

struct key_list key_list_without_metrics(const struct key_list *list)
{
	return key_list_select(list, has_value);
}

static bool has_measure(const struct sort_key *key)
{
	return key->measure;
}

struct key_list key_list_measures(const struct key_list *list)
{
	return key_list_select(list, has_measure);
}

unsigned key_list_needs(const struct key_list *list)
{
	unsigned needs = 0;

	for (size_t i = 0; i < list->count; i++)
		needs |= list->items[i]->needs;
	return needs;
}

bool key_list_shows(const struct key_list *list, enum key_shows shows, enum key_source source)
{
	for (size_t i = 0; i < list->count; i++) {
		if (list->items[i]->shows == shows && list->items[i]->source == source)
			return true;
	}
	return false;
}

static struct error *unknown_key(struct slice name, const struct key_names *names)
{
	AUTO(text_free) struct text known = { 0 };

	for (const struct sort_key *key = sort_keys; key->name; key++)
		text_printf(&known, " %s", key->name);
	if (names->fields && names->fields->formats.list.count)
		text_puts(&known, ", and the fields of tracepoints, as FIELD or EVENT.FIELD");
	return error_new(ERROR_USAGE, "%s: unknown key '%.*s'; the keys are:%s", names->flag,
			 SLICE_ARGS(name), text_string(&known));
}

static const struct sort_key *find_exactly(struct slice name, const struct key_names *names)
{
	for (const struct sort_key *key = sort_keys; key->name; key++)
		if (slice_is(name, key->name) ||
		    (names->takes_aliases && key->aliases && slice_is_among(name, key->aliases)))
			return key;
	return NULL;
}

const struct sort_key *sort_key_called(const char *name)
{
	return find_exactly(slice_of(name), &(struct key_names){ 0 });
}

static const struct sort_key *find_abbreviated(struct slice name)
{
	for (const struct sort_key *key = sort_keys; key->name; key++)
		if (strncasecmp(name.data, key->name, name.size) == 0)
			return key;
	return NULL;
}

static struct error *add_named(struct key_list *list, struct slice name,
			       const struct key_names *names)
{
	const struct sort_key *exact = find_exactly(name, names),
			      *key = exact ?: find_abbreviated(name);
	bool is_field = false;

	if (!exact && slice_is_among(name, perf_keys))
		return error_new(ERROR_USAGE, "%s: perf's key '%.*s' is not supported", names->flag,
				 SLICE_ARGS(name));
	if (key && key->needs & KEY_NEEDS_TRACE && names->fields && names->fields->are_raw)
		return field_keys_add_raw_trace(names->fields, key, list);
	if (names->fields && (!key || key->yields_to_fields) &&
	    !(exact && names->fields->are_of_spans))
		TRY(field_keys_add(names->fields, name, names->flag, list, &is_field));
	if (is_field)
		return NULL;
	return key ? key_list_add(list, key) : unknown_key(name, names);
}

struct error *key_list_parse(struct key_list *list, const char *text, const struct key_names *names)
{
	static const char separators[] = ", {}";

	while (*(text += strspn(text, separators))) {
		struct slice name = { text, strcspn(text, separators) };

		TRY(add_named(list, name, names));
		text += name.size;
	}
	return NULL;
}
