/* Looks for a program by its build-id, or else its checksum: in the cache, and among open files. */
#include "object/build_id_cache.h"
#include "object/user/sources.h"

static struct build_id cache_id(const struct object *object, const struct user_sources *sources)
{
	struct build_id id = *identity_trusted_id(&object->identity);

	if (!id.size)
		id = checksum_cache_id(identity_checksum(&object->identity));
	return id.size ? id : sources->id;
}

void user_sources_put_cache_entry(struct text *path, const struct object *object,
				  const struct user_sources *sources)
{
	const char *cache = object->system->catalog->cache;
	struct build_id id = cache_id(object, sources);

	if (cache && id.size)
		build_id_put_path(path, cache, &id);
}

struct error *user_search_try_held(struct user_search *search)
{
	const struct table *held = search->object->system->catalog->options.held_files;
	struct build_id id = cache_id(search->object, search->sources);
	struct user_candidate file = { .kind = "held file" };
	const int *fd;

	if (held && id.size)
		table_for_each_match(fd, held, held_file_key(&id))
			TRY(user_search_try(search, file, "/proc/self/fd/%d", *fd));
	return NULL;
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
