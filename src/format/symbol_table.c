#include "format/symbol_table.h"

#include <stdatomic.h>

#include "base/limits.h"
#include "format/demangle.h"

/* The symbols that hold the current address of a sweep over the table, innermost last. */
struct symbol_nest {
	VEC(const struct table_symbol *) open;
};

static uint64_t end_of(const struct table_symbol *symbol)
{
	return symbol->start.value + symbol->size;
}

struct error *symbol_table_add(struct symbol_table *table, struct table_symbol symbol)
{
	symbol.size = MIN(symbol.size, UINT64_MAX - symbol.start.value);
	if (unlikely(table->symbols.count >= UINT32_MAX - 1))
		return error_no_memory();
	return vec_push(&table->symbols, symbol);
}

/* Ranks an alias by its size and binding. Higher is better, as in compare_aliases(). */
static int rank_of(const struct table_symbol *symbol)
{
	return symbol->has_size * 4 + (symbol->binding != BINDING_WEAK) * 2 +
	       (symbol->binding == BINDING_GLOBAL);
}

static bool is_syscall_alias(const char *name)
{
	return starts_with(name, "SyS") || starts_with(name, "compat_SyS");
}

static int compare_names(const char *a, const char *b)
{
	size_t underscores_a = strspn(a, "_"), length_a = strnlen(a, LIMIT_NAME_LENGTH);
	size_t underscores_b = strspn(b, "_"), length_b = strnlen(b, LIMIT_NAME_LENGTH);

	if (underscores_a != underscores_b)
		return COMPARE(underscores_b, underscores_a);
	if (length_a != length_b)
		return COMPARE(length_a, length_b);
	return is_syscall_alias(b) - is_syscall_alias(a);
}

static int compare_aliases(const struct table_symbol *a, const struct table_symbol *b)
{
	return rank_of(a) - rank_of(b) ?: compare_names(a->name, b->name);
}

static bool is_rival(const struct table_symbol *a, const struct table_symbol *b)
{
	return a->size == b->size && rank_of(a) == rank_of(b);
}

/*
 * Picks an alias. If only their names differ, as is usual, it takes the first and leaves the choice
 * to best_rival(), which spares reading the names.
 */
static const struct table_symbol *best_of(const struct table_symbol *aliases, size_t count)
{
	const struct table_symbol *best = aliases;
	size_t rivals = 1;

	while (rivals < count && is_rival(&aliases[rivals], aliases))
		rivals++;
	for (size_t i = 1; rivals < count && i < count; i++) {
		if (compare_aliases(&aliases[i], best) > 0)
			best = &aliases[i];
	}
	return best;
}

static struct error *add_span(struct symbol_table *table, uint64_t start,
			      const struct table_symbol *symbol)
{
	return vec_push(
		&table->spans,
		(struct symbol_span){ .start = LINK_ADDR(start),
				      .symbol = (uint32_t)(symbol - table->symbols.items) });
}

/* Closes the symbols that end at or before `address`, and resumes those around them. */
static struct error *advance(struct symbol_table *table, struct symbol_nest *nest, uint64_t address)
{
	while (nest->open.count && end_of(*vec_last(&nest->open)) <= address) {
		uint64_t end = end_of(*vec_last(&nest->open));

		while (nest->open.count && end_of(*vec_last(&nest->open)) <= end)
			nest->open.count--;
		if (nest->open.count)
			TRY(add_span(table, end, *vec_last(&nest->open)));
	}
	return NULL;
}

/* Opens the `count` symbols that start at one address. Those without a size end by `limit`. */
static struct error *open_aliases(struct symbol_table *table, struct symbol_nest *nest,
				  struct table_symbol *aliases, size_t count, uint64_t limit)
{
	const struct table_symbol *best = best_of(aliases, count), *longest = aliases;
	uint64_t start = aliases->start.value;

	TRY(advance(table, nest, start));
	if (nest->open.count)
		limit = MIN(limit, end_of(*vec_last(&nest->open)));
	if (best->has_size)
		limit = MIN(limit, end_of(best));
	for (size_t i = 0; i < count; i++) {
		if (!aliases[i].has_size)
			aliases[i].size = MIN(aliases[i].size, limit - start);
		if (aliases[i].size > longest->size)
			longest = &aliases[i];
	}
	if (longest->size > best->size)
		TRY(vec_push(&nest->open, longest));
	TRY(vec_push(&nest->open, best));
	return add_span(table, start, best);
}

