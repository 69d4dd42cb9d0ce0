/*
 * Reads the keys whose values must be taken while a sample is at hand: the labels that tell its
 * row from others, and the measures that are added up in that row. The collector calls a reader on
 * all workers at once, and has none unless such a key was asked for.
 */
#pragma once

#include "profile/row_store.h"
#include "profile/table/key_list.h"

enum {
	KEY_CONDITIONS = 2
};

/* Only samples for which a KEY_OF_SAMPLE has one of some values count. */
struct key_condition {
	const char *key;
	/* Shell patterns or ranks in hex, with commas between. After a leading !, all but those. */
	const char *values;
};

struct sample_keys {
	struct key_list labels, measures;
	struct key_condition conditions[KEY_CONDITIONS];
	size_t condition_count;
	struct key_style style;
};

struct sample_reader;

/* `keys` must outlive the reader. The caller destroys the reader even if this fails. */
MUST_CHECK struct error *sample_reader_create(struct session *session,
					      const struct sample_keys *keys,
					      struct sample_reader **reader);
void sample_reader_destroy(struct sample_reader *reader);

/* Tests the conditions. */
MUST_CHECK struct error *sample_reader_admits(struct sample_reader *reader,
					      const struct worker *worker,
					      const struct resolved_sample *sample,
					      bool *is_admitted);

/* Yields a sample's labels, interned in `store`, or NULL if no key is a label. */
MUST_CHECK struct error *sample_reader_label(struct sample_reader *reader,
					     const struct worker *worker,
					     const struct resolved_sample *sample,
					     struct row_store *store,
					     const struct row_labels **labels);

/* Adds a sample to `sums`, which has a number for each measure. */
void sample_reader_measure(const struct sample_reader *reader, const struct resolved_sample *sample,
			   uint64_t *sums);
