#include "dataflow/access.h"

#include "base/sort.h"

static const struct memory_access unknown_access, no_access = { .kind = ACCESS_NONE };

const struct memory_access *access_at(const struct function_accesses *accesses, uint64_t position)
{
	const struct memory_access *items = accesses->items;
	size_t count = count_keys_up_to(items, accesses->count, sizeof(*items), position);

	if (count && position - items[count - 1].position < items[count - 1].length)
		return &items[count - 1];
	return position < accesses->size ? &no_access : &unknown_access;
}

const struct memory_access *access_sampled(const struct function_accesses *accesses,
					   uint64_t position, bool skids)
{
	const struct memory_access *own = access_at(accesses, position);

	if (!skids || own->skid == SKID_FROM_ITSELF || own == &unknown_access)
		return own;
	return own->skid == SKID_UNCLEAR ? &unknown_access : access_at(accesses, position - 1);
}

const char *access_type_name(const struct memory_access *access)
{
	static const char *const names[] = {
		[ACCESS_UNKNOWN] = "(unknown)",
		[ACCESS_NONE] = "(no memory access)",
		[ACCESS_STACK] = "(stack operation)",
		[ACCESS_CANARY] = "(stack canary)",
	};

	return access->kind == ACCESS_TYPED ? access->touched.type->name : names[access->kind];
}

void access_put(struct text *text, const struct memory_access *access)
{
	text_puts(text, access_type_name(access));
	if (access->kind != ACCESS_TYPED)
		return;
	if (type_has_members(access->touched.type)) {
		text_put_char(text, '.');
		type_put_fields(text, &access->touched);
	}
	if (access->variable) {
		text_puts(text, " (");
		text_put_safe(text, access->variable);
		text_put_char(text, ')');
	}
}
