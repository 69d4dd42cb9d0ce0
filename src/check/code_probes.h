/* The bytes that we read at some addresses of one file, and what objdump finds there. */
#pragma once

#include "check/objdump.h"
#include "object/object.h"

enum {
	PROBE_SIZE = 128
};

enum probe_byte {
	BYTE_UNSEEN, /* objdump printed none */
	BYTE_SEEN,
	BYTE_RELOCATED, /* we apply a module's relocations, and objdump does not */
};

struct code_probe {
	uint64_t key;		  /* orders probes by section and address; set by the comparison */
	uint64_t address;	  /* as objdump counts: in a module's file, from its section */
	const char *section_name; /* only for a module's file */
	const struct objdump_section *section;
	size_t size;
	uint8_t ours[PROBE_SIZE], theirs[PROBE_SIZE];
	uint8_t states[PROBE_SIZE]; /* enum probe_byte */
};

struct code_probes {
	VEC(struct code_probe) list;
};

/* Fills in objdump's side, in a few runs. `read` is where the probes were read from. */
MUST_CHECK struct error *code_probes_ask(struct code_probes *probes, const struct object *object,
					 const struct code_read *read, struct objdump *objdump);

/* Whether the two sides disagree, and at which byte first. objdump must have the first byte. */
bool code_probe_differs(const struct code_probe *probe, size_t *position);
