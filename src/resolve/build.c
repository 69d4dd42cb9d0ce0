#include "resolve/build.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/hash.h"

/*
 * A recording's header lists one build-id for each path, but a path may have held two builds. If a
 * file with the listed id was rejected, this object is the other build. The verdicts are consulted
 * because archives keep them.
 */
static struct build_id known_id(struct object *object)
{
	const struct identity *identity = &object->identity;
	bool is_file = identity->kind == OBJECT_FILE;
	struct build_id id = is_file ? identity->build_id : *identity_trusted_id(identity);

	if (id.size && !identity->build_id_is_listed)
		return id;

	LOCK(&object->verdicts.lock);
	vec_for_each(judged, &object->verdicts.list) {
		/* A module's sources include some that bear the kernel's id. */
		if (is_file && verdict_accepts(judged->verdict) && judged->build_id.size)
			return judged->build_id;
		if (verdict_accepts(judged->verdict) &&
		    build_id_matches(&judged->build_id, &identity->build_id))
			return identity->build_id;
		if (judged->verdict == VERDICT_REJECTED && build_id_matches(&judged->build_id, &id))
			id.size = 0;
	}
	return id;
}

/* A device's number is left out, since each container's view of one file has its own. */
static uint64_t hash_of_file(const struct identity *identity)
{
	if (identity->kind == OBJECT_MODULE)
		return hash_add(hash_string(identity->path), identity->mapping.size);
	if (identity_checksum(identity))
		return hash_add(0, identity_checksum(identity));
	/* Memory that passes for a file, as that of some JITs does, is no build of anything. */
	if (!identity->inode || starts_with(identity->path, "/memfd:"))
		return hash_string(identity->path);
	return hash_add(hash_add(0, identity->inode), identity->inode_generation);
}

struct build_name object_build_name(struct object *object)
{
	struct build_name name = { 0 };

	if (!object_has_builds(object))
		return name;

	struct build_id id = known_id(object);

	if (!id.size) {
		snprintf(name.text, sizeof(name.text), "noid-%016" PRIx64,
			 hash_of_file(&object->identity));
		return name;
	}
	/* The id is padded or cut to the length that a recording can hold. */
	memset(name.text, '0', sizeof(name.text) - 1);
	memcpy(name.text, build_id_hex(&id).text, MIN(2 * (size_t)id.size, sizeof(name.text) - 1));
	return name;
}

struct error *object_copy_identity(struct object *object, struct arena *arena,
				   struct identity *copy)
{
	TRY(identity_copy(copy, &object->identity, arena));
	copy->build_id = known_id(object);
	copy->build_id_is_listed = copy->build_id_is_doubtful = false;
	return NULL;
}

bool is_name_in_build(const char *given, const char *name, struct object *object)
{
	if (!object || !starts_with(given, name))
		return false;

	const char *tag = given + strlen(name);

	return tag[0] == '@' && tag[1] && starts_with(object_build_name(object).text, tag + 1);
}

bool function_is_called(const struct function *function, const char *name)
{
	const struct symbol *symbol = &function->symbol;

	return streq(function->name, name) ||
	       is_name_in_build(name, function->name, function->object) ||
	       (symbol->name && !symbol->is_plt && streq(symbol->name, name));
}
