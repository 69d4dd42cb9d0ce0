#include "record/cache/cache_store.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/held_signals.h"
#include "base/output_file.h"
#include "base/remove_tree.h"
#include "format/elf/elf_file.h"
#include "object/build_id_cache.h"
#include "object/catalog.h"
#include "object/kernel/root.h"
#include "object/names.h"
#include "record/cache/kcore_copy.h"

#define FROM_LINK_TO_CACHE "../.."

enum {
	LOCK_PATIENCE_MS = 3000,
	LOCK_PAUSE_MS = 2,
};

struct error *cache_directory(const char *named, struct arena *arena, const char **cache)
{
	AUTO(catalog_destroyp) struct catalog *catalog = NULL;

	if (!named) {
		TRY(catalog_create(&(struct search_options){ 0 }, NULL, NULL, &catalog));
		named = catalog->cache;
	}
	*cache = named && *named ? TRY_ALLOC(arena_strdup(arena, named)) : NULL;
	return NULL;
}

/* One change to the cache. */
struct cache_change {
	int lock;
	const char *cache;
	struct arena arena;
	const char *place; /* of the entry within the cache: /NAME/ID */
	char *directory;   /* `place` with the cache's path before it */
	char *link;
};

static void change_end(struct cache_change *change)
{
	if (change->lock > 0)
		close(change->lock);
	arena_free(&change->arena);
}

static bool is_safe_name(const char *name)
{
	return (*name == '/' || *name == '[') && !strstr(name, "/../") && !ends_with(name, "/..");
}

/*
 * Opens a subdirectory, and creates it if needed. If root creates one in a user's directory, it is
 * given to that user.
 */
static int open_or_make(int parent, const char *name)
{
	bool is_new = mkdirat(parent, name, 0700) == 0;
	int errnum = errno;
	int fd = openat(parent, name, O_PATH | O_DIRECTORY | O_CLOEXEC | (is_new ? O_NOFOLLOW : 0));
	struct stat above;

	if (fd < 0 && !is_new && errnum != EEXIST)
		errno = errnum;
	if (fd >= 0 && is_new && geteuid() == 0 && fstat(parent, &above) == 0 && above.st_uid) {
		/* Where the file system refuses, it stays root's. */
		UNUSED int result = fchownat(fd, "", above.st_uid, above.st_gid, AT_EMPTY_PATH);
	}
	return fd;
}

/* Like `mkdir -p`, but `sudo -E` does not lock users out of their cache. Files stay root's. */
static struct error *make_directories(const char *path)
{
	AUTO_FREE char *names = TRY_ALLOC(strdup(path));
	int fd = open(*path == '/' ? "/" : ".", O_PATH | O_CLOEXEC), errnum = errno;

	for (char *rest = names, *name; fd >= 0 && (name = strtok_r(rest, "/", &rest));) {
		int parent = fd;

		fd = open_or_make(parent, name);
		errnum = errno;
		close(parent);
	}
	if (fd < 0)
		return error_system(errnum, "cannot create %s", path);
	close(fd);
	return NULL;
}

