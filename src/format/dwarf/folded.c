/*
 * Functions with the same code may be folded into one, and each tool leaves other DWARF behind:
 *
 *   gold        every function's entries and lines, all at the one address
 *   lld, mold   every function's lines there, but only the survivor's entries
 *   gcc         for each of the others, an entry without code
 *
 * So a symbol first chooses a function, and that function its sequence of lines.
 */
#include "base/sort.h"
#include "format/dwarf/code_unit.h"
#include "format/dwarf/function_name.h"

/* An address with more than MOST_FOLDED functions has empty ones and the like, or is hostile. */
enum {
	MOST_FOLDED = 4096,
	MOST_ROWS_COMPARED = 64
};

struct function_die {
	struct code_unit *unit;
	struct dwarf_scope *scope;
};

struct function_dies {
	VEC(struct function_die) list;
};

/* The cached description of one symbol, for addresses whose usual function and sequence match. */
struct folding_choice {
	const char *symbol;
	const struct dwarf_scope *usual_function;
	const struct line_sequence *usual_sequence;

	struct dwarf_description description;
	struct dwarf_scopes scopes;
	struct dwarf_declaration declaration;
	char symbol_copy[]; /* the caller's string may not live as long as the DWARF */
};

static void choice_destroy(struct folding_choice *choice)
{
	if (choice)
		scopes_free(&choice->scopes);
	free(choice);
}

DEFINE_AUTO(choice_destroy, struct folding_choice)

void folding_free(struct dwarf_folding *folding)
{
	struct folding_choice *choice;

	table_for_each(choice, &folding->choices)
		choice_destroy(choice);
	table_free(&folding->choices);
	vec_free(&folding->shared);
	vec_free(&folding->discarding);
	vec_free(&folding->starts);
}

size_t folding_memory(const struct dwarf_folding *folding)
{
	size_t bytes = vec_bytes(&folding->shared) + vec_bytes(&folding->discarding) +
		       vec_bytes(&folding->starts) + table_bytes(&folding->choices);
	const struct folding_choice *choice;

	table_for_each(choice, &folding->choices)
		bytes += sizeof(*choice) + strlen(choice->symbol_copy) +
			 scopes_memory(&choice->scopes);
	return bytes;
}

struct error *folding_find_shared(struct dwarf_folding *folding, struct range_list *list)
{
	const struct owned_range *ranges = list->ranges.items;
	size_t count = list->ranges.count;

	TRY(sort_by_key(list->ranges.items, count, sizeof(*ranges)));
	for (size_t i = 0; i < count; i++)
		if ((i && ranges[i - 1].start == ranges[i].start) ||
		    (i + 1 < count && ranges[i + 1].start == ranges[i].start))
			TRY(vec_push(&folding->shared, ranges[i]));
	return NULL;
}

/* Finding the functions at an address */

struct range_run {
	const struct owned_range *first;
	size_t count;
};

/* Returns the last of the sorted ranges to hold the address, and those with the same start. */
static struct range_run ranges_at(const struct owned_range *ranges, size_t count,
				  struct link_addr address)
{
	size_t end = count_keys_up_to(ranges, count, sizeof(*ranges), address.value), first = end;

	if (!end || address.value >= ranges[end - 1].end)
		return (struct range_run){ 0 };
	while (first && end - first < MOST_FOLDED &&
	       ranges[first - 1].start == ranges[end - 1].start)
		first--;
	return (struct range_run){ &ranges[first], end - first };
}

static struct range_run units_sharing(const struct debug_info *info, struct link_addr address)
{
	return ranges_at(info->folding.shared.items, info->folding.shared.count, address);
}

static struct error *add_functions_of(struct code_unit *unit, struct link_addr address,
				      struct function_dies *functions)
{
	struct dwarf_scopes *scopes = &unit->scopes;
	struct range_run run = ranges_at(scopes->functions.items, scopes->functions.count, address);

