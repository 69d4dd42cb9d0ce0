#include "format/kernel/btf_types.h"

#include <bpf/btf.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/limits.h"
#include "base/lock.h"
#include "base/table.h"
#include "disasm/effect.h"

struct btf_types {
	struct type_source source;
	struct type_reader reader;
	pthread_mutex_t lock;
	const struct calling_convention *convention;
	struct btf *btf, *distilled_base;
	struct btf_types *kernel;
	size_t size;
	/* The ids of its own functions, variables and structs, as pointers, by name_key(). */
	struct table by_name;
	struct table made; /* by the address of libbpf's record */
};

/* One type in one BTF. */
struct btf_ref {
	const struct btf *btf;
	uint32_t id;
};

static const struct btf_type *record_of(struct btf_ref ref)
{
	return ref.btf && ref.id ? btf__type_by_id(ref.btf, ref.id) : NULL;
}

static const char *name_at(const struct btf *btf, uint32_t offset)
{
	return btf__name_by_offset(btf, offset) ?: "";
}

static uint64_t name_key(unsigned kind, const char *name)
{
	return hash_add(hash_bytes(name, strnlen(name, LIMIT_TYPE_NAME)), kind);
}

/* Finds nothing if several have the name, since nothing tells which one is meant. */
static struct btf_ref find_named(const struct btf_types *types, unsigned kind, const char *name)
{
	uintptr_t id = (uintptr_t)table_get(&types->by_name, name_key(kind, name));
	struct btf_ref ref = { types->btf, (uint32_t)id };

	if (!id && types->kernel)
		return find_named(types->kernel, kind, name);
	return record_of(ref) && streq(name_at(ref.btf, record_of(ref)->name_off), name)
		       ? ref
		       : (struct btf_ref){ 0 };
}

static const struct data_type *type_of(struct btf_types *types, struct btf_ref ref);

static const struct data_type *make_type(struct btf_types *types, struct btf_ref ref)
{
	const struct btf_type *record = record_of(ref);
	const char *name = name_at(ref.btf, record->name_off);
	struct type_reader *reader = &types->reader;
	struct btf_ref inner = { ref.btf, record->type };
	struct data_type plain = { TYPE_SCALAR, .size = record->size, .unit = ref.btf,
				   .reference = ref.id };

	switch (btf_kind(record)) {
	case BTF_KIND_INT:
	case BTF_KIND_FLOAT:
		return type_make(reader, plain, NULL, name);
	case BTF_KIND_ENUM:
	case BTF_KIND_ENUM64:
		return type_make(reader, plain, "enum", name);
	case BTF_KIND_STRUCT:
	case BTF_KIND_UNION:
		plain.kind = btf_is_union(record) ? TYPE_UNION : TYPE_STRUCT;
		return type_make(reader, plain, btf_is_union(record) ? "union" : "struct", name);
	case BTF_KIND_FWD:
		return type_make(reader, (struct data_type){ 0 },
				 btf_kflag(record) ? "union" : "struct", name);
	case BTF_KIND_PTR:
		return type_make_pointer(reader, type_of(types, inner), sizeof(uint64_t));
	case BTF_KIND_ARRAY:
		inner.id = btf_array(record)->type;
		return type_make_array(reader, type_of(types, inner), btf_array(record)->nelems);
	case BTF_KIND_TYPEDEF:
		return type_make_alias(reader, type_of(types, inner), name);
	case BTF_KIND_FUNC_PROTO:
		return type_make_function(reader, type_of(types, inner));
	case BTF_KIND_DATASEC:
	case BTF_KIND_DECL_TAG:
		return &opaque_type;
	default: /* a qualifier, a tag, a function or a variable */
		return type_of(types, inner);
	}
}

