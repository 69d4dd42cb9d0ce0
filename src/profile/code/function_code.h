/* The bytes of one function from one source, and the addresses that a listing gives them. */
#pragma once

#include "disasm/disasm.h"
#include "resolve/frame.h"

struct function_code {
	const struct function *function;
	struct code_read read;	    /* its size is 0 if the source lacks the code */
	uint8_t *bytes, *relocated; /* as in `struct code_request` */
	size_t readable; /* how many bytes were read, perhaps a few past the symbol's end */
	/* The first byte's address: a link address for a file, and otherwise a runtime address. */
	uint64_t address;
};

/*
 * `function` must have an object and a size, and `code` must be zeroed. Free the code even after a
 * failure.
 */
MUST_CHECK struct error *function_code_read(const struct function *function,
					    enum code_source source, uint64_t time,
					    struct function_code *code);
/* Reads any function's code from CODE_BEST. ERROR_NOT_FOUND and ERROR_LIMIT say why it has none. */
MUST_CHECK struct error *function_code_read_best(const struct function *function, bool is_sampled,
						 uint64_t time, struct function_code *code);
/* Reads `size` bytes at `position` again from CODE_BEST, as they were at `time`. */
MUST_CHECK struct error *function_code_update(struct function_code *code, size_t position,
					      size_t size, uint64_t time);
void function_code_free(struct function_code *code);

/* Decodes the instruction at `position`, which is 0 or the end of the one decoded last. */
void function_code_decode(const struct function_code *code, struct disassembler *disassembler,
			  size_t position, struct instruction *instruction);

static inline struct place function_place(const struct function *function, uint64_t position)
{
	return (struct place){ FILE_OFFSET(function->symbol.offset.value + position),
			       function->symbol.version };
}

/* `function` must be in the kernel, where an object has only one place in memory. */
static inline struct runtime_addr function_runtime_address(const struct function *function)
{
	return offset_to_runtime(&function->object->identity.mapping, function->symbol.offset);
}
