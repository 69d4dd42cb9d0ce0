#include "session/counters.h"

struct total {
	uint64_t id, value;
	const struct lifetime *owner;
};

struct error *counters_advance(struct counters *counters, const struct event *event,
			       const struct lifetime *thread, struct sample_counter reading,
			       uint64_t *increase)
{
	/* The copies that threads inherit share an id, but each counts for itself. */
	const struct lifetime *owner = event->attr.inherit ? thread : NULL;
	uint64_t hash = hash_pointer(hash_add(0, reading.id), owner);
	struct total *total;

	table_for_each_match(total, &counters->totals, hash)
		if (total->id == reading.id && total->owner == owner)
			break;
	if (!total) {
		total = TRY_ALLOC(arena_new(&counters->arena, struct total));
		*total = (struct total){ .id = reading.id, .owner = owner };
		TRY(table_add(&counters->totals, hash, total));
	}
	/* A total falls only if the fork that reused a tid was lost, and then it began at zero. */
	*increase = reading.value >= total->value ? reading.value - total->value : reading.value;
	total->value = reading.value;
	return NULL;
}

void counters_free(struct counters *counters)
{
	table_free(&counters->totals);
	arena_free(&counters->arena);
}
