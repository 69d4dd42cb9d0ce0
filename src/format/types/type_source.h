/*
 * The types that a program's code can be followed with: those of one function's variables, and of
 * what it refers to. A source is one thread's from when it is opened until close().
 */
#pragma once

#include "format/types/data_type.h"

/* Where a variable, or a piece of it, is while the code of a range runs. */
struct variable_place {
	uint64_t start, end;
	const struct data_type *type;	   /* loaded */
	const char *name;		   /* untrusted; may be NULL */
	uint32_t piece_offset, piece_size; /* the size is 0 for the whole variable */
	/* 0 outside the variable's scope, and otherwise higher for a scope that lies deeper. */
	uint16_t rank;

	uint8_t dwarf_register; /* below 32, or PLACE_CFA */
	int64_t offset;
	bool is_in_memory; /* at the register plus `offset`; otherwise that sum is its value */
	bool is_indirect;  /* what is there is the variable's address */
	/* It is given for a whole scope, but may hold only from the register's last change. */
	bool is_loose;
};

#define PLACE_CFA UINT8_MAX

struct variable_places {
	VEC(struct variable_place) list;
};

/* A variable or a function with a fixed address. */
struct global {
	const struct data_type *type; /* loaded; NULL if there is none */
	const char *name;	      /* untrusted; may be NULL */
	uint64_t address;
	bool never_returns;
};

/* What the symbol table says of an address. */
struct global_symbol {
	const char *name; /* NULL if no symbol holds the address */
	uint64_t start, size;
	bool has_namesake; /* set only for a source that has nothing but names to go by */
};

struct type_source {
	struct type_reader *reader;
	/* Lists the variables of a function. */
	void (*variables)(struct type_source *source, const struct global_symbol *function,
			  struct variable_places *places);
	/* Finds the variable that holds `address`, or the function that begins there. */
	struct global (*global_at)(struct type_source *source, uint64_t address,
				   const struct global_symbol *symbol);
	/* Finds what the function knows by this name. Its address is left 0. */
	struct global (*global_named)(struct type_source *source, const char *name);
	/* Returns a loaded struct of the kernel by its tag, or NULL. */
	const struct data_type *(*struct_named)(struct type_source *source, const char *tag);
	void (*close)(struct type_source *source);
};
