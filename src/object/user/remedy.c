#include "object/user/remedy.h"

#include <limits.h>

#include "base/limits.h"
#include "object/debuginfod.h"

#define DPKG_DIRECTORY "/var/lib/dpkg/info"

static const char *remedy_for_program(const struct object *object, enum verdict verdict)
{
	const struct system *system = object->system;

	if (object->identity.kind == OBJECT_VDSO)
		return "read the recording under the kernel that it ran on, or install that kernel's "
		       "debug package, which has its vdso";
	if (system->guest_pid != HOST_PID && !system->has_root)
		return "mount the guest's files and pass --guestmount DIR";
	if (object->identity.build_id_is_doubtful)
		return "pass the tree that it ran from with --symfs DIR, or record again with "
		       "--buildid-mmap; if a refused file is the build that ran, pass --trust-symbols";
	if (identity_trusted_id(&object->identity)->size)
		return "get the build that ran: add it with `perfsym buildid-cache --add FILE`, pass "
		       "the tree that holds it with --symfs DIR, or ask a server with --debuginfod URL";
	if (verdict == VERDICT_REJECTED)
		return "pass a tree that holds the file that ran with --symfs DIR, or record again "
		       "with build-ids; if this is that file after all, pass --trust-symbols";
	return "pass a tree that holds the file that ran with --symfs DIR";
}

/* The remedy goes on the first verdict, which is that of the likeliest place. */
struct error *suggest_program(struct object *object)
{
	struct source_verdict first = { 0 };

	{
		LOCK(&object->verdicts.lock);
		if (object->verdicts.list.count)
			first = object->verdicts.list.items[0];
	}
	if (!first.kind) {
		first = (struct source_verdict){ .kind = "file", .path = object->name };
		TRY(object_note_failure(object, first.kind, first.path,
					error_new(ERROR_NOT_FOUND, "there is nowhere to look")));
	}
	return object_note_remedy(object, first.kind, first.path, "%s",
				  remedy_for_program(object, first.verdict));
}

static bool has_line(const struct contents *text, const char *line)
{
	const char *start = (const char *)text->data;
	size_t length = strlen(line);

	for (const char *at = start; at && (at = strstr(at, line)); at++) {
		if ((at == start || at[-1] == '\n') && at[length] == '\n')
			return true;
	}
	return false;
}

struct package_name {
	char text[NAME_MAX + 1];
};

struct package_request {
	const char *root, *path;
};

/* Writes the name of the Debian package that installed the file, if one did. */
static struct error *find_package(void *value, const void *context)
{
	const struct package_request *request = context;
	const char *root = request->root, *path = request->path;
	struct package_name *package = value;
	AUTO(directory_free) struct directory directory = { 0 };
	AUTO(text_free) struct text list_path = { 0 };
	const char *before_merge = starts_with(path, "/usr/") ? path + strlen("/usr") : path;

	TRY(error_tolerate(directory_list(root, DPKG_DIRECTORY, &directory)));
	vec_for_each(entry, &directory.entries) {
		AUTO(contents_free) struct contents list = { 0 };

		if (!ends_with(entry->name, ".list"))
			continue;
		list_path.size = 0;
		text_printf(&list_path, DPKG_DIRECTORY "/%s", entry->name);
		TRY(error_tolerate(
			path_read_all(root, text_string(&list_path), LIMIT_TEXT_FILE, &list)));
		if (has_line(&list, path) || has_line(&list, before_merge)) {
			memcpy(package->text, entry->name,
			       MIN(strcspn(entry->name, ":"),
				   strlen(entry->name) - strlen(".list")));
			break;
		}
	}
	return text_error(&list_path);
}

static struct error *package_of(const struct object *object, struct package_name *package)
{
	static const struct store_kind kind = { sizeof(*package), find_package };
	struct package_request request = { object->system->file_root, object->identity.path };
	struct store_key key = { &kind };

	store_key_add_path(&key, request.root, DPKG_DIRECTORY);
	store_key_add_string(&key, request.path);
	return store_get_copy(object_lease(object), &key, &request, package);
}

struct error *suggest_debug_file(const struct user_source *program)
{
	struct object *object = program->object;
	const struct system *system = object->system;
	struct package_name package = { "" };
	AUTO(text_free) struct text remedy = { 0 };

	if (object->identity.kind == OBJECT_VDSO)
		text_puts(&remedy, "install the kernel's debug package");
	else if (system->catalog->options.name_packages && system->has_root)
		TRY(package_of(object, &package));
	if (package.text[0]) {
		text_printf(&remedy, "install %s-%s", package.text,
			    starts_with(package.text, "libc6") ? "dbg" : "dbgsym");
	} else if (!remedy.size) {
		text_puts(&remedy, "install its debug package or keep an unstripped build");
	}
	if (program->elf->build_id.size && !debuginfod_is_enabled(system->catalog))
		text_puts(&remedy, ", or ask a server with --debuginfod URL");
	TRY(text_error(&remedy));
	return object_note_remedy(object, program->kind, program->elf->path, "it is stripped: %s",
				  text_string(&remedy));
}
