#include "profile/code/function_code.h"

#include "base/limits.h"
#include "object/catalog.h"

static struct error *find_address(struct function_code *code)
{
	const struct function *function = code->function;
	struct file_offset offset = function->symbol.offset;
	struct segment segment;

	if (object_is_in_kernel(function->object) && code->read.source != CODE_FILE) {
		code->address = function_runtime_address(function).value;
	} else if (code->read.section && code->read.arch != ARCH_ARM64) {
		/*
		 * A module is listed by section offsets as in objdump, except on arm64, where adrp
		 * depends on the place within a page.
		 */
		code->address = code->read.section_offset;
	} else {
		TRY(object_segment_at(function->object, offset, &segment));
		code->address =
			segment.size ? offset_to_link(&segment, offset).value : offset.value;
	}
	return NULL;
}

struct error *function_code_read(const struct function *function, enum code_source source,
				 uint64_t time, struct function_code *code)
{
	if (function->symbol.size > LIMIT_FUNCTION_SIZE)
		return error_new(ERROR_LIMIT, "it is larger than %zu MiB",
				 LIMIT_FUNCTION_SIZE / MIB);

	struct symbol next;

	/* A kernel's symbol takes in some padding, and so may end within an instruction. */
	TRY(object_symbol_at(function->object, function_place(function, function->symbol.size),
			     &next));

	bool may_overrun = object_is_in_kernel(function->object) && !next.size;
	size_t size = (size_t)function->symbol.size + (may_overrun ? INSTRUCTION_MAX_SIZE : 0);

	code->function = function;
	code->bytes = TRY_ALLOC(malloc(size));
	code->relocated = TRY_ALLOC(calloc(size, 1));

	struct code_request request = {
		.place = function_place(function, 0),
		.time = time,
		.source = source,
		.buffer = code->bytes,
		.size = size,
		.relocated = code->relocated,
	};

	TRY(object_read_code(function->object, &request, &code->read));
	code->readable = code->read.size;
	code->read.size = MIN(code->readable, (size_t)function->symbol.size);
	return find_address(code);
}

struct error *function_code_read_best(const struct function *function, bool is_sampled,
				      uint64_t time, struct function_code *code)
{
	if (function->is_lifted)
		return error_new(ERROR_NOT_FOUND, "it was inlined into a function that is hidden");
	if (!function->object || !function->symbol.size)
		return error_new(ERROR_NOT_FOUND,
				 "no symbol tells where the function starts and ends");
	TRY(function_code_read(function, CODE_BEST, time, code));
	/* An archive may have a few bytes of any other function, which must not pass for all. */
	if (!is_sampled && code->read.size < function->symbol.size &&
	    catalog_substitute(function->object->system->catalog))
		return error_new(
			ERROR_NOT_FOUND,
			"an archive has the code of sampled functions only; `perfsym archive "
			"--extract` gives the recording back");
	if (code->read.size)
		return NULL;
	if (function->object->identity.kind == OBJECT_KERNEL)
		return error_new(ERROR_NOT_FOUND,
				 "neither a vmlinux nor a kcore has the code; name a "
				 "vmlinux with --vmlinux, or record with --kcore");
	return error_new(ERROR_NOT_FOUND,
			 "no file has the code; `perfsym why -v` lists those tried");
}

struct error *function_code_update(struct function_code *code, size_t position, size_t size,
				   uint64_t time)
{
	struct code_request request = {
		.place = function_place(code->function, position),
		.time = time,
		.buffer = code->bytes + position,
		.size = size,
		.relocated = code->relocated + position,
	};
	struct code_read read;

	return object_read_code(code->function->object, &request, &read);
}

void function_code_free(struct function_code *code)
{
	free(code->bytes);
	free(code->relocated);
	*code = (struct function_code){ 0 };
}

void function_code_decode(const struct function_code *code, struct disassembler *disassembler,
			  size_t position, struct instruction *instruction)
{
	struct bytes rest = { code->bytes + position, code->readable - position };

	if (position == 0)
		disassemble(disassembler, rest, code->address, instruction);
	else
		disassemble_next(disassembler, rest, code->address + position, instruction);
}