	for (size_t i = 0; i < run.count && functions->list.count < MOST_FOLDED; i++)
		TRY(vec_push(
			&functions->list,
			(struct function_die){ unit, &scopes->list.items[run.first[i].owner] }));
	return NULL;
}

static const char *name_of(const struct function_die *function)
{
	return scope_name(&function->unit->scopes, function->scope);
}

static bool has_symbol(const struct function_dies *functions, size_t from, const char *symbol)
{
	for (size_t i = from; symbol && i < functions->list.count; i++) {
		const char *name = name_of(&functions->list.items[i]);

		if (name && symbol_spells(symbol, name))
			return true;
	}
	return false;
}

/*
 * Lists the functions at an address. It stops at the first unit that has `symbol`, since every unit
 * that uses an inline function may describe it.
 */
static struct error *find_functions(struct code_unit *usual, struct link_addr address,
				    const char *symbol, struct function_dies *functions)
{
	struct debug_info *info = usual->info;
	struct range_run others = units_sharing(info, address);
	size_t searched = 0;

	TRY(add_functions_of(usual, address, functions));
	for (size_t i = others.count; i-- && !has_symbol(functions, searched, symbol);) {
		uint64_t number = others.first[i].owner;
		struct code_unit *unit;

		searched = functions->list.count;
		if (&info->units.items[number] == usual ||
		    (i + 1 < others.count && number == others.first[i + 1].owner))
			continue;
		TRY(code_unit_get(info, number, &unit));
		TRY(add_functions_of(unit, address, functions));
	}
	return NULL;
}

static struct dwarf_declaration declaration_of(const struct function_die *function)
{
	return die_declaration(function->unit->scopes.unit, function->scope->die);
}

/* Finds the function most like `symbol`. In a tie the first in the source wins, as in a linker. */
static struct error *find_likest(const struct function_dies *functions, const char *symbol,
				 const struct function_die **likest, enum name_likeness *best)
{
	*likest = NULL;
	*best = LIKENESS_NONE;
	vec_for_each(function, &functions->list) {
		enum name_likeness likeness;

		TRY(function_likeness(symbol, name_of(function), &likeness));
		if (*likest && (likeness < *best ||
				(likeness == *best &&
				 (function->unit != (*likest)->unit ||
				  declaration_of(function).line >= declaration_of(*likest).line))))
			continue;
		*likest = function;
		*best = likeness;
	}
	return NULL;
}

/* Finds a function that the unit defines without code. The result's name is NULL if none. */
static struct dwarf_declaration find_codeless(const struct code_unit *unit, const char *symbol)
{
	const struct dwarf_scopes *scopes = &unit->scopes;

	vec_for_each(die, &scopes->codeless) {
		struct dwarf_declaration declaration = die_declaration(scopes->unit, *die);

		if (declaration.name && symbol_spells(symbol, declaration.name))
			return declaration;
	}
	return (struct dwarf_declaration){ 0 };
}

/* Finding a folded function's lines */

struct sequence_run {
	const struct line_sequence *first;
	size_t count;
};

static struct sequence_run sequences_at(const struct line_table *lines, struct link_addr address)
{
	const struct line_sequence *last = line_table_sequence_at(lines, address);
	struct sequence_run run = { last, last != NULL };

	while (last && run.first > lines->sequences.items && run.count < MOST_FOLDED &&
	       run.first[-1].start == last->start && run.first[-1].end == last->end)
		run = (struct sequence_run){ run.first - 1, run.count + 1 };
	return run;
}

/* Returns how many lines a row is below a declaration. A function's own rows are close to it. */
static uint32_t distance(struct dwarf_declaration declaration, const struct line_row *row)
{
	if (row->line < declaration.line || (declaration.has_file && row->file != declaration.file))
		return UINT32_MAX;
	return row->line - declaration.line;
}

