/*
 * The samples test the source. A sampled address begins an instruction, and a return address
 * follows a call. Both hold in the build that ran and mostly fail in any other, so a file that has
 * no build-id to show can still be caught out, on any machine.
 */
#pragma once

#include "format/elf/elf_file.h"

struct object;

enum sample_scope {
	SAMPLES_NONE,
	SAMPLES_FIRST, /* the start of the recording, whose cost does not grow with it */
	SAMPLES_ALL,
};

struct sampled_address {
	struct file_offset offset;
	uint64_t is_return_address; /* as wide as sort_by_key() needs */
};

struct sampled_addresses {
	VEC(struct sampled_address) list;
};

/* Embed one. It knows an object's samples before the first of them is resolved. */
struct sample_supply {
	/* Appends distinct addresses, which never depend on timing. Safe from any thread. */
	struct error *(*list)(struct sample_supply *supply, const struct object *object,
			      enum sample_scope scope, struct sampled_addresses *addresses);
};

/* A source's code, where it would lie in the object if it were what ran. */
struct placed_code {
	const struct elf_file *file;	  /* from the store */
	VEC(struct file_offset) sections; /* by section number; UNPLACED for some */

	/* Or, with no file, a copy of a kernel's memory from the object's start. */
	enum arch arch;
	VEC(uint8_t) memory;
	VEC(uint64_t) functions; /* their offsets, in order */
};

#define UNPLACED FILE_OFFSET(UINT64_MAX)

static inline void placed_code_free(struct placed_code *placed)
{
	vec_free(&placed->sections);
	vec_free(&placed->memory);
	vec_free(&placed->functions);
}

/* Of the addresses about which the file says something. */
struct sample_tally {
	size_t tested, misfits;
};

struct sample_test {
	struct sample_tally instructions, returns;
	struct sample_tally certain; /* the instructions, less those in the cases of a jump table */
	const struct sample_tally *failed; /* one of the three, or NULL if the file passes */
	bool is_conclusive; /* so many fit that a build with other code could not have passed */
};

MUST_CHECK struct error *sample_test_run(const struct object *object, enum sample_scope scope,
					 const struct placed_code *placed,
					 struct sample_test *test);
