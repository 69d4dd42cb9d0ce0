#include "output/script/source.h"

void sampled_source_free(struct sampled_source *source)
{
	source_files_free(&source->files);
	table_free(&source->texts);
	table_free(&source->last_lines);
	table_free(&source->withheld);
	arena_free(&source->arena);
}

static struct error *warn_once(struct sampled_source *source, const char *path, const char *reason)
{
	if (table_get(&source->withheld, hash_string(path)))
		return NULL;
	notify(session_options(source->session)->notifier, NOTICE_WARNING, "not showing %s: %s",
	       path, reason);
	return table_add(&source->withheld, hash_string(path), path);
}

/* A frame lacks the evidence that tells whether a file was edited, so its dso is asked again. */
static struct error *look_up(struct sampled_source *source, const struct frame *frame,
			     const char **text)
{
	AUTO(vec_free) struct source_lines lines = { 0 };
	struct place place = frame->place;
	struct source_text found;

	place.offset.value -= frame->is_return_address;
	TRY(object_lines_at(frame_object(frame), place, &lines));

	const struct source_line *line = lines.levels.items;

	/* After --hide the frame's line may be that of a call, for which there is no evidence. */
	if (!lines.levels.count || !line->file || line->line != frame->line ||
	    !string_is_safe_form_of(frame->file, line->file))
		return NULL;
	TRY(source_files_line(&source->files, frame_object(frame), line, &found));
	if (found.line)
		*text = TRY_ALLOC(arena_strdup(&source->arena, found.line));
	return found.withheld ? warn_once(source, frame->file, found.withheld) : NULL;
}

struct error *sampled_source_text(struct sampled_source *source, const struct frame *frame,
				  const char **text)
{
	const char **known = table_get(&source->texts, frame->id);

	if (!known) {
		known = TRY_ALLOC(arena_new(&source->arena, const char *));
		if (frame_innermost(frame)->file && frame_innermost(frame)->line)
			TRY(look_up(source, frame_innermost(frame), known));
		TRY(table_add(&source->texts, frame->id, known));
	}
	*text = *known;
	return NULL;
}

struct error *script_put_source(struct text *out, struct sampled_source *source,
				const struct resolved_sample *sample)
{
	const struct frame *frame = frame_innermost(sample->leaf);
	const struct frame **last = table_get(&source->last_lines, (uint32_t)sample->thread->tid);
	const char *text;

	TRY(sampled_source_text(source, sample->leaf, &text));
	if (!text || (last && (*last)->line == frame->line && streq((*last)->file, frame->file)))
		return NULL;
	text_printf(out, "|%-8u %s\n", frame->line, text);
	if (!last) {
		last = TRY_ALLOC(arena_new(&source->arena, const struct frame *));
		TRY(table_add(&source->last_lines, (uint32_t)sample->thread->tid, last));
	}
	*last = frame;
	return NULL;
}
