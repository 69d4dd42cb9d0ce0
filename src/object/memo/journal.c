#include "object/memo/journal.h"

#include "object/catalog.h"
#include "object/memo/encode.h"

/* Two questions this near are taken to be about neighbouring instructions. */
enum {
	NEIGHBOURLY = 16
};

struct dossier {
	int32_t guest_pid;
	struct identity identity;
	struct text verdicts;
	size_t verdict_count;
	struct table facts;
	struct table symbol_starts;
};

struct journal {
	VEC(struct dossier *) dossiers;
	struct table by_identity;
	struct string_pool strings;
	struct text answer; /* the one being kept */
	struct arena arena;
};

struct error *journal_create(struct journal **journal)
{
	*journal = TRY_ALLOC(calloc(1, sizeof(**journal)));
	return NULL;
}

void journal_destroy(struct journal *journal)
{
	vec_for_each(dossier, &journal->dossiers) {
		text_free(&(*dossier)->verdicts);
		table_free(&(*dossier)->facts);
		table_free(&(*dossier)->symbol_starts);
	}
	vec_free(&journal->dossiers);
	table_free(&journal->by_identity);
	string_pool_free(&journal->strings);
	text_free(&journal->answer);
	arena_free(&journal->arena);
	free(journal);
}

static struct error *dossier_of(struct journal *journal, const struct object *object,
				struct dossier **result)
{
	int32_t guest_pid = object->system->guest_pid;
	uint64_t hash = identity_hash(&object->identity, guest_pid);

	table_for_each_match(*result, &journal->by_identity, hash)
		if ((*result)->guest_pid == guest_pid &&
		    identity_equal(&(*result)->identity, &object->identity))
			return NULL;

	struct dossier *dossier = *result = TRY_ALLOC(arena_new(&journal->arena, struct dossier));

	dossier->guest_pid = guest_pid;
	TRY(identity_copy(&dossier->identity, &object->identity, &journal->arena));
	TRY(vec_push(&journal->dossiers, dossier));
	return table_add(&journal->by_identity, hash, dossier);
}

static struct encoder new_answer(struct journal *journal)
{
	journal->answer.size = 0;
	return (struct encoder){ &journal->answer, &journal->strings };
}

static bool same_answer(const struct fact *a, const struct fact *b)
{
	return a->kind == b->kind && a->group == b->group && a->answer.size == b->answer.size &&
	       (!a->answer.size || memcmp(a->answer.data, b->answer.data, a->answer.size) == 0);
}

/* Code that was at an offset at two moments was there in between, as a segment has no holes. */
static bool holds_in_between(uint64_t kind)
{
	return kind == FACT_VERSION || kind == FACT_SEGMENT_AT || kind == FACT_SEGMENT_OF;
}

/* Keeps the answer that was just encoded. */
static struct error *keep(struct journal *journal, struct object *object, struct fact fact)
{
	bool widens = holds_in_between(fact.kind);
	struct dossier *dossier;
	struct fact *kept;

	TRY(text_error(&journal->answer));
	TRY(dossier_of(journal, object, &dossier));
	fact.answer = (struct bytes){ (uint8_t *)journal->answer.data, journal->answer.size };
	fact.last = MAX(fact.first, fact.last);
	if (!fact.answer.size && (widens || fact_is_code(fact.kind)))
		return NULL;

	uint64_t hash = hash_add(hash_bytes(fact.answer.data, fact.answer.size), fact.kind);

	hash = hash_add(hash_add(hash, fact.group), widens ? 0 : fact.first);
	table_for_each_match(kept, &dossier->facts, hash) {
		if (same_answer(kept, &fact) && (widens || kept->first == fact.first)) {
			kept->first = MIN(kept->first, fact.first);
			kept->last = MAX(kept->last, fact.last);
			return NULL;
		}
	}
	if (fact.answer.size)
		fact.answer.data =
			TRY_ALLOC(arena_copy(&journal->arena, fact.answer.data, fact.answer.size));
	kept = TRY_ALLOC(arena_copy(&journal->arena, &fact, sizeof(fact)));
	return table_add(&dossier->facts, hash, kept);
}

