/* Ordered sets of sort keys, and the names by which users choose keys. */
#pragma once

#include "profile/table/key.h"

enum {
	KEY_LIST_CAPACITY = 256
};

/* A list holds each key at most once, and borrows it. A zeroed list is empty. */
struct key_list {
	const struct sort_key *items[KEY_LIST_CAPACITY];
	size_t count;
};

/* Returns the position of the key, or the list's count if it is absent. */
static inline size_t key_list_find(const struct key_list *list, const struct sort_key *key)
{
	size_t position = 0;

	while (position < list->count && list->items[position] != key)
		position++;
	return position;
}

/* Adding a key that is there already does nothing. Adding to a full list is a usage error. */
MUST_CHECK struct error *key_list_add(struct key_list *list, const struct sort_key *key);
MUST_CHECK struct error *key_list_add_all(struct key_list *list, const struct key_list *more);

/* Returns the keys for which `is_wanted` holds, in their order. */
struct key_list key_list_select(const struct key_list *list,
				bool (*is_wanted)(const struct sort_key *key));
/* Returns the keys that tell entries apart, which are all but the metrics. */
struct key_list key_list_without_metrics(const struct key_list *list);
/* Returns the metrics that have a `measure`, in the order in which a row keeps their sums. */
struct key_list key_list_measures(const struct key_list *list);

/* Returns the union of the keys' `needs`. */
unsigned key_list_needs(const struct key_list *list);
bool key_list_shows(const struct key_list *list, enum key_shows shows, enum key_source source);

/* Where a list of names comes from. */
struct key_names {
	const char *flag;	   /* for errors */
	struct field_keys *fields; /* makes keys of other names than the table's; or NULL */
	bool takes_aliases;
};

/* Adds the keys of a list such as "comm,dso,sym". A name may be abbreviated. */
MUST_CHECK struct error *key_list_parse(struct key_list *list, const char *text,
					const struct key_names *names);