/* Gives a vote to each sequence whose row at the address is closest to the scope's declaration. */
static void vote(const struct line_table *lines, struct sequence_run run,
		 const struct dwarf_scopes *scopes, struct link_addr address, unsigned *votes)
{
	const struct dwarf_scope *scope = scope_at(scopes, address);
	uint32_t least = UINT32_MAX;

	if (!scope)
		return;

	struct dwarf_declaration declaration = die_declaration(scopes->unit, scope->die);

	for (size_t i = 0; i < run.count; i++)
		least = MIN(least, distance(declaration,
					    line_sequence_row_at(lines, &run.first[i], address)));
	for (size_t i = 0; i < run.count; i++)
		votes[i] += least == distance(declaration,
					      line_sequence_row_at(lines, &run.first[i], address));
}

/*
 * Chooses a function's sequence among those at one address. Nothing in DWARF ties the two, so line
 * numbers must tell. Those of inlined calls count too, since the instances of a template differ in
 * nothing else.
 */
static const struct line_sequence *choose_sequence(const struct line_table *lines,
						   const struct dwarf_scopes *scopes,
						   struct link_addr address)
{
	struct sequence_run run = sequences_at(lines, address);
	unsigned votes[MOST_FOLDED] = { 0 };
	size_t best = 0;

	if (run.count < 2)
		return run.first;

	const struct line_row *rows = &lines->rows.items[run.first->first_row];

	for (uint64_t i = 0; i < run.first->row_count;
	     i += run.first->row_count / MOST_ROWS_COMPARED + 1)
		vote(lines, run, scopes, LINK_ADDR(rows[i].address), votes);
	for (size_t i = 1; i < run.count; i++)
		best = votes[i] > votes[best] ? i : best;
	return &run.first[best];
}

static struct error *describe(struct folding_choice *choice, struct code_unit *usual,
			      struct link_addr address)
{
	AUTO(vec_free) struct function_dies functions = { 0 };
	const struct function_die *function;
	enum name_likeness likeness;

	TRY(find_functions(usual, address, choice->symbol, &functions));
	TRY(find_likest(&functions, choice->symbol, &function, &likeness));
	if (choice->symbol && likeness == LIKENESS_NONE)
		choice->declaration = find_codeless(usual, choice->symbol);
	if (choice->declaration.name) {
		choice->description =
			(struct dwarf_description){ usual, .folded = &choice->declaration };
		return NULL;
	}

	struct code_unit *unit = function ? function->unit : usual;
	bool is_shared = sequences_at(&unit->lines, address).count > 1;

	choice->description = (struct dwarf_description){ unit, &unit->scopes };
	if (function && functions.list.count > 1) {
		TRY(scopes_read_function(unit->scopes.unit, function->scope->die,
					 unit->info->lowest_code, &choice->scopes));
		choice->description.scopes = &choice->scopes;
	}
	/* Without DIEs, as when a .dwo is missing, no sequence can be chosen among several. */
	if (function || !is_shared)
		choice->description.sequence =
			choose_sequence(&unit->lines, choice->description.scopes, address);
	return NULL;
}

static uint64_t hash_choice(const struct folding_choice *choice)
{
	return hash_pointer(hash_pointer(hash_string(choice->symbol ?: ""), choice->usual_function),
			    choice->usual_sequence);
}

static bool recall(struct dwarf_folding *folding, const struct folding_choice *wanted,
		   struct dwarf_description *description)
{
	const struct folding_choice *known;

	table_for_each_match(known, &folding->choices, hash_choice(wanted))
		if (!known->symbol == !wanted->symbol &&
		    streq(known->symbol_copy, wanted->symbol ?: "") &&
		    known->usual_function == wanted->usual_function &&
		    known->usual_sequence == wanted->usual_sequence)
			break;
	if (known)
		*description = known->description;
	return known;
}

static bool recall_locked(struct dwarf_folding *folding, const struct folding_choice *wanted,
			  struct dwarf_description *description)
{
	LOCK(&folding->lock);
	return recall(folding, wanted, description);
}

