#include "resolve/address_facts.h"

#include "disasm/encoding.h"
#include "format/demangle.h"

static struct place place_before(struct place place)
{
	place.offset.value--;
	return place;
}

static struct error *may_follow_call(struct object *object, struct place place, bool *answer)
{
	uint8_t code[CALL_MAX_SIZE];
	struct code_request request = { place, UINT64_MAX, CODE_BEST, code, sizeof(code) };
	struct code_read read;

	request.place.offset.value -= sizeof(code);
	TRY(object_read_code(object, &request, &read));
	*answer = read.size < sizeof(code) || may_end_in_call(read.arch, code);
	return NULL;
}

/*
 * A call that never returns may end its function, so that the return address lies in what follows.
 * Only a function's own size shows that, or in the kernel the padding before the next.
 */
static struct error *find_caller(struct address_facts *facts, struct object *object,
				 struct place place)
{
	struct symbol *symbol = &facts->symbol, next;

	facts->is_return_address = true;
	if (object_is_in_kernel(object)) {
		TRY(object_symbol_at(object, place, symbol));
		if (!symbol->name || !starts_with(symbol->name, "__pfx_"))
			return NULL;
		return object_symbol_at(object, place_before(place), symbol);
	}
	TRY(object_symbol_at(object, place_before(place), symbol));
	if (!symbol->name || symbol->is_label)
		return object_symbol_at(object, place, symbol);
	if (place.offset.value - symbol->offset.value < symbol->size)
		return NULL;

	/* Without frame pointers a chain also picks up pointers to functions. */
	TRY(object_symbol_at(object, place, &next));
	if (next.name)
		TRY(may_follow_call(object, place, &facts->is_return_address));
	if (!facts->is_return_address)
		*symbol = next;
	return NULL;
}

struct error *address_facts_gather(struct address_facts *facts, struct object *object,
				   struct place place, enum address_role role, bool with_lines)
{
	if (role == ADDRESS_DATA)
		return object_data_symbol_at(object, place, &facts->symbol);
	TRY(role == ADDRESS_RETURN ? find_caller(facts, object, place)
				   : object_symbol_at(object, place, &facts->symbol));
	if (with_lines)
		TRY(object_lines_at(object, facts->is_return_address ? place_before(place) : place,
				    &facts->lines));
	if (facts->lines.levels.count)
		facts->inlined_count = facts->lines.levels.count - 1;
	return NULL;
}

void address_facts_free(struct address_facts *facts)
{
	vec_free(&facts->lines.levels);
}

static void put_name(struct text *names, const char *name, const struct resolve_options *options)
{
	if (options->no_demangle)
		text_put_safe(names, name);
	else
		text_put_demangled(names, name, options->parameters);
}

void put_function_name(struct text *names, const struct address_facts *facts, struct place place,
		       const struct resolve_options *options)
{
	if (facts->symbol.name) {
		put_name(names, facts->symbol.name, options);
		text_puts(names, facts->symbol.is_plt ? "@plt" : "");
	} else {
		text_puts(names, "0x");
		text_put_hex_digits(names, address_facts_start(facts, place).value, 16);
	}
	text_put_char(names, '\0');
}

void put_inlined_names(struct text *names, const struct address_facts *facts,
		       const struct resolve_options *options)
{
	for (size_t i = 0; i < facts->inlined_count; i++) {
		put_name(names, facts->lines.levels.items[i].function ?: "[unknown]", options);
		text_put_char(names, '\0');
	}
}
