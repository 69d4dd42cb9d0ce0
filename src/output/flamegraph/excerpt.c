#include "output/flamegraph/excerpt.h"

#include "base/sort.h"

enum {
	CONTEXT_LINES = 3
};

struct excerpt_line {
	uint64_t number; /* the first member, as sort_by_key() requires */
	const struct source_line *found;
};

struct excerpt_file {
	const char *path;
	size_t number;
	const uint8_t *md5; /* the line of a call may lack it */
	VEC(struct excerpt_line) lines;
};

/* A line of one function, which may have been inlined at another position. */
struct excerpt_position {
	const char *inlined; /* that function's name; NULL for the listed one */
	struct excerpt_file *file;
	uint32_t line;
	int64_t caller, number;
};

void excerpt_free(struct excerpt *excerpt)
{
	vec_for_each(file, &excerpt->files)
		vec_free(&(*file)->lines);
	vec_free(&excerpt->files);
	vec_free(&excerpt->positions);
	table_free(&excerpt->file_table);
	table_free(&excerpt->position_table);
	arena_free(&excerpt->arena);
}

static struct error *find_file(struct excerpt *excerpt, const char *path,
			       struct excerpt_file **file)
{
	uint64_t key = hash_string(path);

	table_for_each_match(*file, &excerpt->file_table, key)
		if (streq((*file)->path, path))
			return NULL;
	*file = TRY_ALLOC(arena_new(&excerpt->arena, struct excerpt_file));
	**file = (struct excerpt_file){ path, excerpt->files.count };
	TRY(vec_push(&excerpt->files, *file));
	return table_add(&excerpt->file_table, key, *file);
}

/* `number` comes in as that of the caller's position, and is replaced. */
static struct error *add_position(struct excerpt *excerpt, const char *inlined, const char *path,
				  const struct source_line *found, int64_t *number)
{
	struct excerpt_position wanted = { inlined, NULL, found->line, *number,
					   (int64_t)excerpt->positions.count },
				*position;

	TRY(find_file(excerpt, path, &wanted.file));
	wanted.file->md5 = wanted.file->md5 ?: found->md5;

	uint64_t key = hash_pointer(hash_pair(wanted.line, (uint32_t)wanted.caller), wanted.file);

	table_for_each_match(position, &excerpt->position_table, key)
		if (position->file == wanted.file && position->line == wanted.line &&
		    position->caller == wanted.caller && strings_agree(position->inlined, inlined))
			break;
	if (!position) {
		position = TRY_ALLOC(arena_copy(&excerpt->arena, &wanted, sizeof(wanted)));
		TRY(vec_push(&excerpt->positions, position));
		TRY(table_add(&excerpt->position_table, key, position));
		if (found->file && found->line)
			TRY(vec_push(&wanted.file->lines,
				     (struct excerpt_line){ found->line, found }));
	}
	*number = position->number;
	return NULL;
}

struct error *excerpt_add(struct excerpt *excerpt, const struct annotated_instruction *row,
			  int64_t *position)
{
	const char *inlined = NULL;

	*position = -1;
	if (!row->file)
		return NULL;
	for (size_t i = row->call_count; i-- > 0; inlined = row->calls[i].callee)
		TRY(add_position(excerpt, inlined, row->calls[i].file, row->calls[i].found,
				 position));
	return add_position(excerpt, inlined, row->file, row->found, position);
}

static void put_line(struct json *json, uint64_t number, const char *text)
{
	json_begin_array(json, NULL);
	json_unsigned(json, NULL, number);
	json_string(json, NULL, text);
	json_end_array(json);
}

static struct error *put_file(struct excerpt *excerpt, struct excerpt_file *file, struct json *json,
			      bool *has_text)
{
	const char *withheld = NULL;
	uint64_t next = 1;

	TRY(sort_by_key(file->lines.items, file->lines.count, sizeof(struct excerpt_line)));
	json_begin_object(json, NULL);
	json_string(json, "path", file->path);
	json_begin_array(json, "lines");
	vec_for_each(line, &file->lines) {
		struct source_line found = *line->found;
		uint64_t end = line < vec_last(&file->lines) ? line[1].number : UINT32_MAX;
		struct source_text text;

		found.md5 = found.md5 ?: file->md5;
		next = MAX(next + CONTEXT_LINES, line->number) - CONTEXT_LINES;
		for (; next < MIN(line->number + CONTEXT_LINES + 1, end); next++) {
			TRY(annotator_source_line(excerpt->annotator, excerpt->annotation, &found,
						  (uint32_t)next, &text));
			withheld = withheld ?: text.withheld;
			*has_text |= text.line != NULL;
			if (text.line)
				put_line(json, next, text.line);
		}
	}
	json_end_array(json);
	if (withheld)
		json_string(json, "withheld", withheld);
	json_end_object(json);
	return NULL;
}

struct error *excerpt_write(struct excerpt *excerpt, struct json *json, bool *has_text)
{
	json_begin_array(json, "positions");
	vec_for_each(position, &excerpt->positions) {
		json_begin_array(json, NULL);
		json_unsigned(json, NULL, (*position)->file->number);
		json_unsigned(json, NULL, (*position)->line);
		if ((*position)->inlined) {
			json_string(json, NULL, (*position)->inlined);
			json_signed(json, NULL, (*position)->caller);
		}
		json_end_array(json);
	}
	json_end_array(json);
	json_begin_array(json, "files");
	vec_for_each(file, &excerpt->files)
		TRY(put_file(excerpt, *file, json, has_text));
	json_end_array(json);
	return NULL;
}
