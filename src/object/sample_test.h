/*
 * Tests a file against the samples. A sampled address begins an instruction, and a return address
 * follows a call. Both hold in the build that ran and mostly fail in any other, so a wrong file can
 * be detected without a build-id, on any machine.
 */
#pragma once

#include "format/elf/elf_file.h"

struct object;

enum sample_scope {
	SAMPLES_NONE,
	SAMPLES_FIRST, /* only the start of the recording, so the cost is bounded */
	SAMPLES_ALL,
};

struct sampled_address {
	struct file_offset offset;
	uint64_t is_return_address; /* as wide as sort_by_key() needs */
};

struct sampled_addresses {
	VEC(struct sampled_address) list;
};

/* Supplies an object's sampled addresses before any is resolved. The implementer embeds this. */
struct sample_supply {
	/* Appends distinct addresses, which never depend on timing. Safe from any thread. */
	struct error *(*list)(struct sample_supply *supply, const struct object *object,
			      enum sample_scope scope, struct sampled_addresses *addresses);
};

/* The code to test, with the offsets that it would have in the object if it were what ran. */
struct placed_code {
	const struct elf_file *file;	  /* from the store */
	VEC(struct file_offset) sections; /* by section number; may be UNPLACED */

	/* If `file` is NULL, the code is a copy of kernel memory, from the object's start. */
	enum arch arch;
	VEC(uint8_t) memory;
	VEC(uint64_t) functions; /* the functions' offsets in `memory`, in order */
};

#define UNPLACED FILE_OFFSET(UINT64_MAX)

static inline void placed_code_free(struct placed_code *placed)
{
	vec_free(&placed->sections);
	vec_free(&placed->memory);
	vec_free(&placed->functions);
}

/* How many addresses could be tested against the code, and how many of them did not fit. */
struct sample_tally {
	size_t tested, misfits;
};

/* Another build's code fits this many addresses by chance less than once in a million times. */
#define CONCLUSIVE_FITS 16

struct sample_test {
	struct sample_tally instructions, returns;
	struct sample_tally certain; /* `instructions`, less those in the cases of a jump table */
	const struct sample_tally *failed; /* the tally that failed, or NULL if the code passes */
	bool is_conclusive; /* so many fit that a build with other code could not have passed */
};

/* Fills an empty list with the object's sampled addresses. A live session has none. */
MUST_CHECK struct error *sample_test_list(const struct object *object, enum sample_scope scope,
					  struct sampled_addresses *addresses);
MUST_CHECK struct error *sample_test_run(const struct object *object, enum sample_scope scope,
					 const struct placed_code *placed,
					 struct sample_test *test);
