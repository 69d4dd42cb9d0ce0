#include "record/cache/cache_kernel.h"

#include <stdio.h>
#include <unistd.h>

#include "object/build_id_cache.h"
#include "object/kernel/module/kept.h"
#include "object/kernel/sources.h"
#include "object/names.h"
#include "record/cache/cache_store.h"

struct error *cache_store_module(const char *cache, const struct kept_member *member)
{
	char name[sizeof(struct module_name) + 2];

	if (streq(member->name, KEPT_FILE) ? cache_has_elf(cache, &member->build_id, KEPT_FILE)
					   : cache_has(cache, &member->build_id, member->name))
		return NULL;
	snprintf(name, sizeof(name), "[%s]", member->module);
	return cache_store(cache, &(struct cache_entry){ member->build_id, name }, member->name,
			   member->contents);
}

static struct error *store_member(void *cache, const struct kept_member *member)
{
	return cache_store_module(cache, member);
}

/* perf opens the member `kallsyms`, so the latest boot's copy is stored under both names. */
static struct error *store_for_boot(const char *cache, const struct cache_entry *entry,
				    const struct kernel_lists *lists)
{
	struct bytes text = { lists->kallsyms_text.data, lists->kallsyms_text.size };
	struct boot_member member =
		cached_kallsyms_of_boot(RUNTIME_ADDR(landmarks_start(&lists->kallsyms.landmarks)));
	AUTO(text_free) struct text latest = { 0 };
	AUTO(text_free) struct text own = { 0 };

	TRY(cache_store(cache, entry, "kallsyms", text));
	build_id_cache_path(&latest, cache, &entry->id, "kallsyms");
	build_id_cache_path(&own, cache, &entry->id, member.name);
	TRY(text_error(&latest) ?: text_error(&own));
	unlink(text_string(&own));
	if (link(text_string(&latest), text_string(&own)) == 0)
		return NULL;
	return cache_store(cache, entry, member.name, text);
}

struct error *cache_store_boot(const char *cache, const struct kernel_lists *lists)
{
	struct cache_entry entry = { .name = HOST_KERNEL_NAME };

	if (lists->kallsyms.is_restricted)
		return NULL;
	TRY(cache_identify_kernel(lists->root, &entry));
	return store_for_boot(cache, &entry, lists);
}

struct error *cache_store_kallsyms(const char *cache, const char *root)
{
	AUTO(kernel_lists_free) struct kernel_lists lists = { 0 };

	TRY(kernel_lists_read(root, &lists));
	TRY(kernel_lists_each_member(&lists, store_member, (void *)cache));
	return cache_store_boot(cache, &lists);
}
