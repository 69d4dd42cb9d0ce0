#include "machine/listed_ids.h"

#include "object/names.h"

/* The header spells a kernel or a module in several ways, so those are listed by kind. */
struct listed_id {
	int32_t guest_pid;
	enum object_kind kind; /* KERNEL, MODULE, or FILE for all the rest */
	const char *name, *path;
	struct build_id id; /* none if several were listed under one name */
	bool is_repeated;
};

static uint64_t listed_id_hash(const struct listed_id *key)
{
	return hash_add(hash_add(hash_string(key->name), key->kind), (uint32_t)key->guest_pid);
}

static struct listed_id *find_listed(const struct listed_ids *ids, const struct listed_id *key)
{
	uint64_t hash = listed_id_hash(key);
	struct listed_id *listed;

	table_for_each_match(listed, &ids->by_name, hash)
		if (listed->guest_pid == key->guest_pid && listed->kind == key->kind &&
		    streq(listed->name, key->name))
			break;
	return listed;
}

static struct error *index_id(struct listed_ids *ids, const struct recorded_build_id *entry)
{
	struct module_name module = module_name_of(entry->path);
	struct listed_id key = {
		.guest_pid = HOST_PID,
		.kind = OBJECT_FILE,
		.name = entry->path,
		.path = entry->path,
		.id = entry->id,
	};

	if (mode_is_guest(entry->mode))
		key.guest_pid = entry->pid;
	if (mode_is_kernel(entry->mode) && path_is_module(entry->path)) {
		key.kind = OBJECT_MODULE;
		key.name = module.text;
	} else if (path_is_kernel(entry->path) ||
		   (mode_is_kernel(entry->mode) &&
		    (entry->path[0] == '/' || strstr(entry->path, "vmlinux")))) {
		key.kind = OBJECT_KERNEL;
		key.name = "";
	}

	struct listed_id *listed = find_listed(ids, &key);

	if (listed) {
		listed->is_repeated = true;
		/* Two containers may have different files at one path, and nothing says whose. */
		if (!build_id_matches(&listed->id, &key.id))
			listed->id = (struct build_id){ 0 };
		return NULL;
	}
	key.name = TRY_ALLOC(arena_strdup(&ids->arena, key.name));
	listed = TRY_ALLOC(arena_copy(&ids->arena, &key, sizeof(key)));
	TRY(vec_push(&ids->unannounced, listed));
	return table_add(&ids->by_name, listed_id_hash(listed), listed);
}

/*
 * The key's name is NULL for a kind of object that is never listed. A module's name is stored in
 * `module`.
 */
static struct listed_id key_of(const struct system *system, const struct identity *identity,
			       struct module_name *module)
{
	struct listed_id key = { system->guest_pid, OBJECT_FILE };

	switch (identity->kind) {
	case OBJECT_FILE:
		key.name = identity->path;
		break;
	case OBJECT_VDSO:
		key.name = identity->is_32_bit && !arch_is_32_bit(system->arch) ? "[vdso32]"
										: "[vdso]";
		break;
	case OBJECT_KERNEL:
		key.kind = OBJECT_KERNEL;
		key.name = "";
		break;
	case OBJECT_MODULE:
		*module = module_name_of(identity->path);
		key.kind = OBJECT_MODULE;
		key.name = module->text;
		break;
	case OBJECT_JIT:
	case OBJECT_DATA:
	case OBJECT_MOVED_TEXT:
	case OBJECT_ZIP:
	case OBJECT_KSYMBOL:
		break;
	}
	return key;
}

static struct error *index_new_ids(struct listed_ids *ids)
{
	const struct recording_info *info = ids->info;

	for (; ids->indexed_count < info->build_ids.count; ids->indexed_count++)
		TRY(index_id(ids, &info->build_ids.items[ids->indexed_count]));
	return NULL;
}

struct error *listed_ids_look_up(struct listed_ids *ids, const struct system *system,
				 struct identity *identity)
{
	struct module_name module;
	struct listed_id key = key_of(system, identity, &module);

	if (identity->build_id.size || !key.name)
		return NULL;
	TRY(index_new_ids(ids));

	const struct listed_id *listed = find_listed(ids, &key);

	if (!listed)
		return NULL;
	identity->build_id = listed->id;
	identity->build_id_is_listed = listed->id.size;
	if (key.kind != OBJECT_FILE && listed->path[0] == '/')
		identity->listed_path = listed->path;
	return NULL;
}

/* Objects of one name form a chain, so that any number of them take one entry of the table. */
struct waiting_object {
	struct object *object;
	struct waiting_object *next;
};

static struct error *add_waiting(struct listed_ids *ids, struct object *object)
{
	struct module_name module;
	struct listed_id key = key_of(object->system, &object->identity, &module);

	if (object->identity.build_id.size || !key.name)
		return NULL;

	struct waiting_object *first = table_get(&ids->waiting, listed_id_hash(&key));
	struct waiting_object *added = TRY_ALLOC(arena_new(&ids->arena, struct waiting_object));

	added->object = object;
	if (!first)
		return table_add(&ids->waiting, listed_id_hash(&key), added);
	added->next = first->next;
	first->next = added;
	return NULL;
}

static struct error *end_waiting(struct listed_ids *ids, const struct listed_id *listed)
{
	struct waiting_object *each = table_get(&ids->waiting, listed_id_hash(listed));

	if (each)
		table_remove(&ids->waiting, listed_id_hash(listed), each);
	for (; each; each = each->next)
		if (!each->object->verdicts.list.count)
			TRY(listed_ids_look_up(ids, each->object->system, &each->object->identity));
	return NULL;
}

struct error *listed_ids_catch_up(struct listed_ids *ids, struct catalog *catalog)
{
	TRY(index_new_ids(ids));
	while (ids->objects_seen < catalog->objects.count)
		TRY(add_waiting(ids, catalog->objects.items[ids->objects_seen++]));
	vec_for_each(listed, &ids->unannounced)
		TRY(end_waiting(ids, *listed));
	ids->unannounced.count = 0;
	return NULL;
}

bool listed_ids_repeat(const struct listed_ids *ids, const struct object *file)
{
	struct listed_id key = { file->system->guest_pid, OBJECT_FILE, file->identity.path };
	const struct listed_id *listed = find_listed(ids, &key);

	return listed && listed->is_repeated;
}

void listed_ids_free(struct listed_ids *ids)
{
	table_free(&ids->by_name);
	table_free(&ids->waiting);
	vec_free(&ids->unannounced);
	arena_free(&ids->arena);
}
