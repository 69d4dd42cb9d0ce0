#include "format/dwarf/cfi/cfi.h"

#include "base/arena.h"
#include "base/lock.h"
#include "base/shared_table.h"
#include "base/table.h"
#include "format/dwarf/cfi/frame_program.h"
#include "format/dwarf/cfi/frame_table.h"
#include "format/dwarf/cfi/sframe.h"
#include "format/dwarf/cfi/stub_rules.h"

/* A table that is opened only when an address is missing from all the tables before it. */
struct lazy_table {
	const struct elf_file *file;
	struct error *(*open)(const struct elf_file *file, struct frame_table *table);
	struct once once;
	struct frame_table table;
};

#define TABLE_COUNT 3

struct cfi {
	const struct elf_file *program;
	struct lazy_table tables[TABLE_COUNT];
	struct once sframe_once;
	struct sframe_table sframe; /* comes last, since it tracks fewer registers */

	pthread_mutex_t lock; /* guards changes to the rest */
	struct shared_table by_address;
	struct table by_contents; /* a large program has only a few hundred different rules */
	struct arena arena;
};

/* `by_address` holds this for an address that has no rule. */
static const struct unwind_rule no_rule;

struct error *cfi_open(const struct elf_file *program, const struct elf_file *debug_file,
		       struct cfi **result)
{
	struct cfi *cfi = TRY_ALLOC(calloc(1, sizeof(*cfi)));

	cfi->program = program;
	cfi->tables[0] = (struct lazy_table){ program, frame_table_open_eh_frame };
	cfi->tables[1] = (struct lazy_table){ program, frame_table_open_debug_frame };
	cfi->tables[2] = (struct lazy_table){ debug_file, frame_table_open_debug_frame };
	*result = cfi;
	return NULL;
}

void cfi_close(struct cfi *cfi)
{
	if (!cfi)
		return;
	for (size_t i = 0; i < TABLE_COUNT; i++)
		frame_table_close(&cfi->tables[i].table);
	sframe_table_close(&cfi->sframe);
	shared_table_free(&cfi->by_address);
	table_free(&cfi->by_contents);
	arena_free(&cfi->arena);
	free(cfi);
}

size_t cfi_memory(const struct cfi *cfi)
{
	size_t bytes = sizeof(*cfi) + table_bytes(&cfi->by_contents) + arena_bytes(&cfi->arena) +
		       vec_bytes(&cfi->sframe.functions);

	for (size_t i = 0; i < TABLE_COUNT; i++)
		bytes += debug_section_memory(&cfi->tables[i].table.storage) +
			 vec_bytes(&cfi->tables[i].table.index);
	for (const struct shared_slots *slots = cfi->by_address.slots; slots;
	     slots = slots->outgrown)
		bytes += (slots->mask + 1) * sizeof(*slots->slot);
	return bytes;
}

static struct error *open_table(void *context)
{
	struct lazy_table *lazy = context;
	struct error *error = lazy->file ? lazy->open(lazy->file, &lazy->table) : NULL;

	if (error) {
		frame_table_close(&lazy->table);
		lazy->table = (struct frame_table){ 0 };
	}
	return error;
}

static struct error *open_sframe(void *context)
{
	struct cfi *cfi = context;
	struct error *error = cfi->program ? sframe_table_open(cfi->program, &cfi->sframe) : NULL;

	if (error)
		sframe_table_close(&cfi->sframe);
	return error;
}

/* A function as one of the tables describes it. `entry` always has its extent and its kind. */
struct described_function {
	struct frame_entry entry;
	const struct frame_section *section; /* if the table is DWARF's */
	const struct sframe_function *sframe;
};

/* Finds the function around an address. Its size is 0 if no table has one. */
static struct error *find_function(struct cfi *cfi, struct link_addr address,
				   struct described_function *function)
{
	for (size_t i = 0; i < TABLE_COUNT; i++) {
		struct lazy_table *lazy = &cfi->tables[i];

		TRY(once_retry(&lazy->once, open_table, lazy));
		if (frame_table_find(&lazy->table, address, &function->entry)) {
			function->section = &lazy->table.section;
			function->sframe = NULL;
			return NULL;
		}
	}
	TRY(once_retry(&cfi->sframe_once, open_sframe, cfi));
	*function =
		(struct described_function){ .sframe = sframe_table_find(&cfi->sframe, address) };
	if (function->sframe) {
		function->entry.start = function->sframe->start;
		function->entry.size = function->sframe->size;
		function->entry.is_signal_frame = function->sframe->is_signal_frame;
	}
	return NULL;
}

