#include "recording/reading.h"

static struct error *read_side_band(struct record_source *source, enum side_band_order order,
				    struct error *(*take)(void *, const struct record *),
				    void *context)
{
	typeof(source->next) next =
		order == SIDE_BAND_AS_STORED ? source->next_side_band : source->next;

	for (struct record record;;) {
		TRY(next(source, &record));
		if (!record.data)
			return NULL;
		if (record.type != RECORD_SAMPLE)
			TRY(take(context, &record));
	}
}

struct error *reread_side_band(const struct record_source *first, struct record_source **second,
			       enum side_band_order order,
			       struct error *(*take)(void *context, const struct record *record),
			       void *context)
{
	return error_tolerate(first->reopen(first, second)
				      ?: read_side_band(*second, order, take, context));
}