static struct fact fact_at(enum fact_kind kind, struct place place)
{
	return (struct fact){ kind, place.version, place.offset.value };
}

struct error *journal_version(struct journal *journal, struct object *object,
			      struct file_offset offset, uint64_t time, uint64_t version)
{
	if (!version)
		return NULL;
	encode_number(new_answer(journal), version);
	return keep(journal, object, (struct fact){ FACT_VERSION, offset.value, time });
}

struct error *journal_covers(struct journal *journal, struct object *object,
			     struct file_offset offset, bool covers)
{
	if (!covers)
		return NULL;
	encode_number(new_answer(journal), covers);
	return keep(journal, object, (struct fact){ .kind = FACT_COVERS, .first = offset.value });
}

struct error *journal_segment(struct journal *journal, struct object *object, enum fact_kind kind,
			      uint64_t position, const struct segment *segment)
{
	encode_segment(new_answer(journal), segment);
	return keep(journal, object, (struct fact){ .kind = kind, .first = position });
}

struct error *journal_symbol(struct journal *journal, struct object *object, enum fact_kind kind,
			     struct place place, const struct symbol *symbol)
{
	struct dossier *dossier;

	TRY(dossier_of(journal, object, &dossier));
	if (symbol->name && !table_get(&dossier->symbol_starts, symbol->offset.value))
		TRY(table_add(&dossier->symbol_starts, symbol->offset.value, dossier));
	encode_symbol(new_answer(journal), symbol);
	return keep(journal, object, fact_at(kind, place));
}

struct error *journal_lines(struct journal *journal, struct object *object, struct place place,
			    const struct source_lines *lines)
{
	encode_lines(new_answer(journal), lines);
	TRY(keep(journal, object, fact_at(FACT_LINES, place)));
	encode_source_stamp(new_answer(journal), lines->levels.count ? lines->levels.items : NULL);
	return keep(journal, object, fact_at(FACT_SOURCE_STAMP, place));
}

struct error *journal_folded(struct journal *journal, struct object *object, struct place place,
			     const struct source_lines *others)
{
	if (!others->levels.count)
		return NULL;
	encode_lines(new_answer(journal), others);
	return keep(journal, object, fact_at(FACT_FOLDED, place));
}

struct error *journal_unwind_rule(struct journal *journal, struct object *object,
				  struct place place, const struct unwind_rule *rule)
{
	encode_unwind_rule(new_answer(journal), rule);
	return keep(journal, object, fact_at(FACT_UNWIND_RULE, place));
}

struct error *journal_code(struct journal *journal, struct object *object,
			   const struct code_request *request, const struct code_read *read)
{
	struct fact fact = fact_at(FACT_CODE + request->source, request->place);

	fact.last = fact.first + read->size - 1;
	encode_code(new_answer(journal), request, read);
	return keep(journal, object, fact);
}

struct error *journal_source_line(struct journal *journal, struct object *object, const char *path,
				  uint32_t number, const char *text)
{
	encode_string(new_answer(journal), text);
	return keep(journal, object,
		    (struct fact){ FACT_SOURCE_LINE, string_pool_add(&journal->strings, path),
				   number });
}

struct error *journal_source_withheld(struct journal *journal, struct object *object,
				      const char *path, const char *reason)
{
	encode_string(new_answer(journal), reason);
	return keep(
		journal, object,
		(struct fact){ FACT_SOURCE_WITHHELD, string_pool_add(&journal->strings, path) });
}

struct error *journal_catalog(struct journal *journal, const struct catalog *catalog)
{
	vec_for_each(entry, &catalog->objects) {
		const struct object *object = *entry;
		struct dossier *dossier;

		if (!object->verdicts.list.count && object->system->guest_pid == HOST_PID)
			continue;
		TRY(dossier_of(journal, object, &dossier));
		if (dossier->verdict_count)
			continue;
		dossier->verdict_count = object->verdicts.list.count;
		vec_for_each(judged, &object->verdicts.list)
			encode_verdict((struct encoder){ &dossier->verdicts, &journal->strings },
				       judged);
		TRY(text_error(&dossier->verdicts));
	}
	return NULL;
}

