#include "profile/code/row_lines.h"

#include "format/demangle.h"
#include "profile/code/function_code.h"

enum {
	MOST_WITHHELD_FILES = 100
};

struct line_adder {
	struct annotation *annotation;
	struct line_finder *finder;
	const struct annotation_options *options;
	const struct resolve_options *names;

	/* The levels of the last row that had a line, and what was made of them. */
	struct source_lines previous;
	const struct annotated_instruction *previous_row;
	struct text name;
};

static void adder_free(struct line_adder *adder)
{
	vec_free(&adder->previous.levels);
	text_free(&adder->name);
}

static struct error *note_withheld(struct annotation *annotation, const char *path,
				   const char *reason)
{
	vec_for_each(known, &annotation->withheld_files)
		if (streq(known->path, path))
			return NULL;
	if (annotation->withheld_files.count == MOST_WITHHELD_FILES)
		return NULL;
	return vec_push(&annotation->withheld_files, (struct withheld_file){ path, reason });
}

static struct error *find_text(struct line_adder *adder, const struct source_line *line,
			       struct source_text *text)
{
	struct annotation *annotation = adder->annotation;

	*text = (struct source_text){ 0 };
	if (adder->options->source && line->file && line->line)
		TRY(source_files_line(&adder->finder->files, annotation->function->object, line,
				      text));
	if (text->line)
		text->line = TRY_ALLOC(arena_strdup(&annotation->arena, text->line));
	return NULL;
}

static bool has_previous_calls(const struct line_adder *adder)
{
	const struct source_lines *now = &adder->finder->lines, *before = &adder->previous;
	bool is_same = now->levels.count == before->levels.count;

	for (size_t i = 0; is_same && i < now->levels.count; i++) {
		const struct source_line *a = &now->levels.items[i], *b = &before->levels.items[i];

		is_same = strings_agree(a->function, b->function) &&
			  (!i || (a->line == b->line && strings_agree(a->file, b->file)));
	}
	return is_same;
}

static struct error *keep_name(struct line_adder *adder, const char *symbol, const char **name)
{
	adder->name.size = 0;
	if (!symbol || adder->names->no_demangle)
		text_put_safe(&adder->name, symbol ?: "[unknown]");
	else
		text_put_demangled(&adder->name, symbol, adder->names->parameters);
	*name = TRY_ALLOC(arena_strdup(&adder->annotation->arena, text_string(&adder->name)));
	return text_error(&adder->name);
}

/* Only the innermost level has the means to tell whether a file was edited after the build. */
static void share_evidence(struct source_line *call, const struct source_line *innermost)
{
	call->built_by = innermost->built_by;
	if (strings_agree(call->file, innermost->file))
		call->md5 = innermost->md5;
}

static struct error *add_calls(struct line_adder *adder, struct annotated_instruction *row)
{
	const struct source_lines *lines = &adder->finder->lines;
	struct arena *arena = &adder->annotation->arena;

	row->call_count = lines->levels.count - 1;
	if (!row->call_count)
		return NULL;
	if (adder->previous_row && has_previous_calls(adder)) {
		row->calls = adder->previous_row->calls;
		return NULL;
	}

	struct inlined_call *calls = TRY_ALLOC(arena_array(arena, row->call_count, sizeof(*calls)));

	row->calls = calls;
	for (size_t i = 0; i < row->call_count; i++) {
		struct source_line *call =
			TRY_ALLOC(arena_copy(arena, &lines->levels.items[i + 1], sizeof(*call)));
		struct source_text text;

		share_evidence(call, lines->levels.items);
		calls[i].found = call;
		TRY(keep_name(adder, lines->levels.items[i].function, &calls[i].callee));
		TRY(keep_name(adder, call->function, &calls[i].caller));
		calls[i].file = TRY_ALLOC(arena_strdup_safe(arena, call->file ?: "??"));
		calls[i].line = call->line;
		TRY(find_text(adder, call, &text));
		calls[i].source = text.line;
	}
	return NULL;
}

/* An instruction takes its innermost line. Neighbours share their strings where they can. */
static struct error *add_line(struct line_adder *adder, struct annotated_instruction *row)
{
	const struct source_line *line = adder->finder->lines.levels.items;
	const struct annotated_instruction *previous = adder->previous_row;
	bool is_same_file = previous && streq(adder->previous.levels.items->file, line->file);
	struct source_text text;

	row->line = line->line;
	row->file = is_same_file
			    ? previous->file
			    : TRY_ALLOC(arena_strdup_safe(&adder->annotation->arena, line->file));
	if (is_same_file && previous->line == line->line) {
		text = (struct source_text){ previous->source, previous->withheld };
		row->found = previous->found;
	} else {
		TRY(find_text(adder, line, &text));
		row->found = TRY_ALLOC(arena_copy(&adder->annotation->arena, line, sizeof(*line)));
	}
	row->source = text.line;
	row->withheld = text.withheld;
	return row->withheld ? note_withheld(adder->annotation, row->file, row->withheld) : NULL;
}

static const char *source_of_lines(struct object *object)
{
	if (object->identity.recorded_lines.size)
		return "the recording";
	LOCK(&object->verdicts.lock);
	vec_for_each(source, &object->verdicts.list)
		if (source->used_for & NEED_LINES)
			return source->path;
	return NULL;
}

struct error *annotation_add_lines(struct annotation *annotation, struct line_finder *finder,
				   const struct annotation_options *options,
				   const struct resolve_options *names)
{
	AUTO(adder_free) struct line_adder adder = { annotation, finder, options, names };
	const struct function *function = annotation->function;
	struct source_lines *lines = &finder->lines;

	vec_for_each(row, &annotation->instructions) {
		TRY(object_lines_of(
			function->object,
			function_place(function,
				       annotation_position(annotation, row->instruction.address)),
			function->symbol.name, lines));
		if (!lines->levels.count || !lines->levels.items->file ||
		    !lines->levels.items->line)
			continue;
		TRY(add_line(&adder, row));
		if (options->inlines)
			TRY(add_calls(&adder, row));

		struct source_lines spare = adder.previous;

		adder.previous = *lines;
		adder.previous_row = row;
		*lines = spare;
	}
	if (adder.previous_row)
		annotation->lines_path = source_of_lines(function->object);
	return NULL;
}

void line_finder_free(struct line_finder *finder)
{
	source_files_free(&finder->files);
	vec_free(&finder->lines.levels);
}
