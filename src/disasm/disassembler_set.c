#include "disasm/disassembler_set.h"

struct error *disassembler_set_get(struct disassembler_set *set,
				   const struct disasm_options *options,
				   struct disassembler **disassembler)
{
	uint64_t key = (uint64_t)options->arch << 2 | (uint64_t)options->is_thumb << 1 |
		       options->intel_syntax;

	*disassembler = table_get(&set->by_options, key);
	if (*disassembler)
		return NULL;
	TRY(table_reserve(&set->by_options, 1));
	TRY(disassembler_create(options, disassembler));
	return table_add(&set->by_options, key, *disassembler);
}

void disassembler_set_free(struct disassembler_set *set)
{
	struct disassembler *disassembler;

	table_for_each(disassembler, &set->by_options)
		disassembler_destroy(disassembler);
	table_free(&set->by_options);
}
