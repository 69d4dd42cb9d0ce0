/* Looks for a program in the build-id cache: under its build-id, or else under its checksum. */
#include "object/build_id_cache.h"
#include "object/user/sources.h"

void user_sources_put_cache_entry(struct text *path, const struct object *object,
				  const struct user_sources *sources)
{
	const char *cache = object->system->catalog->cache;
	struct build_id id = *identity_trusted_id(&object->identity);

	if (!id.size)
		id = checksum_cache_id(identity_checksum(&object->identity));
	if (!id.size)
		id = sources->id;
	if (cache && id.size)
		build_id_put_path(path, cache, &id);
}

struct error *user_search_try_cache(struct user_search *search, const char *member)
{
	bool is_abridged = ends_with(member, ".abridged");
	struct user_candidate copy = {
		.kind = is_abridged ? "cached symbols" : "cached copy",
		.is_long_shot = is_abridged || !search->wants_code,
		.is_abridged = is_abridged,
	};
	AUTO(text_free) struct text entry = { 0 };

	user_sources_put_cache_entry(&entry, search->object, search->sources);
	TRY(text_error(&entry));
	return entry.size ? user_search_try(search, copy, "%s/%s", text_string(&entry), member)
			  : NULL;
}
