#include "object/object.h"

#include "object/catalog.h"

struct error *object_version(struct object *object, struct file_offset offset, uint64_t time,
			     uint64_t *version)
{
	*version = 0;
	return OBJECT_ASK(ops, object, version, offset, time, version);
}

struct error *object_covers(struct object *object, struct file_offset offset, bool *covers)
{
	*covers = false;
	return OBJECT_ASK(ops, object, covers, offset, covers);
}

struct error *object_segment_at(struct object *object, struct file_offset offset,
				struct segment *segment)
{
	*segment = (struct segment){ 0 };
	return OBJECT_ASK(ops, object, segment_at, offset, segment);
}

struct error *object_segment_of(struct object *object, struct link_addr address,
				struct segment *segment)
{
	*segment = (struct segment){ 0 };
	return OBJECT_ASK(ops, object, segment_of, address, segment);
}

struct error *object_symbol_at(struct object *object, struct place place, struct symbol *symbol)
{
	*symbol = (struct symbol){ 0 };
	return OBJECT_ASK(ops, object, symbol_at, place, symbol);
}

struct error *object_has_one_symbol(struct object *object, struct file_offset first,
				    struct file_offset last, bool *answer)
{
	*answer = false;
	return OBJECT_ASK(ops, object, has_one_symbol, first, last, answer);
}

struct error *object_data_symbol_at(struct object *object, struct place place,
				    struct symbol *symbol)
{
	if (!object->own_ops->data_symbol_at)
		return object_symbol_at(object, place, symbol);
	*symbol = (struct symbol){ 0 };
	return OBJECT_ASK(ops, object, data_symbol_at, place, symbol);
}

struct error *object_per_cpu_symbol_at(struct object *object, uint64_t offset,
				       struct symbol *symbol)
{
	*symbol = (struct symbol){ 0 };
	return OBJECT_ASK(ops, object, per_cpu_symbol_at, offset, symbol);
}

struct error *object_each_symbol(struct object *object, symbol_visitor *visit, void *context)
{
	return OBJECT_ASK(ops, object, each_symbol, visit, context);
}

struct error *object_lines_of(struct object *object, struct place place, const char *symbol,
			      struct source_lines *lines)
{
	lines->levels.count = 0;
	lines->symbol = symbol;
	return OBJECT_ASK(own_ops, object, lines_at, place, lines);
}

struct error *object_lines_at(struct object *object, struct place place, struct source_lines *lines)
{
	struct symbol symbol = { 0 };

	/* The symbol only chooses among folded functions, so a wrapper is not shown it. */
	TRY(OBJECT_ASK(own_ops, object, symbol_at, place, &symbol));
	lines->levels.count = 0;
	lines->symbol = symbol.name;
	return OBJECT_ASK(ops, object, lines_at, place, lines);
}

struct error *object_folded_at(struct object *object, struct place place,
			       struct source_lines *others)
{
	others->levels.count = 0;
	return OBJECT_ASK(ops, object, folded_at, place, others);
}

struct error *object_unwind_rule_at(struct object *object, struct place place,
				    const struct unwind_rule **rule)
{
	*rule = NULL;
	return OBJECT_ASK(ops, object, unwind_rule_at, place, rule);
}

struct error *object_unwind_row_at(struct object *object, struct place place,
				   struct unwind_row *row)
{
	*row = (struct unwind_row){ NULL, place.offset, place.offset };
	if (object->ops->unwind_row_at)
		return object->ops->unwind_row_at(object, place.offset, row);
	return object_unwind_rule_at(object, place, &row->rule);
}

struct error *object_awaits_unwind_rule(struct object *object, struct place place, bool *awaits)
{
	/* An archive does not tell what was missing when it was made. */
	*awaits = catalog_substitute(object->system->catalog);
	return OBJECT_ASK(ops, object, awaits_unwind_rule, place, awaits);
}

struct error *object_read_code(struct object *object, const struct code_request *request,
			       struct code_read *result)
{
	*result = (struct code_read){ 0 };
	TRY(OBJECT_ASK(ops, object, read_code, request, result));
	return object_is_in_kernel(object) ? text_pokes_patch(object, request, result) : NULL;
}

struct error *object_patch_at(struct object *object, struct place place, enum patch_kind *kind)
{
	struct patch_site site = { 0 };

	TRY(OBJECT_ASK(ops, object, patch_at, place, &site));
	*kind = site.kind;
	return NULL;
}

struct error *object_reference_at(struct object *object, struct place place, size_t size,
				  struct reference *reference)
{
	*reference = (struct reference){ 0 };
	return OBJECT_ASK(ops, object, reference_at, place, size, reference);
}