struct error *symbol_table_finish(struct symbol_table *table)
{
	struct table_symbol *symbols = table->symbols.items;
	size_t count = table->symbols.count;
	AUTO(vec_free) struct symbol_nest nest = { 0 };

	TRY(sort_by_key(symbols, count, sizeof(*symbols)));
	table->spans.count = 0;
	TRY(vec_reserve(&table->spans, count));
	for (size_t first = 0, next = 0; first < count; first = next) {
		while (next < count && symbols[next].start.value == symbols[first].start.value)
			next++;
		TRY(open_aliases(table, &nest, &symbols[first], next - first,
				 next < count ? symbols[next].start.value : UINT64_MAX));
	}
	TRY(advance(table, &nest, UINT64_MAX));
	return key_guide_build(&table->guide, table->spans.items, table->spans.count,
			       vec_item_size(&table->spans));
}

/* The rules about names apply to the demangled names, since those are what the user sees. */
bool symbol_is_preferred(const struct table_symbol *symbol, const struct table_symbol *earlier)
{
	AUTO(text_free) struct text name = { 0 };
	AUTO(text_free) struct text earlier_name = { 0 };

	if (rank_of(symbol) != rank_of(earlier))
		return rank_of(symbol) > rank_of(earlier);
	text_put_demangled(&name, symbol->name, false);
	text_put_demangled(&earlier_name, earlier->name, false);
	return compare_names(text_string(&name), text_string(&earlier_name)) > 0;
}

/*
 * Chooses among equally ranked aliases by name. This waits for a hit, since demangling every alias
 * would cost more than all the rest of loading.
 */
static const struct table_symbol *best_rival(const struct symbol_table *table,
					     const struct table_symbol *found)
{
	const struct table_symbol *alias = found, *best = NULL;

	while (alias > table->symbols.items && alias[-1].start.value == found->start.value)
		alias--;
	for (; alias <= vec_last(&table->symbols) && alias->start.value == found->start.value;
	     alias++)
		if (is_rival(alias, found) && (!best || symbol_is_preferred(alias, best)))
			best = alias;
	return best;
}

static size_t count_spans_up_to(const struct symbol_table *table, struct link_addr address)
{
	return key_guide_count_up_to(&table->guide, table->spans.items, table->spans.count,
				     vec_item_size(&table->spans), address.value);
}

const struct table_symbol *symbol_table_find(const struct symbol_table *table,
					     struct link_addr address)
{
	size_t count = count_spans_up_to(table, address);

	if (!count)
		return NULL;

	const struct table_symbol *symbols = table->symbols.items;
	struct symbol_span *span = &table->spans.items[count - 1];
	uint32_t alias = atomic_load_explicit(&span->alias, memory_order_relaxed);

	if (address.value >= end_of(&symbols[span->symbol]))
		return NULL;
	if (!alias) {
		alias = (uint32_t)(best_rival(table, &symbols[span->symbol]) - symbols) + 1;
		atomic_store_explicit(&span->alias, alias, memory_order_relaxed);
	}
	return &symbols[alias - 1];
}

bool symbol_table_is_uniform(const struct symbol_table *table, struct link_addr first,
			     struct link_addr last)
{
	size_t count = count_spans_up_to(table, first);

	if (count < table->spans.count && table->spans.items[count].start.value <= last.value)
		return false;

	uint64_t end =
		count ? end_of(&table->symbols.items[table->spans.items[count - 1].symbol]) : 0;

	return end <= first.value || end > last.value;
}

size_t symbol_table_memory(const struct symbol_table *table)
{
	return vec_bytes(&table->symbols) + vec_bytes(&table->spans) +
	       vec_bytes(&table->guide.keys);
}

void symbol_table_free(struct symbol_table *table)
{
	vec_free(&table->symbols);
	vec_free(&table->spans);
	key_guide_free(&table->guide);
}
