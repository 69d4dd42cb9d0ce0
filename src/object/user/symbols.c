#include "object/user/symbols.h"

#include "format/elf/program_symbols.h"
#include "object/user/remedy.h"

/* .gnu_debugdata is a small compressed ELF file with the functions that .dynsym lacks. */
static struct error *open_mini_debug_info(struct user_symbols *symbols,
					  const struct user_source *program)
{
	const struct elf_section *section = elf_file_section(program->elf, ".gnu_debugdata");
	struct source_evidence evidence = {
		.kind = "MiniDebugInfo",
		.path = program->elf->path,
		.build_id = program->elf->build_id,
	};
	const struct elf_file *mini;
	bool accepted = false;

	if (!section)
		return NULL;

	struct error *error = shared_mini_debug_info(symbols->lease, program->elf, section, &mini);

	if (error)
		return object_note_failure(program->object, evidence.kind, evidence.path, error);
	evidence.arch = mini->arch;
	TRY(object_judge(program->object, &evidence, &accepted));
	if (accepted) {
		symbols->full = elf_file_symbols(mini, SHT_SYMTAB);
		object_note_use(program->object, evidence.kind, evidence.path, NEED_SYMBOLS);
	}
	return NULL;
}

static struct error *open_program(struct user_symbols *symbols, const struct user_source *program)
{
	struct elf_symbols exported = elf_file_symbols(program->elf, SHT_DYNSYM);

	symbols->program = program->elf;
	symbols->plt_sections = plt_sections_of(program->elf);
	/* A full table repeats the exported symbols. */
	if (symbols->full.count < exported.count) {
		symbols->exported = exported;
		symbols->is_complete = false;
		user_source_note_use(program, NEED_SYMBOLS);
	}
	TRY(go_code_get(program, &symbols->go));
	if (symbols->full.count)
		return NULL;
	TRY(open_mini_debug_info(symbols, program));
	if (symbols->full.count)
		return NULL;
	if (!symbols->go)
		return suggest_debug_file(program);
	symbols->stripped_go = program;
	user_source_note_use(program, NEED_SYMBOLS);
	return NULL;
}

struct error *user_symbols_open(struct user_symbols *symbols, struct store_lease *lease,
				const struct source_roles *roles)
{
	symbols->lease = lease;
	if (roles->symbols) {
		symbols->full = elf_file_symbols(roles->symbols->elf, SHT_SYMTAB);
		symbols->is_complete = true;
		user_source_note_use(roles->symbols, NEED_SYMBOLS);
	}
	return roles->tables ? open_program(symbols, roles->tables) : NULL;
}

static struct error *fill_table(struct symbol_table *table, const struct user_symbols *symbols,
				bool wants_data)
{
	TRY(program_symbols_add(table, &symbols->full, wants_data));
	TRY(program_symbols_add(table, &symbols->exported, wants_data));
	return symbol_table_finish(table);
}

static struct error *load_code(void *value, const void *context)
{
	const struct user_symbols *symbols = context;
	struct shared_symbols *code = value;

	TRY(fill_table(&code->table, symbols, false));
	return symbols->go ? go_table_add_symbols(&symbols->go->table, &code->table, &code->names)
			   : NULL;
}

static struct error *load_data(void *value, const void *context)
{
	const struct user_symbols *symbols = context;
	struct shared_symbols *data = value;

	if (symbols->program)
		TRY(got_add_symbols(symbols->program, &data->names, &data->table));
	return fill_table(&data->table, symbols, true);
}

static struct error *load_plt(void *value, const void *context)
{
	const struct user_symbols *symbols = context;
	struct shared_symbols *stubs = value;

	if (!symbols->program)
		return NULL;
	return plt_read(symbols->program, &symbols->classes[SYMBOLS_CODE].shared->table,
			&stubs->names, &stubs->table);
}

struct user_table_request {
	struct user_symbols *symbols;
	enum symbol_class class;
};

static struct error *get_table(void *context)
{
	static const struct store_kind kinds[] = {
		[SYMBOLS_CODE] = SHARED_SYMBOLS_KIND(load_code),
		[SYMBOLS_DATA] = SHARED_SYMBOLS_KIND(load_data),
		[SYMBOLS_PLT] = SHARED_SYMBOLS_KIND(load_plt),
	};
	const struct user_table_request *request = context;
	struct user_symbols *symbols = request->symbols;
	struct store_key key = { &kinds[request->class],
				 { symbols->program, symbols->full.file, symbols->exported.file } };
	const struct symbol_table *functions;

	/* The functions name the resolvers of IFUNC stubs. */
	if (request->class == SYMBOLS_PLT && symbols->program)
		TRY(user_symbols_table(symbols, SYMBOLS_CODE, &functions));
	return store_get(symbols->lease, &key, symbols, &symbols->classes[request->class].shared);
}

struct error *user_symbols_table(struct user_symbols *symbols, enum symbol_class class,
				 const struct symbol_table **table)
{
	struct lazy_symbols *lazy = &symbols->classes[class];

	TRY(once_run(&lazy->once, get_table, &(struct user_table_request){ symbols, class }));
	*table = &lazy->shared->table;
	return NULL;
}

struct error *user_symbols_find_code(struct user_symbols *symbols, struct link_addr address,
				     const struct table_symbol **symbol)
{
	bool is_stub = plt_section_at(&symbols->plt_sections, address);
	const struct symbol_table *table;

	TRY(user_symbols_table(symbols, is_stub ? SYMBOLS_PLT : SYMBOLS_CODE, &table));
	*symbol = symbol_table_find(table, address);
	return NULL;
}

static struct error *suggest_keeping_c_names(void *symbols)
{
	const struct user_source *program = ((struct user_symbols *)symbols)->stripped_go;

	return object_note_remedy(program->object, program->kind, program->elf->path,
				  "its Go functions have names, but its C functions are stripped: "
				  "link without -s, and do not strip it");
}

struct error *user_symbols_note_unnamed(struct user_symbols *symbols)
{
	return symbols->stripped_go
		       ? once_run(&symbols->remedy_once, suggest_keeping_c_names, symbols)
		       : NULL;
}
