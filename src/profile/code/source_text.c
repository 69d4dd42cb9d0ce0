#include "profile/code/source_text.h"

#include <limits.h>
#include <md5.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/limits.h"
#include "base/scan.h"
#include "object/debuginfod.h"

enum {
	TAB_WIDTH = 8,
	LONGEST_LINE = 1000, /* generated code can be one huge line */
};

struct source_text_file {
	const struct object *object;
	const char *path;
	const uint8_t *md5;
	struct contents contents; /* empty if the file was not found */
	const char *withheld;
	VEC(uint32_t) line_starts;
};

struct source_search {
	struct source_text_file *source;
	uint64_t built_by; /* 0 if the times of this machine's files mean nothing */
	bool is_done;
};

/* Returns what follows the first `count` directories, which is at least the file's name. */
static const char *strip_directories(const char *path, unsigned count)
{
	const char *slash;

	path += strspn(path, "/");
	for (; count && (slash = strchr(path, '/')); count--)
		path = slash + strspn(slash, "/");
	return path;
}

/* GNU as stores the sum as a number, and so in the target's byte order. */
static bool has_md5(const struct contents *contents, const uint8_t *expected)
{
	uint8_t sum[MD5_DIGEST_LENGTH];
	bool is_reversed = true;
	MD5_CTX context;

	MD5Init(&context);
	MD5Update(&context, contents->data, contents->size);
	MD5Final(sum, &context);
	for (size_t i = 0; i < sizeof(sum); i++)
		is_reversed &= sum[i] == expected[sizeof(sum) - 1 - i];
	return is_reversed || !memcmp(sum, expected, sizeof(sum));
}

/* Without a checksum, a file is judged by its age, and only if it is where the compiler read it. */
static struct error *offer(struct source_search *search, const struct file *file, bool is_in_place)
{
	struct source_text_file *source = search->source;

	if (!file->path || (uint64_t)file->status.st_size > LIMIT_TEXT_FILE)
		return NULL;
	if (!source->md5 && is_in_place && search->built_by &&
	    timespec_to_ns(file->status.st_mtim) > search->built_by) {
		source->withheld =
			"it is newer than the code; if it is unchanged, name its folder with --source-dir";
		return NULL;
	}
	TRY(error_tolerate(file_load(file, false, &source->contents)));
	search->is_done = !source->md5 || has_md5(&source->contents, source->md5);
	source->withheld =
		search->is_done ? NULL : "its checksum is not that of the file that was compiled";
	if (!search->is_done)
		contents_free(&source->contents);
	return NULL;
}

static struct error *try_path(struct source_search *search, const char *root, const char *path)
{
	AUTO(file_close) struct file file = { 0 };

	if (!search->is_done)
		TRY(error_tolerate(file_open(root, path, &file)));
	return offer(search, &file, !root);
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
static struct error *try_tree(struct source_search *search, const char *tree, const char *path)
{
	for (const char *end = strip_directories(path, 0);; end = strip_directories(end, 1)) {
		TRY(try_path(search, tree, end));
		if (search->is_done || !strchr(end, '/'))
			return NULL;
	}
}

static struct error *seek(struct source_search *search, struct object *object)
{
	const struct system *system = object->system;
	const struct search_options *options = &system->catalog->options;
	const char *path = search->source->path;
	AUTO(text_free) struct text plain_text = { 0 };
	AUTO(file_close) struct file download = { 0 };

	put_without_dots(&plain_text, path);

	const char *plain = text_string(&plain_text);

	TRY(text_error(&plain_text));
	if (options->source_dir)
		TRY(try_tree(search, options->source_dir, plain));
	if (options->source_prefix) {
		unsigned strip = options->source_prefix_strip;

		TRY(try_path(search, options->source_prefix, strip_directories(path, strip)));
		TRY(try_path(search, options->source_prefix, strip_directories(plain, strip)));
	}
	if (system->has_root) {
		TRY(try_path(search, system->file_root, path));
		if (!streq(plain, path))
			TRY(try_path(search, system->file_root, plain));
	}
	if (!search->is_done)
		TRY(error_tolerate(debuginfod_fetch_source(object, path, &download)));
	return offer(search, &download, false);
}

static struct error *index_lines(struct source_text_file *source)
{
	const uint8_t *data = source->contents.data;