struct error *folding_choose(struct link_addr address, const char *symbol,
			     struct dwarf_scope *innermost, struct dwarf_description *description)
{
	struct code_unit *unit = description->unit;
	struct dwarf_folding *folding = &unit->info->folding;
	struct dwarf_scope *function = innermost ? scope_function(&unit->scopes, innermost) : NULL;
	const char *name = function ? scope_name(&unit->scopes, function) : NULL;
	const struct line_sequence *sequence = description->sequence;
	bool is_alone = !sequence || sequence == unit->lines.sequences.items ||
			sequence[-1].start != sequence->start;

	if (likely(is_alone && (!symbol || !name || symbol_spells(symbol, name))))
		return NULL;

	struct folding_choice wanted = { symbol, function, sequence };

	if (recall_locked(folding, &wanted, description))
		return NULL;

	size_t symbol_size = strlen(symbol ?: "") + 1;
	AUTO(choice_destroyp)
	struct folding_choice *choice = TRY_ALLOC(malloc(sizeof(*choice) + symbol_size));

	*choice = wanted;
	memcpy(choice->symbol_copy, symbol ?: "", symbol_size);
	choice->symbol = symbol ? choice->symbol_copy : NULL;
	TRY(describe(choice, unit, address));

	/* Another thread may have added the same choice meanwhile. */
	LOCK(&folding->lock);
	if (recall(folding, &wanted, description))
		return NULL;
	TRY(table_add(&folding->choices, hash_choice(choice), choice));
	*description = TAKE(choice)->description;
	return NULL;
}

/* Telling folded functions from aliases */

static struct error *list_starts(void *context)
{
	struct debug_info *info = context;
	struct dwarf_folding *folding = &info->folding;

	folding->starts.count = 0;
	vec_for_each(unit, &folding->discarding) {
		AUTO(line_table_free) struct line_table lines = { 0 };

		TRY(line_table_read(*unit, info->lowest_code, &lines));
		vec_for_each(sequence, &lines.sequences)
			TRY(vec_push(&folding->starts,
				     (struct sequence_start){ sequence->start, *unit }));
	}
	return sort_by_key(folding->starts.items, folding->starts.count,
			   sizeof(struct sequence_start));
}

/* Reads the line table of every unit with discarded code, so callers try cheaper tests first. */
static struct error *has_lines_in_other_unit(const struct code_unit *unit, struct link_addr start,
					     bool *answer)
{
	struct dwarf_folding *folding = &unit->info->folding;

	TRY(once_retry(&folding->starts_once, list_starts, unit->info));

	const struct sequence_start *starts = folding->starts.items;

	for (size_t i =
		     count_keys_up_to(starts, folding->starts.count, sizeof(*starts), start.value);
	     i-- && starts[i].address == start.value && !*answer;)
		*answer = starts[i].unit != unit->unit;
	return NULL;
}

struct error *debug_info_shows_folding(struct debug_info *info, struct link_addr start,
				       const char *symbol, bool *answer)
{
	struct code_unit *unit;

	TRY(code_unit_at(info, start, &unit));
	*answer = unit &&
		  (units_sharing(info, start).count ||
		   sequences_at(&unit->lines, start).count > 1 || find_codeless(unit, symbol).name);
	return unit && !*answer ? has_lines_in_other_unit(unit, start, answer) : NULL;
}

struct error *debug_info_functions_at(struct debug_info *info, struct link_addr address,
				      const char *wanted, struct function_names *names)
{
	AUTO(vec_free) struct function_dies functions = { 0 };
	struct code_unit *unit;

	TRY(code_unit_at(info, address, &unit));
	if (unit)
		TRY(find_functions(unit, address, wanted, &functions));
	vec_for_each(function, &functions.list)
		if (name_of(function))
			TRY(vec_push(&names->list, name_of(function)));
	return NULL;
}

bool debug_info_is_shared(const struct debug_info *info, struct link_addr address)
{
	return units_sharing(info, address).count;
}