static const struct data_type *type_of(struct btf_types *types, struct btf_ref ref)
{
	uintptr_t key = (uintptr_t)record_of(ref);
	const struct data_type *type = table_get(&types->made, key);

	if (type || !key || types->reader.depth >= LIMIT_TYPE_NESTING)
		return type ?: &opaque_type;
	types->reader.depth++;
	type = make_type(types, ref);
	types->reader.depth--;
	if (!table_get(&types->made, key))
		types->reader.failed |= table_add(&types->made, key, type) != NULL;
	return type;
}

/* A distilled base has only the names and sizes of the kernel's structs. */
static struct btf_ref complete(const struct btf_types *types, struct btf_ref ref)
{
	const struct btf_type *stub = record_of(ref);

	if (!types->distilled_base || !types->kernel || btf_vlen(stub))
		return ref;

	struct btf_ref full =
		find_named(types->kernel, btf_kind(stub), name_at(ref.btf, stub->name_off));

	return record_of(full) && (!stub->size || stub->size == record_of(full)->size) ? full : ref;
}

static void read_members(struct type_reader *reader, struct data_type *type,
			 struct type_members *members)
{
	struct btf_types *types = container_of(reader, struct btf_types, reader);
	struct btf_ref ref =
		complete(types, (struct btf_ref){ type->unit, (uint32_t)type->reference });
	const struct btf_type *record = record_of(ref);

	type->size = record->size;
	for (uint32_t i = 0; i < btf_vlen(record); i++) {
		const struct btf_member *member = &btf_members(record)[i];

		type_add_member(reader, members,
				(struct type_member){
					btf_member_bit_offset(record, i),
					name_at(ref.btf, member->name_off),
					type_of(types, (struct btf_ref){ ref.btf, member->type }),
					btf_member_bitfield_size(record, i),
				});
	}
}

static const struct data_type *loaded_type(struct btf_types *types, struct btf_ref ref)
{
	return type_load(&types->reader, type_of(types, ref));
}

/* Static functions of one name may differ, and BTF describes one of them. */
static const char *sure_name(const struct global_symbol *symbol)
{
	return symbol->name && !symbol->has_namesake ? symbol->name : "";
}

/* The parameters are placed for as long as each takes one general register, as nearly all do. */
static void list_parameters(struct type_source *source, const struct global_symbol *function,
			    struct variable_places *places)
{
	struct btf_types *types = container_of(source, struct btf_types, source);
	const uint8_t *registers = types->convention->arguments;
	struct btf_ref ref = find_named(types, BTF_KIND_FUNC, sure_name(function));
	const struct btf_type *prototype =
		record_of(ref) ? record_of((struct btf_ref){ ref.btf, record_of(ref)->type })
			       : NULL;

	/* x86 passes the address of a large result as a hidden first argument. */
	if (!prototype || !btf_is_func_proto(prototype) ||
	    loaded_type(types, (struct btf_ref){ ref.btf, prototype->type })->size > 16)
		return;
	for (size_t i = 0; i < MIN(btf_vlen(prototype), sizeof(types->convention->arguments));
	     i++) {
		const struct btf_param *parameter = &btf_params(prototype)[i];
		struct variable_place place = {
			function->start,
			function->start + 1,
			loaded_type(types, (struct btf_ref){ ref.btf, parameter->type }),
			name_at(ref.btf, parameter->name_off),
			.dwarf_register = registers[i] - DWARF_REGISTER(0),
		};

		if (!registers[i] || !place.type->size || place.type->size > sizeof(uint64_t))
			return;
		types->reader.failed |= vec_push(&places->list, place) != NULL;
	}
}

static struct global global_named(struct type_source *source, const char *name)
{
	struct btf_types *types = container_of(source, struct btf_types, source);
	struct btf_ref ref = find_named(types, BTF_KIND_FUNC, name);

	if (!ref.id)
		ref = find_named(types, BTF_KIND_VAR, name);
	if (!ref.id)
		return (struct global){ 0 };
	return (struct global){ loaded_type(types, ref),
				name_at(ref.btf, record_of(ref)->name_off) };
}

