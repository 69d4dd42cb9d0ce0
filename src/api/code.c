/* The bytes and the instructions around a frame. */
#include <inttypes.h>

#include "api/error.h"
#include "api/frame.h"
#include "disasm/disasm.h"

#define CHUNK_SIZE (4 * KIB)

/* One call of psym_frame_disassemble(). */
struct api_listing {
	uint64_t address, left;
	bool (*visit)(void *context, const struct psym_instruction *instruction);
	void *context;
	struct disassembler *disassembler;
};

/*
 * Only within the frame's symbol is a distance between addresses sure to be the same in the file.
 */
static struct error *check_address(const struct psym_frame *frame, uint64_t address)
{
	uint64_t symbol_start = frame->address - frame->symbol_offset;

	if (address == frame->address || address - symbol_start < frame->symbol_size)
		return NULL;
	return error_new(ERROR_USAGE,
			 "0x%" PRIx64 " is outside the symbol of the frame at 0x%" PRIx64, address,
			 frame->address);
}

static struct error *read_code(const struct api_frame *frame, uint64_t address, void *buffer,
			       size_t size, struct code_read *read)
{
	struct mapping around = { RUNTIME_ADDR(frame->shown.address), frame->place.offset };
	struct code_request request = {
		.place = { runtime_to_offset(&around, RUNTIME_ADDR(address)),
			   frame->place.version },
		.time = frame->time,
		.buffer = buffer,
		.size = size,
	};

	*read = (struct code_read){ 0 };
	return frame->object && size ? object_read_code(frame->object, &request, read) : NULL;
}

struct psym_error *psym_frame_read_code(const struct psym_frame *frame, uint64_t address,
					void *buffer, size_t size, size_t *count)
{
	struct code_read read;
	struct error *error =
		check_address(frame, address)
			?: read_code(api_frame_of(frame), address, buffer, size, &read);

	if (!error)
		*count = read.size;
	return public_error(error);
}

/* Visits the instructions that begin before the last `reserve` bytes of `code`. */
static void list_chunk(struct api_listing *listing, struct bytes code, size_t reserve)
{
	struct instruction decoded;

	while (listing->left && code.size > reserve) {
		disassemble_next(listing->disassembler, code, listing->address, &decoded);

		const struct psym_instruction instruction = {
			.size = sizeof(instruction),
			.address = listing->address,
			.bytes = decoded.bytes,
			.length = decoded.size,
			.text = decoded.text,
			.target = decoded.has_target ? decoded.target : 0,
			.has_target = decoded.has_target,
			.is_decoded = decoded.is_decoded,
		};

		code = (struct bytes){ code.data + decoded.size, code.size - decoded.size };
		listing->address += decoded.size;
		listing->left -= MIN(listing->left, decoded.size);
		if (!listing->visit(listing->context, &instruction))
			listing->left = 0;
	}
}

static struct error *list_code(const struct api_frame *frame, struct api_listing *listing)
{
	AUTO(disassembler_destroyp) struct disassembler *disassembler = NULL;
	uint8_t chunk[CHUNK_SIZE];
	struct code_read read;

	TRY(check_address(&frame->shown, listing->address));
	TRY(read_code(frame, listing->address, chunk, sizeof(chunk), &read));
	if (!read.size)
		return error_new(ERROR_NOT_FOUND,
				 "%s: no trusted source has the code at 0x%" PRIx64,
				 frame->shown.object ?: "[unknown]", listing->address);
	TRY(disassembler_create(&(struct disasm_options){ read.arch, read.is_thumb },
				&disassembler));
	listing->disassembler = disassembler;

	/* A full chunk may end inside an instruction, so its tail is read again with the next. */
	while (read.size == sizeof(chunk)) {
		list_chunk(listing, (struct bytes){ chunk, read.size }, INSTRUCTION_MAX_SIZE);
		if (!listing->left)
			return NULL;
		TRY(read_code(frame, listing->address, chunk, sizeof(chunk), &read));
	}
	list_chunk(listing, (struct bytes){ chunk, read.size }, 0);
	return NULL;
}

struct psym_error *psym_frame_disassemble(const struct psym_frame *frame, uint64_t address,
					  uint64_t size,
					  bool (*visit)(void *, const struct psym_instruction *),
					  void *context)
{
	struct api_listing listing = {
		.address = address, .left = size, .visit = visit, .context = context
	};

	return public_error(list_code(api_frame_of(frame), &listing));
}