struct name_search {
	struct journal *journal;
	struct object *object;
	struct dossier *dossier;
};

static struct error *keep_name(void *context, const struct symbol *symbol)
{
	const struct name_search *search = context;

	if (!table_get(&search->dossier->symbol_starts, symbol->offset.value))
		return NULL;
	return journal_symbol(search->journal, search->object, FACT_NAME,
			      (struct place){ symbol->offset, symbol->version }, symbol);
}

struct error *journal_names(struct journal *journal, const struct catalog *catalog)
{
	vec_for_each(object, &catalog->objects) {
		struct name_search search = { journal, *object };

		TRY(dossier_of(journal, *object, &search.dossier));
		if (search.dossier->symbol_starts.count)
			TRY(object_each_symbol(*object, keep_name, &search));
	}
	return NULL;
}

/* Of two stretches of code that begin together, the longer comes first and takes in the other. */
static int compare_for_joining(const void *first, const void *second)
{
	const struct fact *a = first, *b = second;
	int order = compare_facts(a, b) ?: COMPARE(b->last, a->last);

	return order ?: COMPARE(b->answer.size, a->answer.size);
}

/* Whether `fact` can stand for `next` too. */
static bool take_in(struct fact *fact, const struct fact *next)
{
	if (fact_is_code(fact->kind))
		return fact->kind == next->kind && fact->group == next->group &&
		       next->last <= fact->last;
	if ((fact->kind > FACT_UNWIND_RULE && fact->kind != FACT_SOURCE_STAMP) ||
	    !same_answer(fact, next) || next->first - fact->last > NEIGHBOURLY)
		return false;
	fact->last = next->last;
	return true;
}

static struct error *write_facts(struct encoder to, const struct table *table)
{
	AUTO(vec_free) VEC(struct fact) facts = { 0 };
	const struct fact *each;
	uint64_t previous = 0;

	table_for_each(each, table)
		TRY(vec_push(&facts, *each));
	vec_sort(&facts, compare_for_joining);

	for (size_t i = 0; i < facts.count;) {
		struct fact fact = facts.items[i++];

		while (i < facts.count && take_in(&fact, &facts.items[i]))
			i++;
		/* "Not known" has done its work by keeping its neighbours apart. */
		if (!fact.answer.size)
			continue;
		encode_number(to, fact.kind);
		encode_number(to, fact.group);
		encode_number(to, fact.first - previous);
		encode_number(to, fact.last - fact.first);
		encode_bytes(to, fact.answer);
		previous = fact.first;
	}
	return text_error(to.out);
}

static struct bytes bytes_of(const struct text *text)
{
	return (struct bytes){ (const uint8_t *)text->data, text->size };
}

struct error *journal_write(struct journal *journal, struct text *memo)
{
	AUTO(text_free) struct text objects = { 0 };
	struct encoder to = { &objects, &journal->strings };

	vec_for_each(entry, &journal->dossiers) {
		const struct dossier *dossier = *entry;

		if (!dossier->facts.count && !dossier->verdict_count &&
		    dossier->guest_pid == HOST_PID)
			continue;
		encode_number(to, (uint32_t)dossier->guest_pid);
		encode_identity(to, &dossier->identity);
		encode_bytes(to, bytes_of(&dossier->verdicts));
		TRY(write_facts(new_answer(journal), &dossier->facts));
		encode_bytes(to, bytes_of(&journal->answer));
	}
	TRY(text_error(&objects));
	TRY(text_error(&journal->strings.pool));
	encode_bytes((struct encoder){ memo }, bytes_of(&journal->strings.pool));
	text_put(memo, objects.data, objects.size);
	return text_error(memo);
}
