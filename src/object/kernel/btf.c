#include "object/kernel/btf.h"

#include "base/limits.h"
#include "object/names.h"

#define KIND "BTF"

struct stored_btf {
	struct btf_types *types;
};

struct btf_search {
	struct shared_btf *btf;
	struct object *object;
	const struct elf_file *file;

	struct btf_request request;
	const struct stored_btf *kernel;
	struct table names;
};

static struct error *load_btf(void *value, const void *context)
{
	return btf_types_create(context, &((struct stored_btf *)value)->types);
}

static void free_btf(void *value)
{
	btf_types_destroy(((struct stored_btf *)value)->types);
}

static size_t btf_bytes(const void *value)
{
	return btf_types_memory(((const struct stored_btf *)value)->types);
}

static const struct store_kind btf_kind = { sizeof(struct stored_btf), load_btf, free_btf,
					    btf_bytes };

static struct error *get_stored(struct btf_search *search, struct store_key *key)
{
	struct object *object = search->object;
	struct error *error =
		store_get(object_lease(object), key, &search->request, &search->btf->stored);

	return error ? object_note_failure(object, KIND, search->request.path, error) : NULL;
}

static struct error *try_file(struct btf_search *search)
{
	const struct elf_file *file = search->file;
	const struct elf_section *own = file ? elf_file_section(file, ".BTF") : NULL;
	const struct elf_section *base = own ? elf_file_section(file, ".BTF.base") : NULL;
	bool needs_kernel = search->object->identity.kind == OBJECT_MODULE && !base;

	if (!own || !own->data.size || (needs_kernel && !search->kernel))
		return NULL;
	search->request.path = file->path;
	search->request.data = own->data;
	search->request.arch = file->arch;
	search->request.distilled_base = base ? base->data : (struct bytes){ 0 };
	return get_stored(search, &(struct store_key){ &btf_kind, { file, search->kernel } });
}

/* /sys describes whatever runs now, so only a build-id ties it to the recording. */
static struct error *is_running(struct object *object, const char *name, bool *answer)
{
	const struct build_id *recorded = recorded_build_id(object);
	const struct module_id *module = NULL;
	struct kernel_snapshot *root;

	TRY(kernel_snapshot_for(object, SNAPSHOT_ROOT, &root));
	if (object->identity.kind == OBJECT_MODULE && root->has_sysfs)
		TRY(snapshot_module_id(root, name, &module));
	*answer = recorded &&
		  build_id_matches(recorded, module ? &module->build_id : &root->build_id);
	return NULL;
}

static struct error *try_sysfs(struct btf_search *search)
{
	struct object *object = search->object;
	bool is_module = object->identity.kind == OBJECT_MODULE, may_use;
	struct module_name name = module_name_of(is_module ? object->identity.path : "vmlinux");
	AUTO(contents_free) struct contents contents = { 0 };
	AUTO(text_free) struct text path = { 0 };
	struct store_key key = { &btf_kind, { search->kernel } };

	TRY(is_running(object, name.text, &may_use));
	if (!may_use || (is_module && !search->kernel))
		return NULL;
	text_printf(&path, "/sys/kernel/btf/%s", name.text);
	search->request = (struct btf_request){ text_string(&path), .arch = object->system->arch,
						search->request.kernel };
	TRY(text_error(&path));
	TRY(error_tolerate(
		path_read_all(object->system->root, path.data, LIMIT_TEXT_FILE, &contents)));
	if (!contents.size)
		return NULL;
	search->request.data = (struct bytes){ contents.data, contents.size };
	store_key_add(&key, &object->identity.build_id, sizeof(struct build_id));
	store_key_add_number(&key, hash_bytes(contents.data, contents.size));
	store_key_add_number(&key, search->request.arch);
	return get_stored(search, &key);
}

static struct error *note_name(void *context, const struct symbol *symbol)
{
	struct btf_search *search = context;
	uint64_t key = hash_string(symbol->name);
	struct table *table =
		table_get(&search->names, key) ? &search->btf->shared_names : &search->names;

	return table_get(table, key) ? NULL : table_add(table, key, symbol->name);
}

static struct error *find(void *context)
{
	struct btf_search *search = context;
	struct object *object = search->object;
	const struct shared_btf *kernel = NULL;
	struct kernel_sources *sources;

	TRY(kernel_sources_of(object->system, &sources));
	if (object->identity.kind == OBJECT_MODULE && sources->kernel)
		TRY(kernel_object_btf(sources->kernel, &kernel));
	search->kernel = kernel ? kernel->stored : NULL;
	search->request.kernel = kernel ? kernel->types : NULL;
	TRY(try_file(search));
	if (!search->btf->stored)
		TRY(try_sysfs(search));
	if (!search->btf->stored)
		return NULL;
	search->btf->types = search->btf->stored->types;
	return OBJECT_ASK(own_ops, object, each_symbol, note_name, search);
}

struct error *shared_btf_get(struct shared_btf *btf, struct object *object,
			     const struct elf_file *file, const struct shared_btf **found)
{
	struct btf_search search = { btf, object, file };
	struct error *error = once_run(&btf->once, find, &search);

	table_free(&search.names);
	*found = btf->types ? btf : NULL;
	return error;
}

void shared_btf_free(struct shared_btf *btf)
{
	table_free(&btf->shared_names);
}
