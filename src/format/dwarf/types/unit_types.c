/* The type source of a unit: opening it, and finding globals. */
#include "format/dwarf/types/unit_types.h"

struct unit_index {
	struct once once;
	const struct dwarf_unit *unit;
	struct die_index index;
};

static const struct die_index no_index;

bool unit_types_succeeded(struct unit_types *types, struct error *error)
{
	types->reader.failed |= error != NULL;
	error_free(error);
	return !types->reader.failed;
}

static struct error *read_unit_index(void *context)
{
	struct unit_index *own = context;

	die_index_free(&own->index);
	return die_index_read(&own->index, own->unit, true);
}

static struct error *find_unit_index(struct dwarf_indexes *indexes, const struct dwarf_unit *unit,
				     struct unit_index **own)
{
	LOCK(&indexes->lock);
	*own = table_get(&indexes->by_unit, (uintptr_t)unit);
	if (*own)
		return NULL;
	TRY(table_reserve(&indexes->by_unit, 1));
	*own = TRY_ALLOC(calloc(1, sizeof(**own)));
	(*own)->unit = unit;
	return table_add(&indexes->by_unit, (uintptr_t)unit, *own);
}

const struct die_index *index_of_unit(struct unit_types *types, const struct dwarf_unit *unit)
{
	struct unit_index *own;

	return unit_types_succeeded(types, find_unit_index(&types->code->info->indexes, unit, &own)
						   ?: once_retry(&own->once, read_unit_index, own))
		       ? &own->index
		       : &no_index;
}

struct index_job {
	struct debug_info *info;
	struct pool *pool;
	VEC(struct die_index) parts; /* the file's units, and then its supplement's */
};

static void index_job_free(struct index_job *job)
{
	vec_for_each(part, &job->parts)
		die_index_free(part);
	vec_free(&job->parts);
}

static struct error *read_part(void *context, size_t number)
{
	const struct index_job *job = context;
	const struct dwarf_file *file = job->info->dwarf;
	const struct dwarf_unit *full = NULL,
				*unit = number < file->units.count
						? &file->units.items[number]
						: &file->supplement->units
							   .items[number - file->units.count];

	if (unit->split_id)
		TRY(job->info->finder->find(job->info->finder, unit, &full));
	return die_index_read(&job->parts.items[number], full ?: unit, false);
}

static struct error *read_all_units(void *context)
{
	struct index_job *job = context;
	const struct dwarf_file *file = job->info->dwarf;
	struct die_index *all = &job->info->indexes.all;

	die_index_free(all);
	TRY(vec_resize(&job->parts,
		       file->units.count + (file->supplement ? file->supplement->units.count : 0)));
	TRY(pool_for(job->pool, job->parts.count, read_part, job));
	vec_for_each(part, &job->parts)
		TRY(die_index_append(all, part));
	return die_index_sort(all);
}

const struct die_index *index_of_all_units(struct unit_types *types)
{
	struct dwarf_indexes *indexes = &types->code->info->indexes;
	AUTO(index_job_free) struct index_job job = { types->code->info, types->pool };

	return unit_types_succeeded(types, once_retry(&indexes->all_once, read_all_units, &job))
		       ? &indexes->all
		       : &no_index;
}

static struct global describe_global(struct unit_types *types, struct die_ref ref, uint64_t address)
{
	struct die_traits traits = die_traits_of(ref);
	const struct data_type *type = dwarf_type(types, traits.type);
	struct die die;

	die_read_at(ref, &die);
	if (die.tag == DW_TAG_subprogram)
		type = type_make_function(&types->reader, type);
	return (struct global){ type_load(&types->reader, type), traits.name, address,
				traits.never_returns };
}

static struct global global_in(struct unit_types *types, const struct die_index *index,
			       uint64_t address, const struct global_symbol *symbol)
{
	const struct indexed_die *each;

	for (size_t left = indexed_dies_up_to(&index->by_address, address, &each); left--; each++) {
		if (symbol->name && each->key != symbol->start)
			break;

		struct global global = describe_global(types, each->ref, each->key);

		if (global.type->kind == TYPE_FUNCTION ? address == each->key
						       : address - each->key < global.type->size)
			return global;
	}
	return (struct global){ 0 };
}

static struct global global_named(struct type_source *source, const char *name)
{
	struct unit_types *types = container_of(source, struct unit_types, source);
	const struct indexed_die *each;
	size_t count = indexed_dies_up_to(&index_of_unit(types, types->unit)->by_symbol,
					  scoped_key(NULL, name), &each);

