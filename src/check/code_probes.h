/* A probe holds the bytes that we read at one address of a file, and those that objdump finds. */
#pragma once

#include "check/objdump.h"
#include "object/object.h"

enum {
	CODE_PROBE_SIZE = 128
};

enum probe_byte {
	BYTE_UNSEEN, /* objdump printed none */
	BYTE_SEEN,
	BYTE_RELOCATED, /* we apply a module's relocations, and objdump does not */
};

struct code_probe {
	uint64_t key;		  /* orders probes by section and address; set by the comparison */
	uint64_t address;	  /* as objdump has it; in a module's file, a section offset */
	const char *section_name; /* only for a module's file */
	const struct objdump_section *section;
	size_t size;
	uint8_t ours[CODE_PROBE_SIZE], theirs[CODE_PROBE_SIZE];
	uint8_t states[CODE_PROBE_SIZE]; /* enum probe_byte */
};

struct code_probes {
	VEC(struct code_probe) list;
};

/* Fills in `theirs` and `states` with a few runs of objdump. `read` says where `ours` came from. */
MUST_CHECK struct error *code_probes_ask(struct code_probes *probes, const struct object *object,
					 const struct code_read *read, struct objdump *objdump);

/*
 * Whether objdump's bytes differ from ours, and where first. A missing first byte is a difference.
 */
bool code_probe_differs(const struct code_probe *probe, size_t *position);
