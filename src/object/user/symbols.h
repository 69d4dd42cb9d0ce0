/*
 * The symbols of a program or library. Functions, variables and PLT stubs are three tables, each
 * built when first asked for: most recordings never need the last two.
 */
#pragma once

#include "format/elf/plt.h"
#include "object/shared_files.h"
#include "object/user/go_code.h"

enum symbol_class {
	SYMBOLS_CODE,
	SYMBOLS_DATA,
	SYMBOLS_PLT,
	SYMBOL_CLASS_COUNT
};

/* A zeroed struct has loaded nothing yet. */
struct user_symbols {
	struct store_lease *lease;
	const struct elf_file *program;
	struct elf_symbols full, exported; /* either may be empty */
	struct go_code *go;		   /* names what those two lack; or NULL */
	bool is_complete;		   /* every function has its symbol */
	struct plt_sections plt_sections;
	/* A stripped Go program, whose remedy waits until an unnamed C function is met. */
	const struct user_source *stripped_go;
	struct once remedy_once;

	struct lazy_symbols {
		struct once once;
		const struct shared_symbols *shared;
	} classes[SYMBOL_CLASS_COUNT];
};

/* Chooses the files to read symbols from. Call it before any other user_symbols_*() function. */
MUST_CHECK struct error *user_symbols_open(struct user_symbols *symbols, struct store_lease *lease,
					   const struct source_roles *roles);

MUST_CHECK struct error *user_symbols_table(struct user_symbols *symbols, enum symbol_class class,
					    const struct symbol_table **table);
/* Yields the function or PLT stub at an address, or NULL. */
MUST_CHECK struct error *user_symbols_find_code(struct user_symbols *symbols,
						struct link_addr address,
						const struct table_symbol **symbol);
/* Notes that a function without a name was met, so that `why` can advise. */
MUST_CHECK struct error *user_symbols_note_unnamed(struct user_symbols *symbols);
