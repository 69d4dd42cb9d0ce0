#include "object/user/remedy.h"

#include <errno.h>
#include <fnmatch.h>
#include <limits.h>

#include "base/limits.h"
#include "base/proc_maps.h"
#include "format/elf/debug_link.h"
#include "object/debuginfod.h"

#define DPKG_DIRECTORY "/var/lib/dpkg/info"

bool object_is_distributed(const struct object *object)
{
	static const char *const prefixes[] = { "/usr/",       "/lib/",	 "/lib32/",
						"/lib64/",     "/bin/",	 "/sbin/",
						"/nix/store/", "/snap/", "[" };

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (starts_with(object->name, prefixes[i]))
			return !starts_with(object->name, "/usr/local/") &&
			       !starts_with(object->name, "/usr/src/");
	return false;
}

/* Appends the way to supply a file by its path. */
static void put_way_by_path(struct text *remedy, const struct object *object)
{
	const char *root = object->system->file_root;

	if (root)
		text_printf(remedy, "put it at its recorded path under %s or another --symfs DIR",
			    root);
	else
		text_puts(remedy,
			  "pass a tree that holds it at its recorded path with --symfs DIR");
}

static void put_ways_by_id(struct text *remedy, const struct object *object)
{
	const struct catalog *catalog = object->system->catalog;
	/* `buildid-cache` knows nothing of the flags that chose this run's cache. */
	bool is_default_cache = !catalog->options.buildid_dir && !catalog->options.symfs;

	if (catalog->cache)
		text_printf(remedy, ", or add it with `perfsym buildid-cache%s%s --add FILE`",
			    is_default_cache ? "" : " --buildid-dir ",
			    is_default_cache ? "" : catalog->cache);
	if (!debuginfod_is_enabled(catalog) && identity_trusted_id(&object->identity)->size)
		text_puts(remedy, ", or ask a server with --debuginfod URL");
}

static void put_remedy_for_program(struct text *remedy, const struct object *object,
				   const struct source_verdict *first)
{
	const struct identity *identity = &object->identity;
	const struct system *system = object->system;
	bool is_identified = identity_trusted_id(identity)->size || identity_checksum(identity);

	if (identity->kind == OBJECT_VDSO) {
		text_puts(remedy,
			  system->catalog->options.root
				  ? "put the kernel's vdso files in lib/modules/RELEASE/vdso "
				    "under the root; its debug package has them"
				  : "read the recording under the kernel that it ran on, or "
				    "install that kernel's debug package, which has its vdso");
	} else if (system->guest_pid != HOST_PID && !system->has_root) {
		text_puts(remedy, "mount the guest's files and pass --guestmount DIR");
	} else if (first->errnum == EACCES) {
		text_puts(remedy, "run perfsym as a user who may read it");
	} else if (is_identified) {
		text_puts(remedy, "get the build that ran: ");
		put_way_by_path(remedy, object);
		put_ways_by_id(remedy, object);
	} else if (length_unmarked(slice_of(identity->path)) < strlen(identity->path)) {
		text_puts(remedy,
			  "it is a deleted file: read the recording while its process runs, "
			  "or record with `perfsym record`, which keeps a copy; for a library, "
			  "do either as root");
	} else {
		text_puts(remedy, "get the file that ran and ");
		put_way_by_path(remedy, object);
		if (first->verdict == VERDICT_REJECTED)
			text_puts(remedy,
				  ", or record with `perfsym record`, which identifies each file");
		if (first->verdict == VERDICT_REJECTED && !first->is_unreadable &&
		    !first->is_forced)
			text_puts(remedy, "; if this is that file after all, pass --trust-symbols");
	}
}

/* The remedy goes on the first verdict, which is that of the likeliest place. */
struct error *suggest_program(struct object *object)
{
	AUTO(text_free) struct text remedy = { 0 };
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
	put_remedy_for_program(&remedy, object, &first);
	TRY(text_error(&remedy));
	return object_note_remedy(object, first.kind, first.path, "%s", text_string(&remedy));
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

/* A few of Debian's source packages have one -dbg package in place of a -dbgsym for each part. */
static void put_debug_package(struct text *remedy, const char *package)
{
	const char *python = package + (starts_with(package, "lib") ? strlen("lib") : 0);

	if (streq(package, "libc6"))
		text_puts(remedy, "libc6-dbg");
	else if (fnmatch("python3.[0-9]*", python, 0) == 0)
		text_printf(remedy, "%.*s-dbg", (int)strcspn(python, "-"), python);
	else if (fnmatch("openjdk-[0-9]*-*", package, 0) == 0)
		text_printf(remedy, "openjdk-%lu-dbg", strtoul(strchr(package, '-') + 1, NULL, 10));
	else
		text_printf(remedy, "%s-dbgsym", package);
}

static void put_way_to_debug_file(struct text *remedy, const struct user_source *program,
				  const char *package)
{
	const struct object *object = program->object;
	const char *root = object->system->file_root, *link = debug_link_of(program->elf).name;

	if (package[0] || object_is_distributed(object)) {
		text_puts(remedy, "install ");
		if (package[0])
			put_debug_package(remedy, package);
		else
			text_puts(remedy, object->identity.kind == OBJECT_VDSO
						  ? "the kernel's debug package"
						  : "its debug package");
		text_printf(remedy, "%s%s", root ? " under " : "", root ?: "");
	} else if (link) {
		text_printf(remedy, "put its debug file %s beside it", link);
	} else if (program->elf->build_id.size) {
		text_printf(remedy, "put an unstripped copy of this build beside it, as %s.debug",
			    object->short_name);
	} else {
		text_puts(remedy, "record a build that is not stripped");
	}
}

struct error *suggest_debug_file(const struct user_source *program)
{
	struct object *object = program->object;
	const struct system *system = object->system;
	struct package_name package = { "" };
	AUTO(text_free) struct text remedy = { 0 };

	if (object->identity.kind != OBJECT_VDSO && system->catalog->options.name_packages &&
	    system->has_root)
		TRY(package_of(object, &package));
	put_way_to_debug_file(&remedy, program, package.text);
	if (program->elf->build_id.size && !debuginfod_is_enabled(system->catalog))
		text_puts(&remedy, ", or ask a server with --debuginfod URL");
	TRY(text_error(&remedy));
	return object_note_remedy(object, program->kind, program->elf->path, CAUSE_STRIPPED "%s",
				  text_string(&remedy));
}
