/* Interned combinations of key values, so that a histogram compares numbers and not text. */
#pragma once

#include "profile/table/key_list.h"

struct key_set {
	uint64_t hash;
	uint32_t id; /* dense */
	struct key_value values[];
};

/* The sets of one list of keys. Set `keys`, `style` and `arena`, and zero the rest. */
struct key_sets {
	struct key_list keys;
	struct key_style style;
	struct arena *arena; /* where the sets live */

	struct table by_values;
	struct text scratch[KEY_LIST_CAPACITY];
};

/*
 * Finds or adds the values that the keys have for a subject. `keys` must hold all labels or none.
 */
MUST_CHECK struct error *key_sets_intern(struct key_sets *sets, const struct key_subject *subject,
					 const struct key_set **set);
/* Finds the equal of a set that others have interned and no longer use, or else takes it over. */
MUST_CHECK struct error *key_sets_adopt(struct key_sets *sets, const struct key_value *values,
					const struct key_set **set);
void key_sets_free(struct key_sets *sets);
