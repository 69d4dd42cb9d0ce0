#include "tasks/cache_kernel.h"

#include "base/file.h"
#include "base/limits.h"
#include "base/scan.h"
#include "object/names.h"
#include "tasks/cache_store.h"

/* Per-CPU variables may be listed first, at small addresses; hidden ones are all zero. */
static bool shows_addresses(const struct contents *kallsyms)
{
	struct line_scanner scanner = line_scanner_over(kallsyms->data, kallsyms->size);
	uint64_t address = 0;

	for (struct slice line; !address && scan_line(&scanner, &line);)
		scan_hex(&line, &address);
	return address;
}

struct error *cache_store_kallsyms(const char *cache, const char *root)
{
	AUTO(contents_free) struct contents kallsyms = { 0 };
	struct cache_entry entry = { .name = HOST_KERNEL_NAME };

	TRY(path_read_all(root, "/proc/kallsyms", LIMIT_TEXT_FILE, &kallsyms));
	if (!shows_addresses(&kallsyms))
		return NULL;
	TRY(cache_identify_kernel(root, &entry));
	return cache_store(cache, &entry, "kallsyms",
			   (struct bytes){ kallsyms.data, kallsyms.size });
}
