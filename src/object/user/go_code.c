#include "object/user/go_code.h"

#include "format/go/go_module.h"

static struct error *load(void *value, const void *elf)
{
	struct go_code *code = value;

	if (!go_table_find(elf, &code->table))
		code->table = (struct go_table){ 0 };
	return NULL;
}

static void free_code(void *value)
{
	go_rules_free(&((struct go_code *)value)->rules);
}

static size_t code_bytes(const void *value)
{
	const struct go_rules *rules = &((const struct go_code *)value)->rules;

	return table_bytes(&rules->by_frame) + arena_bytes(&rules->arena);
}

struct error *go_code_get(const struct user_source *program, struct go_code **code)
{
	static const struct store_kind kind = { sizeof(**code), load, free_code, code_bytes };

	*code = NULL;
	if (!program || !go_table_may_be_in(program->elf))
		return NULL;
	TRY(store_get(object_lease(program->object), &(struct store_key){ &kind, { program->elf } },
		      program->elf, code));
	if (!(*code)->table.file)
		*code = NULL;
	return NULL;
}