	/* The last has the most to say, as of the length of an array. */
	while (count--) {
		struct die_traits traits = die_traits_of(each[count].ref);

		if (streq(traits.linkage_name ?: traits.name ?: "", name))
			return describe_global(types, each[count].ref, 0);
	}
	return (struct global){ 0 };
}

/* The other units are read only as a last resort, since they may be a thousand times larger. */
static struct global global_at(struct type_source *source, uint64_t address,
			       const struct global_symbol *symbol)
{
	struct unit_types *types = container_of(source, struct unit_types, source);
	struct global global = global_in(types, index_of_unit(types, types->unit), address, symbol);

	if (global.type || !symbol->name)
		return global;
	global = global_named(source, symbol->name);
	global.address = symbol->start;
	return global.type ? global : global_in(types, index_of_all_units(types), address, symbol);
}

static const struct data_type *struct_named(struct type_source *source, const char *tag)
{
	struct unit_types *types = container_of(source, struct unit_types, source);
	uint64_t key = scoped_key(NULL, tag);
	const struct indexed_die *first;

	if (!indexed_dies_up_to(&index_of_unit(types, types->unit)->definitions, key, &first) ||
	    first->key != key)
		return NULL;
	return type_load(&types->reader, dwarf_type(types, first->ref));
}

/* Types that were being made when memory ran out may lack parts, so all are made anew. */
static void close_source(struct type_source *source)
{
	struct unit_types *types = container_of(source, struct unit_types, source);

	if (types->reader.failed)
		table_free(&types->by_die);
	types->reader.failed = false;
	pthread_mutex_unlock(&types->code->types_lock);
}

/* Other languages have other calling conventions, or arrays that do not count from 0. */
static bool has_known_language(const struct dwarf_unit *unit)
{
	const uint64_t cxx_17 = 0x2a, cxx_20 = 0x2b; /* newer than dwarf.h */
	uint64_t language = unit_language(unit);

	return unit_is_c(unit) || language == DW_LANG_Rust || language == DW_LANG_C_plus_plus ||
	       language == DW_LANG_C_plus_plus_03 || language == DW_LANG_C_plus_plus_11 ||
	       language == DW_LANG_C_plus_plus_14 || language == cxx_17 || language == cxx_20 ||
	       language == DW_LANG_Mips_Assembler; /* as all assemblers call theirs */
}

static struct unit_types *unit_types_create(struct code_unit *code)
{
	struct unit_types *types = malloc(sizeof(*types));

	if (types)
		*types = (struct unit_types){
			.source = { &types->reader, dwarf_list_variables, global_at, global_named,
				    struct_named, close_source },
			.reader = { dwarf_read_members },
			.code = code,
			.unit = code->scopes.unit,
			.is_c = unit_is_c(code->scopes.unit),
		};
	return types;
}

struct error *debug_info_open_types(struct debug_info *info, const struct global_symbol *function,
				    struct pool *pool, struct type_source **source)
{
	struct code_unit *code;

	*source = NULL;
	TRY(code_unit_at(info, LINK_ADDR(function->start), &code));
	if (!code)
		TRY(code_unit_at(info, past_patchable_entry(function), &code));
	if (!code || !has_known_language(code->scopes.unit))
		return NULL;
	TRY(dwarf_file_load_locations(info->dwarf));
	lock_acquire(&code->types_lock);
	code->types = code->types ?: unit_types_create(code);
	if (!code->types) {
		pthread_mutex_unlock(&code->types_lock);
		return error_no_memory();
	}
	code->types->pool = pool;
	*source = &code->types->source;
	return NULL;
}

void dwarf_types_free(struct debug_info *info)
{
	struct unit_index *own;

	vec_for_each(code, &info->units) {
		if (!code->types)
			continue;
		table_free(&code->types->by_die);
		arena_free(&code->types->reader.arena);
		free(code->types);
	}
	table_for_each(own, &info->indexes.by_unit) {
		die_index_free(&own->index);
		free(own);
	}
	table_free(&info->indexes.by_unit);
	die_index_free(&info->indexes.all);
}

size_t dwarf_types_memory(const struct debug_info *info)
{
	size_t bytes = die_index_memory(&info->indexes.all);
	const struct unit_index *own;

	for (const struct code_unit *code = info->last_flattened; code;
	     code = code->flattened_before)
		if (code->types)
			bytes += arena_bytes(&code->types->reader.arena) +
				 table_bytes(&code->types->by_die);
	table_for_each(own, &info->indexes.by_unit)
		bytes += die_index_memory(&own->index);
	return bytes;
}
