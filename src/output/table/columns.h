/* The cells and titles of a histogram's table, as wide as perf makes them. */
#pragma once

#include "output/color.h"
#include "profile/table/hierarchy.h"

struct column_options {
	struct field_list fields;
	unsigned widths[FIELD_COUNT]; /* by field; 0 to fit the contents */
	const char *separator;	      /* NULL for two spaces */
	bool calls_overhead_self;
	bool keeps_empty_events; /* of a group */
	bool color;
};

/* One table, measured. */
struct columns {
	const struct column_options *options;
	const struct histogram *histogram;
	const struct event_table *table;
	unsigned widths[FIELD_COUNT]; /* by field */
};

struct columns columns_measure(const struct histogram *histogram, const struct event_table *table,
			       const struct column_options *options);

/* Whole lines. */
void columns_put_titles(const struct columns *columns, struct text *out);
void columns_put_entry(const struct columns *columns, const struct entry *entry, struct text *out);

/* The same for a hierarchy, in which the last column shows one key or another. */
void columns_put_tier_titles(const struct columns *columns, const struct field_list *keys,
			     struct text *out);
void columns_put_tier(const struct columns *columns, const struct field_list *keys,
		      struct tier tier, struct text *out);

/* Their parts, for those who lay out a line themselves. A key is neither padded nor cut. */
const char *column_title(const struct columns *columns, enum field field);
void column_put_metric(const struct columns *columns, const struct entry *entry, enum field metric,
		       struct text *out);
void put_key_value(struct text *out, const struct key_value *value);

/* The share that --percent-limit is compared with. */
double entry_percent(const struct event_table *table, const struct entry *entry);

/* As "%*.2f%%" would, and in the colour of its heat if asked. */
void put_percent(struct text *out, double percent, int width, bool color);

/* "cycles", or "anon group { cycles, instructions }". */
void put_table_name(struct text *out, const struct event_table *table);
/* "743 " or "20K". */
void put_short_count(struct text *out, uint64_t count);
