/* What each instruction of a function reads or writes. */
#pragma once

#include "format/types/field.h"

/* Archives store these values, so none may change. */
enum access_kind {
	ACCESS_UNKNOWN = 0,
	ACCESS_NONE = 1,
	ACCESS_STACK = 2, /* a saved register, an argument or a return address, but no variable */
	ACCESS_CANARY = 3,
	ACCESS_TYPED = 4,
};

/* What ran last when an interrupt is taken at an instruction. Archives store these values too. */
enum skid_cause {
	SKID_FROM_BEFORE = 0,
	SKID_FROM_ITSELF = 1, /* it begins a block, or an interrupt can stop it halfway */
	SKID_UNCLEAR = 2,     /* the access before it, or other code that leads here */
};

struct memory_access {
	uint64_t position; /* of the instruction, from the function's start */
	uint8_t length;	   /* of the instruction */
	uint8_t kind;	   /* enum access_kind */
	uint8_t skid;	   /* enum skid_cause */

	/* For ACCESS_TYPED. The type is never an array, but that of its elements. */
	struct type_access touched;
	const char *variable; /* the name of a variable on the stack, untrusted; else NULL */
};

/* A zeroed struct says that nothing is known. */
struct function_accesses {
	const struct memory_access *items; /* by position; what is missing accesses nothing */
	size_t count;
	uint64_t size; /* of the code that was examined */
};

/* Returns the access of the instruction that holds `position`. It is never NULL. */
const struct memory_access *access_at(const struct function_accesses *accesses, uint64_t position);

/*
 * Returns the access that a sample at `position` is charged to. An interrupt is taken between
 * instructions, so if the sample `skids`, that is the one before it in its block, if any.
 */
const struct memory_access *access_sampled(const struct function_accesses *accesses,
					   uint64_t position, bool skids);

/* Returns "struct item", or for an access without a type words such as "(unknown)". */
const char *access_type_name(const struct memory_access *access);

/* Appends "struct item.weight", "long (sum)" for a variable on the stack, or as above. */
void access_put(struct text *text, const struct memory_access *access);
