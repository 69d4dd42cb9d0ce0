#include "format/jit/jit_log.h"

#include "base/limits.h"
#include "format/jit/jit_frames.h"
#include "format/jit/perf_map.h"

struct log_piece {
	size_t offset, size;
	struct time_window written;
};

struct error *jit_log_create(enum jit_log_kind kind, const char *path, bool has_monotonic_times,
			     struct jit_log **result)
{
	AUTO(jit_log_destroyp) struct jit_log *log = TRY_ALLOC(calloc(1, sizeof(*log)));

	log->kind = kind;
	log->path = TRY_ALLOC(arena_strdup_safe(&log->arena, path));
	log->dump = (struct jitdump_parser){ &log->arena, &log->history, has_monotonic_times };
	*result = TAKE(log);
	return NULL;
}

void jit_log_destroy(struct jit_log *log)
{
	vec_for_each(contents, &log->parsed)
		contents_free(contents);
	code_history_free(&log->history);
	jitdump_parser_free(&log->dump);
	text_free(&log->unparsed);
	vec_free(&log->pieces);
	vec_free(&log->parsed);
	arena_free(&log->arena);
	free(log);
}

static struct error *parse_dump(struct jit_log *log, struct bytes *data)
{
	const uint8_t *start = data->data;

	TRY(jitdump_parse(&log->dump, data));
	if (log->dump.has_header && !log->header.size)
		log->header = (struct bytes){ start, JITDUMP_HEADER_SIZE };
	log->arch = log->dump.arch;
	log->is_timed = log->dump.is_timed;
	return NULL;
}

/* Finishes the parsing of the codes from `first` on. */
static struct error *take_in_codes(struct jit_log *log, size_t first)
{
	log->gives_rules |= log->dump.has_unwind_records;
	for (size_t i = first; i < log->history.codes.count && !log->gives_rules; i++)
		log->gives_rules = has_python_name(&log->history.codes.items[i]);
	return code_history_index(&log->history);
}

static struct error *read_dump(struct jit_log *log, const struct file *file, bool may_map,
			       struct contents *contents)
{
	TRY(file_load(file, may_map, contents));

	struct bytes data = { contents->data, contents->size };

	if (!data.size)
		return NULL;
	if (!is_jitdump(data))
		return error_new(ERROR_BAD_INPUT, "%s: not a jitdump", file->path);
	TRY(parse_dump(log, &data));
	if (!log->header.size)
		return error_new(ERROR_BAD_INPUT, "%s: its header is damaged or cut short",
				 file->path);
	return NULL;
}

static struct error *read_map(struct jit_log *log, const struct file *file,
			      struct contents *contents)
{
	size_t malformed = 0;

	TRY(fd_read_all(file->fd, file->path, LIMIT_TEXT_FILE, contents));
	TRY(perf_map_parse((char *)contents->data, contents->size, UNKNOWN_WINDOW, &log->history,
			   &malformed));
	if (malformed && !log->history.codes.count)
		return error_new(ERROR_BAD_INPUT, "%s: no line has the form START SIZE NAME",
				 file->path);
	return NULL;
}

struct error *jit_log_read(struct jit_log *log, const struct file *file, bool may_map)
{
	TRY(vec_resize(&log->parsed, 1));

	struct contents *contents = log->parsed.items;

	TRY(log->kind == LOG_JITDUMP ? read_dump(log, file, may_map, contents)
				     : read_map(log, file, contents));
	log->size = contents->size;
	return take_in_codes(log, 0);
}

struct error *jit_log_append(struct jit_log *log, struct bytes data, struct time_window written)
{
	struct log_piece piece = { log->unparsed.size, data.size, written };

	log->size += data.size;
	log->is_behind = true;
	text_put(&log->unparsed, data.data, data.size);
	if (log->kind == LOG_JITDUMP)
		return text_error(&log->unparsed);
	text_put_char(&log->unparsed, '\0');
	TRY(text_error(&log->unparsed));
	return vec_push(&log->pieces, piece);
}

/* Keeps the parsed buffer, which the history borrows from, and starts a new one with `rest`. */
static struct error *retire_parsed(struct jit_log *log, struct bytes rest)
{
	struct text *text = &log->unparsed;

	log->parsed.items[log->parsed.count++] =
		(struct contents){ .data = (uint8_t *)text->data, .size = text->size };
	*text = (struct text){ 0 };
	text_put(text, rest.data, rest.size);
	return text_error(text);
}

static struct error *parse_pieces(struct jit_log *log)
{
	size_t malformed = 0;

	log->is_timed = true;
	vec_for_each(piece, &log->pieces)
		TRY(perf_map_parse(log->unparsed.data + piece->offset, piece->size, piece->written,
				   &log->history, &malformed));
	log->pieces.count = 0;
	return NULL;
}

static struct error *parse_appended(struct jit_log *log)
{
	size_t known = log->history.codes.count;
	struct bytes rest = { 0 };

	TRY(vec_reserve(&log->parsed, 1));
	if (log->kind == LOG_JITDUMP)
		rest = (struct bytes){ (uint8_t *)log->unparsed.data, log->unparsed.size };
	TRY(log->kind == LOG_JITDUMP ? parse_dump(log, &rest) : parse_pieces(log));
	if (rest.size < log->unparsed.size)
		TRY(retire_parsed(log, rest));
	return take_in_codes(log, known);
}

struct error *jit_log_catch_up(struct jit_log *log)
{
	if (likely(!atomic_load_explicit(&log->is_behind, memory_order_acquire)))
		return NULL;

	LOCK(&log->lock);
	if (log->is_behind && !log->has_failed) {
		struct error *error = parse_appended(log);

		log->is_behind = log->has_failed = error;
		return error;
	}
	return log->has_failed ? error_no_memory() : NULL;
}
