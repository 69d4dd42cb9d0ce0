#include "recording/kept_record.h"

struct error *record_keep(struct record *kept, const struct record *record)
{
	if (record->is_stable) {
		*kept = *record;
		return NULL;
	}
	*kept = (struct record){ 0 };

	size_t deferred_size = record->deferred ? record_at(record->deferred).size : 0;
	uint8_t *copy = TRY_ALLOC(malloc(record->size + deferred_size));

	*kept = *record;
	kept->data = memcpy(copy, record->data, record->size);
	if (record->deferred)
		kept->deferred = memcpy(copy + record->size, record->deferred, deferred_size);
	return NULL;
}

void record_free_kept(struct record *kept)
{
	if (!kept->is_stable)
		free((void *)kept->data);
	*kept = (struct record){ 0 };
}
