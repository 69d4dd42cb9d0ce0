#include "object/kernel/kallsyms.h"

#include <endian.h>

#include "base/limits.h"
#include "base/scan.h"
#include "base/sort.h"

#define EACH_BYTE(byte) (0x0101010101010101ULL * (byte))

enum {
	USUAL_LINE_LENGTH = 40,
	USUAL_NAME_COLUMN = sizeof("ffffffff81000000 T ") - 1,
};

struct line {
	uint64_t address;
	char type;
	struct slice name, module;
};

/* Eight lower-case hex digits at once. */
static bool decode_hex_word(const char *digits, uint64_t *value)
{
	uint64_t text = be64toh(load_u64(digits, 0));
	uint64_t nibbles = (text & EACH_BYTE(0x0f)) + (text >> 6 & EACH_BYTE(1)) * 9;
	uint64_t letters = (nibbles + EACH_BYTE(6)) >> 4 & EACH_BYTE(1);

	/* They were digits if spelling the result gives them back. */
	if (nibbles & EACH_BYTE(0xf0) ||
	    nibbles + EACH_BYTE('0') + letters * ('a' - '9' - 1) != text)
		return false;
	nibbles = (nibbles | nibbles >> 4) & 0x00ff00ff00ff00ffULL;
	nibbles = (nibbles | nibbles >> 8) & 0x0000ffff0000ffffULL;
	*value = (uint32_t)(nibbles | nibbles >> 16);
	return true;
}

/* The address and type exactly as a 64-bit kernel prints them. */
static bool scan_usual_prefix(struct slice *text, struct line *line)
{
	const char *at = text->data;
	uint64_t high, low;

	if (text->size <= USUAL_NAME_COLUMN || at[16] != ' ' || at[17] <= ' ' || at[18] != ' ' ||
	    at[19] <= ' ' || !decode_hex_word(at, &high) || !decode_hex_word(at + 8, &low))
		return false;
	line->address = high << 32 | low;
	line->type = at[17];
	*text = (struct slice){ at + USUAL_NAME_COLUMN, text->size - USUAL_NAME_COLUMN };
	return true;
}

static bool scan_any_prefix(struct slice *text, struct line *line)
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

static bool parse_line(struct slice text, struct line *line)
{
	*line = (struct line){ 0 };
	if (!scan_usual_prefix(&text, line) && !scan_any_prefix(&text, line))
		return false;

	line->name = (struct slice){ text.data, strcspn(text.data, " \t\r\n") };
	if (!line->name.size || line->name.size > MIN(text.size, LIMIT_NAME_LENGTH))
		return false;
	if (line->name.size == text.size)
		return true;

	struct slice word;

	if (!scan_word(&text, &line->name) || !scan_word(&text, &word) || text.size ||
	    word.size < 3 || word.data[0] != '[' || word.data[word.size - 1] != ']')
		return false;
	line->module = (struct slice){ word.data + 1, word.size - 2 };
	return true;
}

/* The character after a word is a delimiter that the scanner has passed. */
static const char *terminate(struct slice word)
{
	((char *)word.data)[word.size] = '\0';
	return word.data;
}

const struct kallsyms_group *kallsyms_module(const struct kallsyms *kallsyms, const char *name)
{
	const struct kallsyms_group *group;

	table_for_each_match(group, &kallsyms->modules_by_name, hash_string(name))
		if (streq(group->name, name))
			break;
	return group;
}

static struct error *find_or_add_module(struct kallsyms *kallsyms, const char *name,
					struct kallsyms_group **group)
{
	*group = (struct kallsyms_group *)kallsyms_module(kallsyms, name);
	if (*group)
		return NULL;
	*group = TRY_ALLOC(arena_new(&kallsyms->arena, struct kallsyms_group));
	(*group)->name = name;
	TRY(vec_push(&kallsyms->modules, *group));
	return table_add(&kallsyms->modules_by_name, hash_string(name), *group);
}

static struct error *add_line(struct kallsyms *kallsyms, const struct line *line)
{
	struct kallsyms_entry entry = { line->address, terminate(line->name), line->type };
	struct kallsyms_group *group = &kallsyms->core;

	if (line->module.size)
		TRY(find_or_add_module(kallsyms, terminate(line->module), &group));
	else
		landmarks_note(&kallsyms->landmarks, entry.name, entry.address);
	return vec_push(&group->entries, entry);
}

static struct error *finish_group(struct kallsyms_group *group)
{
	uint64_t previous = 0;
	bool is_sorted = true;

	vec_for_each(entry, &group->entries) {
		is_sorted &= entry->address >= previous;
		previous = entry->address;
		if (!kallsyms_is_code(entry) || !entry->address)
			continue;
		if (!group->first_code || entry->address < group->first_code)
			group->first_code = entry->address;
		group->last_code = MAX(group->last_code, entry->address);
	}
	return is_sorted ? NULL
			 : sort_by_key(group->entries.items, group->entries.count,
				       sizeof(struct kallsyms_entry));
}

struct error *kallsyms_parse(struct contents *text, const char *name, struct kallsyms *kallsyms)
{
	struct line_scanner scanner = line_scanner_over(text->data, text->size);
	uint64_t any_address = 0;
	struct line line;

	*kallsyms = (struct kallsyms){ .text = *text };
	*text = (struct contents){ 0 };
	TRY(vec_reserve(&kallsyms->core.entries, kallsyms->text.size / USUAL_LINE_LENGTH));
	for (struct slice words; scan_line(&scanner, &words);) {
		if (!parse_line(words, &line))
			return error_new(ERROR_BAD_INPUT,
					 "%s: line %zu: expected ADDRESS TYPE NAME [MODULE]", name,
					 scanner.number);
		any_address |= line.address;
		if (line.type != 'U')
			TRY(add_line(kallsyms, &line));
	}
	if (!kallsyms->core.entries.count && !kallsyms->modules.count)
		return error_new(ERROR_BAD_INPUT, "%s: has no symbols", name);
	kallsyms->is_restricted = !any_address;
	vec_for_each(group, &kallsyms->modules)
		TRY(finish_group(*group));
	return finish_group(&kallsyms->core);
}

struct error *kallsyms_read(const char *root, const char *path, struct kallsyms *kallsyms)
{
	AUTO(file_close) struct file file = { 0 };
	struct contents text;

	*kallsyms = (struct kallsyms){ 0 };
	TRY(file_open(root, path, &file));
	TRY(fd_read_all(file.fd, file.path, LIMIT_TEXT_FILE, &text));
	return kallsyms_parse(&text, file.path, kallsyms);
}

void kallsyms_free(struct kallsyms *kallsyms)
{
	vec_for_each(group, &kallsyms->modules)
		vec_free(&(*group)->entries);
	vec_free(&kallsyms->modules);
	vec_free(&kallsyms->core.entries);
	table_free(&kallsyms->modules_by_name);
	arena_free(&kallsyms->arena);
	contents_free(&kallsyms->text);
	*kallsyms = (struct kallsyms){ 0 };
}
