#include "object/kernel/root.h"

#include "base/file.h"
#include "base/scan.h"

#define SMALL_FILE_LIMIT (1 * MIB)

static struct error *read_notes(const char *root, const char *path, struct build_id *id)
{
	AUTO(contents_free) struct contents notes = { 0 };

	TRY(error_tolerate(path_read_all(root, path, SMALL_FILE_LIMIT, &notes)));
	*id = build_id_from_notes((struct bytes){ notes.data, notes.size });
	return NULL;
}

struct error *root_kernel_build_id(const char *root, struct build_id *id)
{
	return read_notes(root, "/sys/kernel/notes", id);
}

struct error *root_module_build_id(const char *root, const char *name, struct build_id *id)
{
	AUTO(text_free) struct text path = { 0 };

	text_printf(&path, "/sys/module/%s/notes/.note.gnu.build-id", name);
	TRY(text_error(&path));
	return read_notes(root, text_string(&path), id);
}

static struct error *keep_word(struct slice word, struct arena *arena, const char **kept)
{
	const char *copy = TRY_ALLOC(arena_string(arena, word.data, word.size));

	*kept = TRY_ALLOC(arena_strdup_safe(arena, copy));
	return NULL;
}

struct error *banner_release(struct bytes banner, struct arena *arena, const char **release)
{
	struct line_scanner scanner = line_scanner_over(banner.data, banner.size);
	struct slice line, word;

	*release = NULL;
	if (scan_line(&scanner, &line) && scan_word(&line, &word) && slice_is(word, "Linux") &&
	    scan_word(&line, &word) && slice_is(word, "version") && scan_word(&line, &word))
		return keep_word(word, arena, release);
	return NULL;
}

struct error *root_release(const char *root, struct arena *arena, const char **release)
{
	AUTO(contents_free) struct contents banner = { 0 };
	AUTO(contents_free) struct contents plain = { 0 };

	TRY(error_tolerate(path_read_all(root, "/proc/version", SMALL_FILE_LIMIT, &banner)));
	TRY(banner_release((struct bytes){ banner.data, banner.size }, arena, release));
	if (*release)
		return NULL;
	TRY(error_tolerate(
		path_read_all(root, "/proc/sys/kernel/osrelease", SMALL_FILE_LIMIT, &plain)));

	struct line_scanner scanner = line_scanner_over(plain.data, plain.size);
	struct slice line;

	return scan_line(&scanner, &line) ? keep_word(line, arena, release) : NULL;
}

bool release_is_before(const char *release, unsigned long major, unsigned long minor)
{
	char *rest;

	if (!release)
		return false;

	unsigned long its_major = strtoul(release, &rest, 10);

	if (rest == release || *rest != '.')
		return false;
	return its_major < major || (its_major == major && strtoul(rest + 1, NULL, 10) < minor);
}

bool modules_are_contiguous(const char *release)
{
	/* Red Hat backported the split layout of Linux 6.4 to its 5.14. */
	return release_is_before(release, 6, 4) && !strstr(release, ".el9");
}
