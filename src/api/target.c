/* Addresses and names in a process, a kernel or a file. */
#include "lookup/target.h"

#include "api/error.h"
#include "api/frame.h"
#include "api/settings.h"
#include "format/demangle.h"
#include "lookup/answer.h"

struct psym_target {
	struct api_settings settings;
	struct lookup_target *inner;
};

DEFINE_AUTO(psym_target_close, struct psym_target)

/* Opens the file at `path`, or else the process `pid`, or else the kernel. */
static struct error *open_target(const char *path, int32_t pid, const struct psym_options *options,
				 struct psym_target **result)
{
	AUTO(psym_target_closep) struct psym_target *target = TRY_ALLOC(calloc(1, sizeof(*target)));
	const struct session_options *session = &target->settings.session;

	TRY(settings_init(&target->settings, options));
	if (path)
		TRY(target_open_file(path, session, &target->inner));
	else if (pid)
		TRY(target_open_process(pid, session, &target->inner));
	else
		TRY(target_open_kernel(session, &target->inner));
	*result = TAKE(target);
	return NULL;
}

struct psym_error *psym_target_open_process(int32_t pid, const struct psym_options *options,
					    struct psym_target **target)
{
	return public_error(pid > 0 ? open_target(NULL, pid, options, target)
				    : error_new(ERROR_USAGE, "%d is not a pid", pid));
}

struct psym_error *psym_target_open_kernel(const struct psym_options *options,
					   struct psym_target **target)
{
	return public_error(open_target(NULL, 0, options, target));
}

struct psym_error *psym_target_open_file(const char *path, const struct psym_options *options,
					 struct psym_target **target)
{
	return public_error(path ? open_target(path, 0, options, target)
				 : error_new(ERROR_USAGE, "the path is NULL"));
}

void psym_target_close(struct psym_target *target)
{
	if (!target)
		return;
	target_close(target->inner);
	settings_free(&target->settings);
	free(target);
}

/* Appends each level's function and file, NUL-terminated, and empty if not known. */
static void put_strings(struct text *strings, const struct source_lines *lines,
			const struct symbol *symbol, bool demangle)
{
	vec_for_each(level, &lines->levels) {
		bool is_inlined = level != vec_last(&lines->levels);
		const char *name = (is_inlined ? level->function : symbol->name) ?: "";

		if (demangle)
			text_put_demangled(strings, name, false);
		else
			text_put_safe(strings, name);
		text_puts(strings, !is_inlined && symbol->is_plt ? "@plt" : "");
		text_put_char(strings, '\0');
		text_put_safe(strings, level->file ?: "");
		text_put_char(strings, '\0');
	}
}

static const char *take_string(const char **strings)
{
	const char *string = *strings;

	*strings += strlen(string) + 1;
	return *string ? string : NULL;
}

/* One allocation holds the frames and then their strings. */
static struct error *make_frames(const struct api_frame *common, const struct source_lines *lines,
				 struct text *strings, struct psym_frame **result)
{
	size_t count = lines->levels.count;
	struct api_frame *frames = TRY_ALLOC(malloc(count * sizeof(*frames) + strings->size));
	const char *next = memcpy(frames + count, text_string(strings), strings->size);

	for (size_t i = 0; i < count; i++) {
		frames[i] = *common;
		frames[i].shown.function = take_string(&next);
		frames[i].shown.file = take_string(&next);
		frames[i].shown.line = lines->levels.items[i].line;
		frames[i].shown.is_inlined = i + 1 < count;
	}
	*result = api_frames_link(frames, count);
	return NULL;
}

static enum psym_mode mode_of(const struct object *object)
{
	if (!object)
		return PSYM_MODE_UNKNOWN;
	return object_is_in_kernel(object) ? PSYM_MODE_KERNEL : PSYM_MODE_USER;
}

static struct error *resolve(struct psym_target *target, uint64_t address,
			     struct psym_frame **frames)
{
	const struct resolve_options *wanted = &target->settings.session.resolve;
	AUTO(vec_free) struct source_lines lines = { 0 };
	AUTO(text_free) struct text strings = { 0 };
	struct found_place found;

	TRY(lookup_address(target_scope(target->inner), address, &found));
	if (found.object && wanted->lines)
		TRY(object_lines_at(found.object, found.place, &lines));
	if (!lines.levels.count)
		TRY(vec_resize(&lines.levels, 1));
	put_strings(&strings, &lines, &found.symbol, !wanted->no_demangle);
	TRY(text_error(&strings));

	struct api_frame common = {
		.shown = { .address = address,
			   .link_address = found.has_link ? found.link.value : 0,
			   .mode = mode_of(found.object) },
		.time = UINT64_MAX,
	};

	api_frame_locate(&common, found.object, found.place, &found.symbol);
	return make_frames(&common, &lines, &strings, frames);
}

struct psym_error *psym_target_resolve(struct psym_target *target, uint64_t address,
				       struct psym_frame **frames)
{
	return public_error(resolve(target, address, frames));
}

void psym_frames_free(struct psym_frame *frames)
{
	free(frames);
}

static struct error *find(const struct lookup_scope *scope, const char *name, uint64_t *addresses,
			  size_t capacity, size_t *count)
{
	struct query query = { .name = slice_of(name) };
	AUTO(vec_free) struct lookup_answers answers = { 0 };

	TRY(answers_find(scope, &(struct queries){ { &query, 1, 1 } }, &answers));
	*count = 0;
	vec_for_each(answer, &answers.list) {
		const struct found_place *found = &answer->found;

		if (answer->status != ANSWER_FOUND ||
		    !(scope->file ? found->has_link : found->has_runtime))
			continue;
		if (*count < capacity)
			addresses[*count] = scope->file ? found->link.value : found->runtime.value;
		++*count;
	}
	return NULL;
}

struct psym_error *psym_target_find(struct psym_target *target, const char *name,
				    uint64_t *addresses, size_t capacity, size_t *count)
{
	return public_error(find(target_scope(target->inner), name, addresses, capacity, count));
}
