#include "format/kernel/kallsyms_line.h"

#include <endian.h>

#include "base/cursor.h"
#include "base/limits.h"

#define EACH_BYTE(byte) (0x0101010101010101ULL * (byte))

#define USUAL_NAME_COLUMN (sizeof("ffffffff81000000 T ") - 1)

/* Decodes eight lower-case hex digits at once. */
static ALWAYS_INLINE bool decode_hex_word(const char *digits, uint64_t *value)
{
	uint64_t text = be64toh(load_u64(digits, 0));
	uint64_t nibbles = (text & EACH_BYTE(0x0f)) + (text >> 6 & EACH_BYTE(1)) * 9;
	uint64_t letters = (nibbles + EACH_BYTE(6)) >> 4 & EACH_BYTE(1);

	/* The bytes were hex digits if encoding the nibbles gives them back. */
	if (nibbles & EACH_BYTE(0xf0) ||
	    nibbles + EACH_BYTE('0') + letters * ('a' - '9' - 1) != text)
		return false;
	nibbles = (nibbles | nibbles >> 4) & 0x00ff00ff00ff00ffULL;
	nibbles = (nibbles | nibbles >> 8) & 0x0000ffff0000ffffULL;
	*value = (uint32_t)(nibbles | nibbles >> 16);
	return true;
}

/* Finds the first blank or control character, 8 bytes at a time. NULL if the text ends too soon. */
static ALWAYS_INLINE const char *end_of_word(const char *at, const char *end)
{
	for (; end - at >= 8; at += 8) {
		uint64_t text = le64toh(load_u64(at, 0));
		uint64_t stops = (text - EACH_BYTE(' ' + 1)) & ~text & EACH_BYTE(0x80);

		if (stops)
			return at + __builtin_ctzll(stops) / 8;
	}
	return NULL;
}

/* Parses the "[MODULE]" that may end a line. */
static bool parse_module(struct slice word, struct kallsyms_line *line)
{
	if (word.size < 3 || word.data[0] != '[' || word.data[word.size - 1] != ']')
		return false;
	line->module = (struct slice){ word.data + 1, word.size - 2 };
	return true;
}

static bool is_name(struct slice word)
{
	return word.size && word.size <= LIMIT_NAME_LENGTH;
}

bool kallsyms_scan_usual_line(struct line_scanner *scanner, struct kallsyms_line *line)
{
	const char *text = scanner->rest.data, *end = text + scanner->rest.size;
	uint64_t high, low;

	if (scanner->rest.size < USUAL_NAME_COLUMN || text[16] != ' ' || text[17] <= ' ' ||
	    text[18] != ' ' || !decode_hex_word(text, &high) || !decode_hex_word(text + 8, &low))
		return false;

	const char *name = text + USUAL_NAME_COLUMN, *stop = end_of_word(name, end);

	if (!stop)
		return false;
	*line = (struct kallsyms_line){
		.address = high << 32 | low,
		.type = text[17],
		.name = { name, (size_t)(stop - name) },
	};
	if (*stop == '\t') {
		const char *module = stop + 1;

		stop = end_of_word(module, end);
		if (!stop || !parse_module((struct slice){ module, (size_t)(stop - module) }, line))
			return false;
	}
	if (*stop != '\n' || !is_name(line->name))
		return false;
	scanner->rest = (struct slice){ stop + 1, (size_t)(end - stop - 1) };
	scanner->number++;
	return true;
}

static bool scan_address_and_type(struct slice *text, struct kallsyms_line *line)
{
	struct slice word;

	/* nm gives an undefined symbol no address, and some kernels print 0 as "(null)". */
	if (!scan_hex(text, &line->address)) {
		if (!scan_word(text, &word))
			return false;
		if (slice_is(word, "U") || slice_is(word, "w") || slice_is(word, "v")) {
			line->type = 'U';
			return true;
		}
		if (!slice_is(word, "(null)"))
			return false;
	}
	if (!scan_word(text, &word) || word.size != 1)
		return false;
	line->type = word.data[0];
	return true;
}

bool kallsyms_parse_line(struct slice text, struct kallsyms_line *line)
{
	struct slice module;

	*line = (struct kallsyms_line){ 0 };
	if (memchr(text.data, '\0', text.size) || !scan_address_and_type(&text, line) ||
	    !scan_word(&text, &line->name) || !is_name(line->name))
		return false;
	return !scan_word(&text, &module) || (parse_module(module, line) && !text.size);
}
