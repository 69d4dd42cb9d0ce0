#include "format/kernel/kallsyms_table.h"

#include "base/pages.h"

/* It is followed by `count` addresses, as many offsets of names, and the names. */
struct kallsyms_table_header {
	struct kernel_landmarks landmarks;
	uint64_t first_code, last_code;
	uint64_t count;
};

/* A name is stored as an entry has it: after its type, and before a NUL. */
static size_t stored_size(const struct kallsyms_entry *entry)
{
	return strlen(entry->name) + 2;
}

void kallsyms_table_put(struct text *out, const struct kallsyms *kallsyms)
{
	const struct kallsyms_group *core = &kallsyms->core;
	struct kallsyms_table_header header = { kallsyms->landmarks, core->first_code,
						core->last_code, core->entries.count };
	uint32_t offset = 0;

	text_put(out, &header, sizeof(header));
	vec_for_each(entry, &core->entries)
		text_put(out, &entry->address, sizeof(entry->address));
	vec_for_each(entry, &core->entries) {
		text_put(out, &offset, sizeof(offset));
		offset += (uint32_t)stored_size(entry);
	}
	vec_for_each(entry, &core->entries)
		text_put(out, entry->name - 1, stored_size(entry));
}

static struct error *damaged(const char *name)
{
	return error_new(ERROR_BAD_INPUT, "%s: cut short or damaged", name);
}

struct error *kallsyms_table_parse(struct bytes table, const char *name, struct kallsyms *kallsyms)
{
	struct cursor cursor = cursor_over(table.data, table.size, false);
	struct kallsyms_group *core = &kallsyms->core;
	struct kallsyms_table_header header;

	*kallsyms = (struct kallsyms){ 0 };
	if (table.size <= sizeof(header) || table.data[table.size - 1] != '\0')
		return damaged(name);
	memcpy(&header, cursor_take(&cursor, sizeof(header)), sizeof(header));
	if (!header.count || header.count >= cursor.left / (sizeof(uint64_t) + sizeof(uint32_t)))
		return damaged(name);

	size_t count = (size_t)header.count;
	const void *addresses = cursor_take(&cursor, count * sizeof(uint64_t));
	const void *offsets = cursor_take(&cursor, count * sizeof(uint32_t));
	size_t last_offset = cursor.left - 2;
	const char *names = cursor_take(&cursor, cursor.left);
	struct kallsyms_entry *entries = TRY_ALLOC(calloc_resident(count, sizeof(*entries)));

	kallsyms->landmarks = header.landmarks;
	*core = (struct kallsyms_group){ .entries = { entries, count, count },
					 .first_code = header.first_code,
					 .last_code = header.last_code };
	for (size_t i = 0; i < count; i++) {
		if (load_u32(offsets, i) > last_offset)
			return damaged(name);
		entries[i] = (struct kallsyms_entry){ load_u64(addresses, i),
						      names + load_u32(offsets, i) + 1 };
	}
	return key_guide_build(&core->guide, entries, count, sizeof(*entries));
}
