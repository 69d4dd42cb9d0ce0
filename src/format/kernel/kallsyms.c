#include "format/kernel/kallsyms.h"

#include <errno.h>
#include <unistd.h>

#include "base/limits.h"
#include "format/kernel/kallsyms_line.h"
#include "format/symbol_table.h"

/* The file is read in pieces, since fresh memory for all of it would cost as much as parsing it. */
#define PIECE_SIZE (64 * KIB)

struct kallsyms_parser {
	struct kallsyms *kallsyms;
	const char *file_name;
	struct line_scanner scanner;
	struct kallsyms_group *module; /* of the last line that had one */
	bool has_address;
};

static struct kallsyms_group *find_module(const struct kallsyms *kallsyms, struct slice name)
{
	struct kallsyms_group *group;

	table_for_each_match(group, &kallsyms->modules_by_name, hash_bytes(name.data, name.size))
		if (slice_is(name, group->name))
			break;
	return group;
}

const struct kallsyms_group *kallsyms_module(const struct kallsyms *kallsyms, const char *name)
{
	return find_module(kallsyms, slice_of(name));
}

static struct error *enter_module(struct kallsyms_parser *parser, struct slice name)
{
	struct kallsyms *kallsyms = parser->kallsyms;

	if (parser->module && slice_is(name, parser->module->name))
		return NULL;
	parser->module = find_module(kallsyms, name);
	if (parser->module)
		return NULL;
	parser->module = TRY_ALLOC(arena_new(&kallsyms->arena, struct kallsyms_group));
	parser->module->name = TRY_ALLOC(arena_string(&kallsyms->arena, name.data, name.size));
	TRY(vec_push(&kallsyms->modules, parser->module));
	return table_add(&kallsyms->modules_by_name, hash_bytes(name.data, name.size),
			 parser->module);
}

static struct error *add_entry(struct kallsyms_group *group, struct kallsyms_entry entry)
{
	if (kallsyms_is_code(&entry) && entry.address) {
		if (!group->first_code || entry.address < group->first_code)
			group->first_code = entry.address;
		group->last_code = MAX(group->last_code, entry.address);
	}
	return vec_push(&group->entries, entry);
}

/* Records a landmark, and rejects a second address: lists of two boots would mix their names. */
static struct error *note_landmark(struct kallsyms_parser *parser,
				   const struct kallsyms_entry *entry)
{
	uint64_t *mark = landmark_named(&parser->kallsyms->landmarks, entry->name);

	if (likely(!mark))
		return NULL;
	if (*mark && *mark != entry->address && kallsyms_is_code(entry))
		return error_new(ERROR_BAD_INPUT,
				 "%s: line %zu: %s has a second address; were two lists joined?",
				 parser->file_name, parser->scanner.number, entry->name);
	*mark = entry->address;
	return NULL;
}

static struct error *add_line(struct kallsyms_parser *parser, const struct kallsyms_line *line)
{
	struct kallsyms *kallsyms = parser->kallsyms;
	char *copy = TRY_ALLOC(arena_alloc(&kallsyms->arena, line->name.size + 2));
	struct kallsyms_entry entry = { line->address, copy + 1 };

	copy[0] = line->type;
	memcpy(copy + 1, line->name.data, line->name.size);
	parser->has_address |= entry.address != 0;
	if (line->type == 'U' || is_assembler_label(entry.name))
		return NULL;
	if (line->module.size) {
		TRY(enter_module(parser, line->module));
		return add_entry(parser->module, entry);
	}
	TRY(note_landmark(parser, &entry));
	return add_entry(&kallsyms->core, entry);
}

/* Takes the next part of the text, which ends at the end of a line. */
static struct error *parse_piece(struct kallsyms_parser *parser, const void *data, size_t size)
{
	struct line_scanner *scanner = &parser->scanner;
	struct kallsyms_line line;
	struct slice text;

	if (scanner->number)
		scanner->rest = (struct slice){ data, size };
	else
		*scanner = line_scanner_over(data, size);
	while (scanner->rest.size) {
		if (unlikely(!kallsyms_scan_usual_line(scanner, &line))) {
			if (!scan_line(scanner, &text))
				break;
			if (!kallsyms_parse_line(text, &line))
				return error_new(
					ERROR_BAD_INPUT,
					"%s: line %zu: expected ADDRESS TYPE NAME [MODULE]",
					parser->file_name, scanner->number);
		}
		TRY(add_line(parser, &line));
	}
	return NULL;
}