static bool rules_are_equal(const struct unwind_rule *a, const struct unwind_rule *b)
{
	return a->return_register == b->return_register && a->is_outermost == b->is_outermost &&
	       a->is_signal_frame == b->is_signal_frame && a->ends_function == b->ends_function &&
	       a->saved_count == b->saved_count && memcmp(&a->cfa, &b->cfa, sizeof(a->cfa)) == 0 &&
	       memcmp(a->saved, b->saved, a->saved_count * sizeof(*a->saved)) == 0;
}

static struct error *intern_rule(struct cfi *cfi, const struct unwind_rule *rule,
				 const struct unwind_rule **result)
{
	size_t saved_size = rule->saved_count * sizeof(*rule->saved);
	uint64_t hash = hash_add(hash_bytes(&rule->cfa, sizeof(rule->cfa)),
				 hash_bytes(rule->saved, saved_size));

	table_for_each_match(*result, &cfi->by_contents, hash)
		if (rules_are_equal(*result, rule))
			return NULL;

	struct unwind_rule *copy = TRY_ALLOC(arena_copy(&cfi->arena, rule, sizeof(*rule)));

	copy->saved = TRY_ALLOC(arena_copy(&cfi->arena, rule->saved, saved_size));
	*result = copy;
	return table_add(&cfi->by_contents, hash, copy);
}

struct error *cfi_row_at(struct cfi *cfi, struct link_addr address,
			 const struct unwind_rule **result, struct link_span *span)
{
	const struct frame_table *first_table = &cfi->tables[0].table;
	struct described_function function;
	struct register_recovery saved[UNWIND_REGISTERS];
	struct unwind_rule rule;
	bool is_described = false;

	TRY(find_function(cfi, address, &function));
	if (function.section)
		is_described = frame_program_run(function.section, &function.entry, address, &rule,
						 saved, span);
	else if (function.sframe)
		is_described = sframe_rule_at(&cfi->sframe, function.sframe, address, &rule, saved);
	rule.ends_function = address.value - function.entry.start.value == function.entry.size - 1;
	/* A later table's function may have parts that an earlier table describes. */
	if (span && !(is_described && function.section == &first_table->section &&
		      frame_table_is_uniform(first_table, *span)))
		*span = (struct link_span){ address, address };
	if (!is_described) {
		*result = cfi->program ? stub_rule_at(cfi->program, address) : NULL;
		return NULL;
	}
	LOCK(&cfi->lock);
	return intern_rule(cfi, &rule, result);
}

/* Threads that compile one address at once add the same rule twice, which does no harm. */
static struct error *compile_rule_at(struct cfi *cfi, struct link_addr address,
				     const struct unwind_rule **result)
{
	TRY(cfi_row_at(cfi, address, result, NULL));
	LOCK(&cfi->lock);
	return shared_table_add(&cfi->by_address, address.value, *result ?: &no_rule);
}

struct error *cfi_rule_at(struct cfi *cfi, struct link_addr address,
			  const struct unwind_rule **result)
{
	const struct unwind_rule *known = shared_table_get(&cfi->by_address, address.value);

	if (!known)
		return compile_rule_at(cfi, address, result);
	*result = known == &no_rule ? NULL : known;
	return NULL;
}

/*
 * The entry of x86's signal trampoline takes in the last byte of the padding before it, for
 * unwinders that step back from a return address. No instruction starts there.
 */
static bool starts_a_byte_early(const struct frame_entry *entry)
{
	return entry->is_signal_frame && entry->start.value % 4 == 3;
}

struct error *cfi_function_at(struct cfi *cfi, struct link_addr address, struct link_addr *start,
			      uint64_t *size)
{
	struct described_function function;
	const struct frame_entry *entry = &function.entry;

	TRY(find_function(cfi, address, &function));
	*start = address;
	*size = 0;
	if (!entry->size) {
		*size = cfi->program ? stub_extent_at(cfi->program, address, start) : 0;
		return NULL;
	}

	uint64_t padding = starts_a_byte_early(entry);

	if (address.value - entry->start.value >= padding) {
		*start = LINK_ADDR(entry->start.value + padding);
		*size = entry->size - padding;
	}
	return NULL;
}