	for (size_t start = 0, size = source->contents.size; start < size;) {
		const uint8_t *end = memchr(data + start, '\n', size - start);

		TRY(vec_push(&source->line_starts, (uint32_t)start));
		start = end ? (size_t)(end + 1 - data) : size;
	}
	return NULL;
}

/* A copied program's file is younger than its build, but the build preceded the recording. */
static uint64_t latest_build_time(const struct source_files *files, const struct system *system,
				  const struct source_line *line)
{
	uint64_t recorded = timespec_to_ns(system->recording_written);

	/* A container has another host name, but its recording is written on this machine. */
	if (!system->recording_is_original && !recording_is_of_this_host(files->recording))
		return 0;
	return recorded && (!line->built_by || recorded < line->built_by) ? recorded
									  : line->built_by;
}

/* Units of one program may have been compiled with different versions of a header. */
static bool is_file_of(const struct source_text_file *source, const struct object *object,
		       const struct source_line *line)
{
	return source->object == object && streq(source->path, line->file) &&
	       (source->md5 && line->md5 ? !memcmp(source->md5, line->md5, SOURCE_MD5_SIZE)
					 : source->md5 == line->md5);
}

static struct error *find_file(struct source_files *files, struct object *object,
			       const struct source_line *line, struct source_text_file **found)
{
	uint64_t key = hash_pointer(hash_string(line->file), object);
	struct source_text_file *source;

	table_for_each_match(*found, &files->by_path, key)
		if (is_file_of(*found, object, line))
			return NULL;
	TRY(table_reserve(&files->by_path, 1));
	source = *found = TRY_ALLOC(calloc(1, sizeof(*source)));
	*source = (struct source_text_file){ object, line->file, line->md5 };
	TRY(table_add(&files->by_path, key, source));
	if (strlen(source->path) < PATH_MAX)
		TRY(seek(&(struct source_search){ source,
						  latest_build_time(files, object->system, line) },
			 object));
	return index_lines(source);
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

static struct slice line_of(const struct source_text_file *source, uint32_t number)
{
	if (number == 0 || number > source->line_starts.count)
		return (struct slice){ 0 };

	size_t start = source->line_starts.items[number - 1];
	size_t end = number < source->line_starts.count ? source->line_starts.items[number]
							: source->contents.size;

	return (struct slice){ (const char *)source->contents.data + start, end - start };
}

static struct error *find_line(struct source_files *files, struct object *object,
			       const struct source_line *line, struct slice *found,
			       const char **withheld)
{
	const struct interposer *substitute = catalog_substitute(object->system->catalog);
	struct source_text given =
		substitute ? substitute->source_text(object, line) : (struct source_text){ 0 };
	struct source_text_file *source;

	if (given.line || (line->text && line->text[0])) {
		*found = slice_of(given.line ?: line->text);
		return NULL;
	}
	TRY(find_file(files, object, line, &source));
	*found = line_of(source, line->line);
	if (!source->contents.size)
		*withheld = source->withheld ?: given.withheld;
	return NULL;
}

struct error *source_files_line(struct source_files *files, struct object *object,
				const struct source_line *line, struct source_text *text)
{
	const struct interposer *interposer = object->system->catalog->options.interposer;
	struct slice found = { 0 };

	*text = (struct source_text){ 0 };
	TRY(find_line(files, object, line, &found, &text->withheld));
	if (found.data) {
		files->scratch.size = 0;
		put_line(&files->scratch, found.data, found.size);
		text->line = text_string(&files->scratch);
		TRY(text_error(&files->scratch));
	}
	if (interposer && !interposer->is_substitute)
		TRY(interposer->note_source_text(object, line, text));
	return NULL;
}

void source_files_free(struct source_files *files)
{
	struct source_text_file *source;

	table_for_each(source, &files->by_path) {
		contents_free(&source->contents);
		vec_free(&source->line_starts);
		free(source);
	}
	table_free(&files->by_path);
	text_free(&files->scratch);
}