static struct error *finish_group(struct kallsyms_group *group)
{
	struct kallsyms_entry *entries = group->entries.items;

	TRY(sort_by_key(entries, group->entries.count, sizeof(*entries)));
	return key_guide_build(&group->guide, entries, group->entries.count, sizeof(*entries));
}

static struct error *finish(const struct kallsyms_parser *parser)
{
	struct kallsyms *kallsyms = parser->kallsyms;

	if (!kallsyms->core.entries.count && !kallsyms->modules.count)
		return error_new(ERROR_BAD_INPUT, "%s: has no symbols", parser->file_name);
	kallsyms->is_restricted = !parser->has_address;
	vec_for_each(group, &kallsyms->modules)
		TRY(finish_group(*group));
	return finish_group(&kallsyms->core);
}

struct error *kallsyms_parse(struct bytes text, const char *name, struct kallsyms *kallsyms)
{
	struct kallsyms_parser parser = { kallsyms, name };

	*kallsyms = (struct kallsyms){ 0 };
	TRY(parse_piece(&parser, text.data, text.size));
	return finish(&parser);
}

/* Parses and removes the whole lines in `unparsed`. Only the last `fresh` bytes can end one. */
static struct error *parse_whole_lines(struct kallsyms_parser *parser, struct text *unparsed,
				       size_t fresh)
{
	const char *newline = memrchr(unparsed->data + unparsed->size - fresh, '\n', fresh);

	if (!newline)
		return NULL;

	size_t size = (size_t)(newline + 1 - unparsed->data);

	TRY(parse_piece(parser, unparsed->data, size));
	unparsed->size -= size;
	memmove(unparsed->data, newline + 1, unparsed->size);
	return NULL;
}

static struct error *parse_file(struct kallsyms_parser *parser, const struct file *file)
{
	AUTO(text_free) struct text unparsed = { 0 };

	for (size_t total = 0; MAX(total, (uint64_t)file->status.st_size) <= LIMIT_TEXT_FILE;) {
		if (!text_reserve(&unparsed, PIECE_SIZE))
			return error_no_memory();

		ssize_t got = read(file->fd, unparsed.data + unparsed.size, PIECE_SIZE);

		if (got == 0)
			return parse_piece(parser, unparsed.data, unparsed.size);
		if (got < 0 && errno != EINTR)
			return error_system(errno, "%s", file->path);
		if (got > 0) {
			total += (size_t)got;
			unparsed.size += (size_t)got;
			TRY(parse_whole_lines(parser, &unparsed, (size_t)got));
		}
	}
	return error_new(ERROR_LIMIT, "%s: larger than the limit of %zu bytes", file->path,
			 LIMIT_TEXT_FILE);
}

struct error *kallsyms_load(const struct file *file, struct kallsyms *kallsyms)
{
	struct kallsyms_parser parser = { kallsyms, file->path };

	*kallsyms = (struct kallsyms){ 0 };
	TRY(parse_file(&parser, file));
	return finish(&parser);
}

struct error *kallsyms_read(const char *root, const char *path, struct kallsyms *kallsyms)
{
	AUTO(file_close) struct file file = { 0 };

	*kallsyms = (struct kallsyms){ 0 };
	TRY(file_open(root, path, &file));
	return kallsyms_load(&file, kallsyms);
}

static size_t group_memory(const struct kallsyms_group *group)
{
	return vec_bytes(&group->entries) + vec_bytes(&group->guide.keys);
}

size_t kallsyms_memory(const struct kallsyms *kallsyms)
{
	size_t bytes = group_memory(&kallsyms->core) + table_bytes(&kallsyms->modules_by_name) +
		       arena_bytes(&kallsyms->arena);

	vec_for_each(group, &kallsyms->modules)
		bytes += group_memory(*group);
	return bytes;
}

static void group_free(struct kallsyms_group *group)
{
	vec_free(&group->entries);
	key_guide_free(&group->guide);
}

void kallsyms_free(struct kallsyms *kallsyms)
{
	vec_for_each(group, &kallsyms->modules)
		group_free(*group);
	group_free(&kallsyms->core);
	vec_free(&kallsyms->modules);
	table_free(&kallsyms->modules_by_name);
	arena_free(&kallsyms->arena);
	*kallsyms = (struct kallsyms){ 0 };
}
