#include "resolve/counters.h"

struct total {
	uint64_t id, value;
	int32_t tid;
};

struct error *counters_advance(struct counters *counters, const struct event *event, int32_t tid,
			       struct sample_counter reading, uint64_t *increase)
{
	/* The copies that threads inherit share an id, but each counts for itself. */
	int32_t owner = event->attr.inherit ? tid : -1;
	uint64_t hash = hash_add(hash_add(0, reading.id), (uint32_t)owner);
	struct total *total;

	table_for_each_match(total, &counters->totals, hash)
		if (total->id == reading.id && total->tid == owner)
			break;
	if (!total) {
		total = TRY_ALLOC(arena_new(&counters->arena, struct total));
		*total = (struct total){ .id = reading.id, .tid = owner };
		TRY(table_add(&counters->totals, hash, total));
	}
	/* A total falls only when a thread's id is used again, and then it began at zero. */
	*increase = reading.value >= total->value ? reading.value - total->value : reading.value;
	total->value = reading.value;
	return NULL;
}

void counters_free(struct counters *counters)
{
	table_free(&counters->totals);
	arena_free(&counters->arena);
}
