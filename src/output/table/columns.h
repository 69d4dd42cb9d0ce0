/* The cells and titles of a histogram's table, as wide as perf makes them. */
#pragma once

#include "output/color.h"
#include "profile/table/hierarchy.h"

struct column_options {
	struct key_list keys;
	unsigned widths[KEY_LIST_CAPACITY]; /* of each of `keys`; 0 to fit the contents */
	const char *separator;		    /* NULL for two spaces */
	bool is_beside_children;	    /* see sort_key.title_beside_children */
	bool keeps_empty_events;	    /* show the events of a group that have no samples */
	bool color;
};

struct table_column {
	struct key_slot slot;
	const char *title;
	unsigned width;
	unsigned given_width; /* 0 unless the user chose one */
};

/* The columns of one table, measured. They borrow the options and the histogram. */
struct table_columns {
	const struct column_options *options;
	const struct histogram *histogram;
	const struct event_table *table;
	struct table_column items[KEY_LIST_CAPACITY];
	size_t count;
};

struct table_columns columns_measure(const struct histogram *histogram,
				     const struct event_table *table,
				     const struct column_options *options);

/* The lines of a plain table. */
void columns_put_titles(const struct table_columns *columns, struct text *out);
void columns_put_entry(const struct table_columns *columns, const struct histogram_entry *entry,
		       struct text *out);

/* The lines of a hierarchy, whose last column shows whichever of `keys` a tier stands for. */
void columns_put_tier_titles(const struct table_columns *columns, const struct key_list *keys,
			     struct text *out);
void columns_put_tier(const struct table_columns *columns, const struct key_list *keys,
		      struct hierarchy_tier tier, struct text *out);

/* Single cells, for a caller that lays out a line itself. A value is neither padded nor cut. */
void column_put_metric(const struct table_columns *columns, const struct table_column *column,
		       const struct histogram_entry *entry, struct text *out);
void put_key_value(struct text *out, const struct key_value *value);

/* Returns the share of an entry that --percent-limit is compared with. */
double entry_percent(const struct event_table *table, const struct histogram_entry *entry);

/* Appends a percentage as "%*.2f%%" would, and with `color` in the colour of its heat. */
void put_percent(struct text *out, double percent, int width, bool color);

/* Appends the events of a table: "cycles", or "anon group { cycles, instructions }". */
void put_table_name(struct text *out, const struct event_table *table);
/* Appends a rounded count and its unit: "743 " or "20K". */
void put_short_count(struct text *out, uint64_t count);
