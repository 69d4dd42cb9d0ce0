#include "profile/code/source_text.h"

#include <limits.h>

#include "base/file.h"
#include "base/limits.h"
#include "base/scan.h"
#include "object/debuginfod.h"
#include "object/memo/journal.h"
#include "object/memo/memo.h"

enum {
	TAB_WIDTH = 8,
	LONGEST_LINE = 1000, /* generated code can be one huge line */
};

struct source_file {
	const struct object *object;
	const char *path;
	struct contents contents; /* empty if the file was not found */
	VEC(uint32_t) line_starts;
};

/* What follows the first `count` directories; at least the file's name. */
static const char *strip_directories(const char *path, unsigned count)
{
	const char *slash;

	path += strspn(path, "/");
	for (; count && (slash = strchr(path, '/')); count--)
		path = slash + strspn(slash, "/");
	return path;
}

static struct error *try_open(const char *root, const char *path, struct file *file)
{
	return file->path ? NULL : error_tolerate(file_open(root, path, file));
}

/*
 * Build directories are rarely kept, and "build/../src/a.c" cannot be opened without its "build".
 * A ".." that leads above the start is kept.
 */
static void put_without_dots(struct text *text, const char *path)
{
	size_t depth = 0;

	text_puts(text, *path == '/' ? "/" : "");
	for (const char *part = path; *part; part += strspn(part, "/")) {
		size_t length = strcspn(part, "/");
		bool is_up = length == 2 && starts_with(part, "..");

		if (is_up && depth && !text->failed) {
			const char *slash = memrchr(text->data, '/', text->size - 1);

			text->size = slash ? (size_t)(slash + 1 - text->data) : 0;
			depth--;
		} else if (length > 1 || (length == 1 && *part != '.')) {
			text_put(text, part, length + (part[length] == '/'));
			depth += !is_up;
		}
		part += length;
	}
}

/* The longest end of the path that exists wins: it is the least likely to be a namesake. */
static struct error *open_in_tree(const char *tree, const char *path, struct file *file)
{
	for (const char *end = strip_directories(path, 0);; end = strip_directories(end, 1)) {
		TRY(try_open(tree, end, file));
		if (file->path || !strchr(end, '/'))
			return NULL;
	}
}

static struct error *open_source(struct object *object, const char *path, struct file *file)
{
	const struct system *system = object->system;
	const struct search_options *options = &system->catalog->options;
	AUTO(text_free) struct text plain_text = { 0 };

	put_without_dots(&plain_text, path);

	const char *plain = text_string(&plain_text);

	TRY(text_error(&plain_text));
	if (options->source_dir)
		TRY(open_in_tree(options->source_dir, plain, file));
	if (options->source_prefix) {
		unsigned strip = options->source_prefix_strip;

		TRY(try_open(options->source_prefix, strip_directories(path, strip), file));
		TRY(try_open(options->source_prefix, strip_directories(plain, strip), file));
	}
	if (system->has_root) {
		TRY(try_open(system->file_root, path, file));
		TRY(try_open(system->file_root, plain, file));
	}
	return file->path ? NULL : error_tolerate(debuginfod_fetch_source(object, path, file));
}

static struct error *index_lines(struct source_file *source)
{
	const uint8_t *data = source->contents.data;

	for (size_t start = 0, size = source->contents.size; start < size;) {
		const uint8_t *end = memchr(data + start, '\n', size - start);

		TRY(vec_push(&source->line_starts, (uint32_t)start));
		start = end ? (size_t)(end + 1 - data) : size;
	}
	return NULL;
}

static struct error *load(struct source_file *source, struct object *object)
{
	AUTO(file_close) struct file file = { 0 };

	if (strlen(source->path) < PATH_MAX)
		TRY(open_source(object, source->path, &file));
	if (!file.path || (uint64_t)file.status.st_size > LIMIT_TEXT_FILE)
		return NULL;
	TRY(error_tolerate(file_load(&file, false, &source->contents)));
	return index_lines(source);
}

static struct error *find_file(struct source_files *files, struct object *object, const char *path,
			       struct source_file **found)
{
	uint64_t key = hash_pointer(hash_string(path), object);
	struct source_file *source;

	table_for_each_match(*found, &files->by_path, key)
		if ((*found)->object == object && streq((*found)->path, path))
			return NULL;
	TRY(table_reserve(&files->by_path, 1));
	source = *found = TRY_ALLOC(calloc(1, sizeof(*source)));
	*source = (struct source_file){ object, path };
	TRY(table_add(&files->by_path, key, source));
	return load(source, object);
}

static void put_line(struct text *text, const char *line, size_t length)
{
	while (length && (line[length - 1] == '\n' || line[length - 1] == '\r'))
		length--;
	for (const char *end = line + MIN(length, LONGEST_LINE); line < end;) {
		const char *tab = memchr(line, '\t', (size_t)(end - line));

		text_put_safe_bytes(text, line, (size_t)((tab ?: end) - line));
		if (tab)
			text_repeat(text, ' ', TAB_WIDTH - text->size % TAB_WIDTH);
		line = tab ? tab + 1 : end;
	}
}

static struct error *find_line(struct source_files *files, struct object *object, const char *path,
			       uint32_t number, struct slice *line)
{
	const char *archived = memo_source_line(object, path, number);
	struct source_file *source;

	if (archived) {
		*line = slice_of(archived);
		return NULL;
	}
	TRY(find_file(files, object, path, &source));
	if (number == 0 || number > source->line_starts.count)
		return NULL;

	size_t start = source->line_starts.items[number - 1];
	size_t end = number < source->line_starts.count ? source->line_starts.items[number]
							: source->contents.size;

	*line = (struct slice){ (const char *)source->contents.data + start, end - start };
	return NULL;
}

struct error *source_files_line(struct source_files *files, struct object *object, const char *path,
				uint32_t number, const char **text)
{
	struct journal *journal = object->system->catalog->options.journal;
	struct slice line = { 0 };

	*text = NULL;
	TRY(find_line(files, object, path, number, &line));
	if (!line.data)
		return NULL;
	files->scratch.size = 0;
	put_line(&files->scratch, line.data, line.size);
	*text = text_string(&files->scratch);
	TRY(text_error(&files->scratch));
	return journal ? journal_source_line(journal, object, path, number, *text) : NULL;
}

void source_files_free(struct source_files *files)
{
	struct source_file *source;

	table_for_each(source, &files->by_path) {
		contents_free(&source->contents);
		vec_free(&source->line_starts);
		free(source);
	}
	table_free(&files->by_path);
	text_free(&files->scratch);
}
