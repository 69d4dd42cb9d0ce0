#include "check/objdump.h"

#include <inttypes.h>

#include "base/limits.h"
#include "base/scan.h"

enum {
	BYTES_PER_ROW = 16
};

/* Cuts objdump's output into lines as it comes, since the dump of a kernel is too large to keep. */
struct line_sink {
	struct sink sink;
	struct error *(*line)(void *context, struct slice line);
	void *context;
	struct text partial;
};

static struct error *write_lines(struct sink *sink, const void *data, size_t size)
{
	struct line_sink *self = container_of(sink, struct line_sink, sink);
	struct text *partial = &self->partial;

	for (const char *next = data, *end = next + size; next < end;) {
		const char *newline = memchr(next, '\n', (size_t)(end - next));

		if (partial->size < LIMIT_NAME_LENGTH)
			text_put(partial, next, (size_t)((newline ?: end) - next));
		TRY(text_error(partial));
		if (!newline)
			break;

		struct line_scanner scanner = line_scanner_over(partial->data, partial->size);
		struct slice line;

		if (scan_line(&scanner, &line))
			TRY(self->line(self->context, line));
		partial->size = 0;
		next = newline + 1;
	}
	return NULL;
}

static struct error *run(const struct objdump_input *input, const char *const *arguments,
			 struct error *(*line)(void *context, struct slice line), void *context)
{
	struct line_sink lines = { { write_lines }, line, context };
	struct error *error =
		input->objdump->run(input->objdump, arguments, input->fd, &lines.sink);

	text_free(&lines.partial);
	return error;
}

static bool contains(struct slice text, const char *word)
{
	return memmem(text.data, text.size, word, strlen(word));
}

/* "12 .text 0000011d 0000000000001060 0000000000001060 00001060 2**4 CONTENTS, ALLOC, CODE" */
static struct error *read_section_row(void *context, struct slice line)
{
	struct objdump_sections *sections = context;
	struct objdump_section section;
	uint64_t number, load_address;
	struct slice name;

	if (!scan_decimal(&line, &number) || !scan_word(&line, &name) ||
	    !scan_hex(&line, &section.size) || !scan_hex(&line, &section.address) ||
	    !scan_hex(&line, &load_address) || !scan_hex(&line, &section.file_offset) ||
	    !contains(line, "CONTENTS") || !contains(line, "ALLOC"))
		return NULL;
	section.name = TRY_ALLOC(arena_string(&sections->arena, name.data, name.size));
	return vec_push(&sections->list, section);
}

struct error *objdump_list_sections(const struct objdump_input *input,
				    struct objdump_sections *sections)
{
	const char *const arguments[] = { "-h", "-w", "--", input->path, NULL };

	return run(input, arguments, read_section_row, sections);
}

void objdump_sections_free(struct objdump_sections *sections)
{
	vec_free(&sections->list);
	arena_free(&sections->arena);
}

struct objdump_parser {
	const struct objdump_request *request;
	const struct objdump_section *section; /* the section that is being dumped, or NULL */
	bool is_in_relocations;
};

/* Whether the line is `before`, a section's name and `after`. If so, that section begins. */
static bool read_title(struct objdump_parser *dump, struct slice line, const char *before,
		       const char *after)
{
	size_t skipped = strlen(before), frame = skipped + strlen(after);

	if (line.size < frame || !slice_starts_with(line, before))
		return false;

	struct slice name = { line.data + skipped, line.size - frame };

	dump->section = NULL;
	for (size_t i = 0; i < dump->request->section_count; i++)
		if (slice_is(name, dump->request->sections[i]->name))
			dump->section = dump->request->sections[i];
	return true;
}

/* "4883ec08 488b05dd 2f00  H...H...": two spaces end the bytes. */
static size_t read_bytes(struct slice row, uint8_t *bytes)
{
	size_t count = 0;

	for (size_t i = 0; count < BYTES_PER_ROW && i + 1 < row.size;) {
		int high = hex_digit(row.data[i]), low = hex_digit(row.data[i + 1]);

		if (high < 0 || low < 0)
			break;
		bytes[count++] = (uint8_t)(high << 4 | low);
		i += 2;
		i += i < row.size && row.data[i] == ' ';
	}
	return count;
}

/* Every field in code is 4 bytes wide, but for whole addresses and RISC-V's two-part calls. */
static size_t relocation_size(struct slice type)
{
	return slice_is(type, "R_X86_64_64") || slice_is(type, "R_RISCV_64") ||
			       contains(type, "PC64") || contains(type, "ABS64") ||
			       contains(type, "PREL64") || contains(type, "R_RISCV_CALL")
		       ? 8
		       : 4;
}

static struct error *read_dump_row(void *context, struct slice line)
{
	struct objdump_parser *dump = context;
	const struct objdump_request *request = dump->request;
	uint8_t bytes[BYTES_PER_ROW];
	struct slice type;
	uint64_t address;

	if (read_title(dump, line, "Contents of section ", ":"))
		dump->is_in_relocations = false;
	else if (read_title(dump, line, "RELOCATION RECORDS FOR [", "]:"))
		dump->is_in_relocations = true;
	if (!dump->section || !scan_hex(&line, &address))
		return NULL;
	if (!dump->is_in_relocations)
		request->contents(request->context, dump->section, address,
				  (struct bytes){ bytes, read_bytes(line, bytes) });
	else if (request->relocation && scan_word(&line, &type))
		request->relocation(request->context, dump->section,
				    dump->section->address + address, relocation_size(type));
	return NULL;
}

struct error *objdump_dump(const struct objdump_input *input, const struct objdump_request *request)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const char **arguments =
		TRY_ALLOC(arena_array(&arena, request->section_count + 7, sizeof(*arguments)));
	const char **next = arguments;
	struct objdump_parser dump = { request };

	*next++ = "-s";
	if (request->relocation)
		*next++ = "-r";
	if (request->stop) {
		*next++ = TRY_ALLOC(
			arena_printf(&arena, "--start-address=0x%" PRIx64, request->start));
		*next++ =
			TRY_ALLOC(arena_printf(&arena, "--stop-address=0x%" PRIx64, request->stop));
	}
	for (size_t i = 0; i < request->section_count; i++)
		*next++ =
			TRY_ALLOC(arena_printf(&arena, "--section=%s", request->sections[i]->name));
	*next++ = "--";
	*next = input->path;
	return run(input, arguments, read_dump_row, &dump);
}
