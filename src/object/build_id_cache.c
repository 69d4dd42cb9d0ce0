#include "object/build_id_cache.h"

void build_id_put_path(struct text *path, const char *directory, const struct build_id *id)
{
	struct build_id_hex hex = build_id_hex(id);

	text_printf(path, "%s/.build-id/%.2s/%s", directory, hex.text, hex.text + 2);
}

void build_id_cache_path(struct text *path, const char *cache, const struct build_id *id,
			 const char *member)
{
	build_id_put_path(path, cache, id);
	text_printf(path, "/%s", member);
}