/* Gives up in time, since the holder may be stopped. Even unlocked, files appear atomically. */
static void try_to_lock(int fd)
{
	for (int waited_ms = 0; waited_ms < LOCK_PATIENCE_MS; waited_ms += LOCK_PAUSE_MS) {
		if (flock(fd, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK)
			return;
		poll(NULL, 0, LOCK_PAUSE_MS);
	}
}

static struct error *change_begin(const char *cache, const struct cache_entry *entry,
				  struct cache_change *change)
{
	AUTO(text_free) struct text link = { 0 };
	const char *name = is_safe_name(entry->name) ? entry->name : "[unnamed]";

	change->cache = cache;
	change->place = TRY_ALLOC(arena_printf(&change->arena, "/%s/%s", name + strspn(name, "/"),
					       build_id_hex(&entry->id).text));
	change->directory = TRY_ALLOC(arena_printf(&change->arena, "%s%s", cache, change->place));
	build_id_put_path(&link, cache, &entry->id);
	TRY(text_error(&link));
	change->link = TRY_ALLOC(arena_string(&change->arena, link.data, link.size));

	TRY(make_directories(cache));
	change->lock = open(cache, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (change->lock < 0)
		return error_system(errno, "%s", cache);
	try_to_lock(change->lock);
	return NULL;
}

static struct error *make_entry(struct cache_change *change)
{
	struct stat status;

	if (stat(change->link, &status) == 0 && S_ISDIR(status.st_mode))
		return NULL;

	const char *target =
		TRY_ALLOC(arena_printf(&change->arena, FROM_LINK_TO_CACHE "%s", change->place));
	const char *parent =
		TRY_ALLOC(arena_string(&change->arena, change->link,
				       (size_t)(path_base_name(change->link) - change->link)));

	TRY(make_directories(change->directory));
	TRY(make_directories(parent));
	unlink(change->link);
	return symlink(target, change->link) == 0
		       ? NULL
		       : error_system(errno, "cannot create %s", change->link);
}

/* A recording that is being written to the same disk needs the space more. */
static struct error *check_room(const struct cache_change *change, size_t size)
{
	struct statvfs disk;

	if (fstatvfs(change->lock, &disk) == 0 && disk.f_blocks &&
	    size > (uint64_t)disk.f_bavail * disk.f_frsize / 2)
		return error_new(ERROR_LIMIT, "it would take over half of the space left for %s",
				 change->cache);
	return NULL;
}

static void set_written(const struct file *member, struct timespec written)
{
	futimens(member->fd, (struct timespec[]){ { .tv_nsec = UTIME_OMIT }, written });
}

struct error *cache_store(const char *cache, const struct cache_entry *entry, const char *member,
			  struct bytes contents)
{
	AUTO(change_end) struct cache_change change = { 0 };
	AUTO(file_close) struct file stored = { 0 };

	TRY(change_begin(cache, entry, &change));
	TRY(check_room(&change, contents.size));
	TRY(make_entry(&change));
	TRY(write_private_file(change.link, member, contents));
	if (entry->written.tv_sec) {
		TRY(cache_open(cache, &entry->id, member, &stored));
		set_written(&stored, entry->written);
	}
	return NULL;
}

void cache_refresh(const char *cache, const struct cache_entry *entry, const char *member)
{
	AUTO(file_close) struct file stored = { 0 };

	/* A hard link's times are those of the user's own file. */
	error_free(cache_open(cache, &entry->id, member, &stored));
	if (stored.status.st_nlink == 1 && timespec_is_later(entry->written, stored.status.st_mtim))
		set_written(&stored, entry->written);
}

struct error *cache_open(const char *cache, const struct build_id *id, const char *member,
			 struct file *file)
{
	AUTO(text_free) struct text path = { 0 };

	build_id_cache_path(&path, cache, id, member);

	const char *name = text_string(&path);

	TRY(text_error(&path));
	return file_open(NULL, name, file);
}

bool cache_has(const char *cache, const struct build_id *id, const char *member)
{
	AUTO(file_close) struct file file = { 0 };

	error_free(cache_open(cache, id, member, &file));
	return file.path;
}

bool cache_has_elf(const char *cache, const struct build_id *id, const char *member)
{
	AUTO(file_close) struct file file = { 0 };
	struct build_id found = { 0 };

	/* perf makes hard links, whose contents change when the original is overwritten. */
	error_free(cache_open(cache, id, member, &file) ?: elf_read_build_id(&file, &found));
	return build_id_matches(&found, id);
}

void cache_discard(const char *cache, const struct build_id *id, const char *member)
{
	AUTO(text_free) struct text path = { 0 };

	build_id_cache_path(&path, cache, id, member);

	const char *name = text_string(&path);

	if (!path.failed)
		unlink(name);
}

struct error *cache_identify_kernel(const char *root, struct cache_entry *entry)
{
	TRY(root_kernel_build_id(root, &entry->id));
	return entry->id.size ? NULL
			      : error_new(ERROR_NOT_FOUND, "%s/sys/kernel/notes gives no build-id",
					  root ?: "");
}

/* Removes what has become empty between a removed entry and the cache. */
static void prune(const char *cache, char *path)
{
	for (char *slash; (slash = strrchr(path + strlen(cache) + 1, '/'));) {
		*slash = '\0';
		if (rmdir(path) != 0)
			break;
	}
}

/* Names a kcore copy by the time in hundredths of a second, as perf does, or the next free one. */
static struct error *name_copy(const char *parent, struct arena *arena, char **path)
{
	uint64_t hundredths = clock_now(CLOCK_REALTIME) / (10 * NS_PER_MS);

	do {
		time_t seconds = (time_t)(hundredths / 100);
		struct tm calendar;
		char stamp[32];

		strftime(stamp, sizeof(stamp), "%Y%m%d%H%M%S", gmtime_r(&seconds, &calendar));
		*path = TRY_ALLOC(
			arena_printf(arena, "%s/%s%02d", parent, stamp, (int)(hundredths++ % 100)));
	} while (access(*path, F_OK) == 0);
	return NULL;
}

struct error *cache_store_kcore(const char *cache, const char *root, struct arena *arena,
				const char **directory)
{
	AUTO(change_end) struct cache_change change = { 0 };
	struct cache_entry entry = { .name = CACHED_KCORE };
	char *path;

	TRY(kcore_check(root));
	TRY(cache_identify_kernel(root, &entry));
	TRY(change_begin(cache, &entry, &change));
	TRY(name_copy(change.directory, arena, &path));
	HOLD_SIGNALS(); /* or half a copy would stay */

	struct error *error = make_directories(change.directory) ?: kcore_copy(root, path);

	if (error)
		prune(cache, path);
	*directory = path;
	return error;
}

static struct error *list_if_present(const char *path, struct directory *directory)
{
	struct error *error = directory_list(NULL, path, directory);

	return error && error_is_missing_file(error) ? error_tolerate(error) : error;
}

/* The link leads to ../../NAME/ID. */
static struct error *list_link(const char *folder, const char *rest,
			       struct cache_contents *contents)
{
	struct arena *arena = &contents->arena;
	const char *hex = TRY_ALLOC(arena_printf(arena, "%s%s", path_base_name(folder), rest));
	const char *link = TRY_ALLOC(arena_printf(arena, "%s/%s", folder, rest));
	char target[PATH_MAX] = "";
	struct cache_entry entry = { 0 };

	if (!build_id_from_hex(hex, &entry.id) || readlink(link, target, sizeof(target) - 1) < 0 ||
	    !starts_with(target, FROM_LINK_TO_CACHE "/") || !streq(path_base_name(target), hex))
		return NULL;

	const char *name = target + strlen(FROM_LINK_TO_CACHE);

	*strrchr(target, '/') = '\0';
	entry.name = TRY_ALLOC(arena_strdup(arena, starts_with(name, "/[") ? name + 1 : name));
	return vec_push(&contents->entries, entry);
}

struct error *cache_list(const char *cache, struct cache_contents *contents)
{
	AUTO(directory_free) struct directory folders = { 0 };
	AUTO(directory_free) struct directory kcores = { 0 };
	struct arena *arena = &contents->arena;
	const char *links = TRY_ALLOC(arena_printf(arena, "%s/.build-id", cache));

	TRY(list_if_present(links, &folders));
	vec_for_each(each, &folders.entries) {
		AUTO(directory_free) struct directory folder = { 0 };
		const char *path = TRY_ALLOC(arena_printf(arena, "%s/%s", links, each->name));

		TRY(list_if_present(path, &folder));
		vec_for_each(link, &folder.entries)
			TRY(list_link(path, link->name, contents));
	}

	TRY(list_if_present(TRY_ALLOC(arena_printf(arena, "%s/" CACHED_KCORE, cache)), &kcores));
	vec_for_each(each, &kcores.entries) {
		struct cache_entry entry = { .name = CACHED_KCORE };

		if (build_id_from_hex(each->name, &entry.id))
			TRY(vec_push(&contents->entries, entry));
	}
	return NULL;
}

void cache_contents_free(struct cache_contents *contents)
{
	vec_free(&contents->entries);
	arena_free(&contents->arena);
}

/* Since the entry was listed, another run may have stored the same build under another name. */
static struct error *remove_link_if_own(struct cache_change *change,
					const struct cache_entry *entry)
{
	AUTO(cache_contents_free) struct cache_contents now = { 0 };
	const char *rest = path_base_name(change->link);
	const char *folder = TRY_ALLOC(
		arena_string(&change->arena, change->link, (size_t)(rest - 1 - change->link)));

	TRY(list_link(folder, rest, &now));
	if (now.entries.count && !streq(now.entries.items->name, entry->name))
		return NULL;
	TRY(remove_tree(change->cache, change->link + strlen(change->cache)));
	prune(change->cache, change->link);
	return NULL;
}

struct error *cache_remove(const char *cache, const struct cache_entry *entry)
{
	AUTO(change_end) struct cache_change change = { 0 };

	TRY(change_begin(cache, entry, &change));
	if (!streq(entry->name, CACHED_KCORE))
		TRY(remove_link_if_own(&change, entry));
	TRY(remove_tree(cache, change.place));
	prune(cache, change.directory);
	return NULL;
}
