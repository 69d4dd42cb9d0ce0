#include "object/object.h"

#include "object/catalog.h"
#include "object/memo/journal.h"

/* Asks the object's kind, which need not know. */
#define ASK(object, operation, ...) \
	((object)->ops->operation ? (object)->ops->operation(object, __VA_ARGS__) : NULL)

/* While an archive is made, its journal keeps every answer. */
#define KEEP(object, note, ...)                                                          \
	(unlikely((object)->system->catalog->options.journal)                            \
		 ? note((object)->system->catalog->options.journal, object, __VA_ARGS__) \
		 : NULL)

struct error *object_version(struct object *object, struct file_offset offset, uint64_t time,
			     uint64_t *version)
{
	*version = 0;
	TRY(ASK(object, version, offset, time, version));
	return KEEP(object, journal_version, offset, time, *version);
}

struct error *object_covers(struct object *object, struct file_offset offset, bool *covers)
{
	*covers = false;
	TRY(ASK(object, covers, offset, covers));
	return KEEP(object, journal_covers, offset, *covers);
}

struct error *object_segment_at(struct object *object, struct file_offset offset,
				struct segment *segment)
{
	*segment = (struct segment){ 0 };
	TRY(ASK(object, segment_at, offset, segment));
	return KEEP(object, journal_segment, FACT_SEGMENT_AT, offset.value, segment);
}

struct error *object_segment_of(struct object *object, struct link_addr address,
				struct segment *segment)
{
	*segment = (struct segment){ 0 };
	TRY(ASK(object, segment_of, address, segment));
	return KEEP(object, journal_segment, FACT_SEGMENT_OF, address.value, segment);
}

struct error *object_symbol_at(struct object *object, struct place place, struct symbol *symbol)
{
	*symbol = (struct symbol){ 0 };
	TRY(ASK(object, symbol_at, place, symbol));
	return KEEP(object, journal_symbol, FACT_SYMBOL, place, symbol);
}

struct error *object_has_one_symbol(struct object *object, struct file_offset first,
				    struct file_offset last, bool *answer)
{
	*answer = false;
	return ASK(object, has_one_symbol, first, last, answer);
}

struct error *object_data_symbol_at(struct object *object, struct place place,
				    struct symbol *symbol)
{
	if (!object->ops->data_symbol_at)
		return object_symbol_at(object, place, symbol);
	*symbol = (struct symbol){ 0 };
	TRY(object->ops->data_symbol_at(object, place, symbol));
	return KEEP(object, journal_symbol, FACT_DATA_SYMBOL, place, symbol);
}

struct error *object_per_cpu_symbol_at(struct object *object, uint64_t offset,
				       struct symbol *symbol)
{
	*symbol = (struct symbol){ 0 };
	TRY(ASK(object, per_cpu_symbol_at, offset, symbol));
	return KEEP(object, journal_symbol, FACT_PER_CPU_SYMBOL,
		    (struct place){ FILE_OFFSET(offset) }, symbol);
}

struct error *object_each_symbol(struct object *object, symbol_visitor *visit, void *context)
{
	return ASK(object, each_symbol, visit, context);
}

struct error *object_lines_of(struct object *object, struct place place, const char *symbol,
			      struct source_lines *lines)
{
	lines->levels.count = 0;
	lines->symbol = symbol;
	return ASK(object, lines_at, place, lines);
}

struct error *object_lines_at(struct object *object, struct place place, struct source_lines *lines)
{
	struct symbol symbol = { 0 };

	TRY(ASK(object, symbol_at, place, &symbol));
	TRY(object_lines_of(object, place, symbol.name, lines));
	return KEEP(object, journal_lines, place, lines);
}

struct error *object_folded_at(struct object *object, struct place place,
			       struct source_lines *others)
{
	others->levels.count = 0;
	TRY(ASK(object, folded_at, place, others));
	return KEEP(object, journal_folded, place, others);
}

struct error *object_unwind_rule_at(struct object *object, struct place place,
				    const struct unwind_rule **rule)
{
	*rule = NULL;
	TRY(ASK(object, unwind_rule_at, place, rule));
	return KEEP(object, journal_unwind_rule, place, *rule);
}

struct error *object_read_code(struct object *object, const struct code_request *request,
			       struct code_read *read)
{
	*read = (struct code_read){ 0 };
	TRY(ASK(object, read_code, request, read));
	TRY(KEEP(object, journal_code, request, read));
	return object_is_in_kernel(object) ? text_pokes_patch(object, request, read) : NULL;
}