static struct global global_at(struct type_source *source, uint64_t address UNUSED,
			       const struct global_symbol *symbol)
{
	struct global global = global_named(source, sure_name(symbol));

	global.address = symbol->start;
	return global;
}

static const struct data_type *struct_named(struct type_source *source, const char *tag)
{
	struct btf_types *types = container_of(source, struct btf_types, source);
	struct btf_ref ref = find_named(types, BTF_KIND_STRUCT, tag);

	return ref.id ? loaded_type(types, ref) : NULL;
}

static void close_source(struct type_source *source)
{
	struct btf_types *types = container_of(source, struct btf_types, source);

	if (types->reader.failed)
		table_free(&types->made);
	types->reader.failed = false;
	pthread_mutex_unlock(&types->lock);
}

struct type_source *btf_types_open(struct btf_types *types)
{
	lock_acquire(&types->lock);
	return &types->source;
}

static struct error *index_names(struct btf_types *types)
{
	const struct btf *base = btf__base_btf(types->btf);

	for (uint32_t id = base ? btf__type_cnt(base) : 1; id < btf__type_cnt(types->btf); id++) {
		const struct btf_type *record = btf__type_by_id(types->btf, id);

		if (!record->name_off ||
		    !(btf_is_func(record) || btf_is_var(record) || btf_is_composite(record)))
			continue;

		uint64_t key = name_key(btf_kind(record), name_at(types->btf, record->name_off));
		const void *namesake = table_get(&types->by_name, key);

		if (namesake)
			table_remove(&types->by_name, key, namesake);
		/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
		TRY(table_add(&types->by_name, key,
			      (void *)(uintptr_t)(namesake ? UINT32_MAX : id)));
	}
	return NULL;
}

/* libbpf 1.1 takes BTF that adds to another only from a file. */
static struct btf *parse(struct bytes data, struct btf *base)
{
	char path[32];

	if (!base)
		return btf__new(data.data, (uint32_t)MIN(data.size, UINT32_MAX));

	int fd = memfd_create("btf", MFD_CLOEXEC);
	bool is_written = fd >= 0 && write(fd, data.data, data.size) == (ssize_t)data.size;

	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);

	struct btf *btf = is_written ? btf__parse_raw_split(path, base) : NULL;
	int errnum = errno;

	if (fd >= 0)
		close(fd);
	errno = errnum;
	return btf;
}

DEFINE_AUTO(btf_types_destroy, struct btf_types)

struct error *btf_types_create(const struct btf_request *request, struct btf_types **result)
{
	AUTO(btf_types_destroyp) struct btf_types *types = TRY_ALLOC(malloc(sizeof(*types)));
	struct btf *base = request->kernel ? request->kernel->btf : NULL;

	*types = (struct btf_types){
		.source = { &types->reader, list_parameters, global_at, global_named, struct_named,
			    close_source },
		.reader = { read_members },
		.convention = convention_of(request->arch),
		.kernel = request->kernel,
		.size = request->data.size,
	};
	if (!types->convention)
		return error_new(ERROR_UNSUPPORTED, "%s: types are not followed on %s",
				 request->path, arch_name(request->arch));
	if (request->distilled_base.size)
		base = types->distilled_base = parse(request->distilled_base, NULL);
	if (base || !request->distilled_base.size)
		types->btf = parse(request->data, base);
	if (!types->btf)
		return error_system(errno, "%s: its BTF cannot be read", request->path);
	TRY(index_names(types));
	*result = TAKE(types);
	return NULL;
}

void btf_types_destroy(struct btf_types *types)
{
	if (!types)
		return;
	btf__free(types->btf);
	btf__free(types->distilled_base);
	table_free(&types->by_name);
	table_free(&types->made);
	arena_free(&types->reader.arena);
	free(types);
}

size_t btf_types_memory(const struct btf_types *types)
{
	return types->size + table_bytes(&types->by_name) + table_bytes(&types->made) +
	       arena_bytes(&types->reader.arena);
}
