#include "capture/cgroup.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/limits.h"
#include "base/scan.h"

struct cgroup_mount {
	struct text directory;
	struct text top; /* the path of the cgroup that is mounted; empty for the root */
};

static void cgroup_mount_free(struct cgroup_mount *mount)
{
	text_free(&mount->directory);
	text_free(&mount->top);
}

/* The kernel writes a blank or a backslash in a path as three octal digits. */
static void set_path(struct text *path, struct slice escaped)
{
	path->size = 0;
	for (escaped = slice_trim(escaped, "", "/"); escaped.size;) {
		struct slice plain = slice_cut(&escaped, '\\');
		const char *digits = escaped.data;

		text_put(path, plain.data, plain.size);
		if (escaped.size < 3)
			continue;
		text_put_char(path, (char)((digits[0] & 3) << 6 | (digits[1] & 7) << 3 |
					   (digits[2] & 7)));
		escaped = (struct slice){ digits + 3, escaped.size - 3 };
	}
}

/* The controller belongs to version 2 unless a hierarchy of version 1 has claimed it. */
static struct error *find_mount(struct cgroup_mount *mount)
{
	AUTO(contents_free) struct contents mounts = { 0 };

	TRY(path_read_all(NULL, "/proc/self/mountinfo", LIMIT_TEXT_FILE, &mounts));

	struct line_scanner scanner = line_scanner_over(mounts.data, mounts.size);

	/* ID PARENT DEVICE TOP DIRECTORY ... - TYPE SOURCE OPTIONS */
	for (struct slice line, words[5]; scan_line(&scanner, &line);) {
		for (size_t i = 0; i < ARRAY_SIZE(words); i++)
			words[i] = slice_cut(&line, ' ');
		slice_skip_past(&line, " - ");

		struct slice type = slice_cut(&line, ' ');

		slice_cut(&line, ' ');

		bool is_claimed = slice_is(type, "cgroup") && slice_lists(line, ',', "perf_event");

		if (is_claimed || (slice_is(type, "cgroup2") && !mount->directory.size)) {
			set_path(&mount->top, words[3]);
			set_path(&mount->directory, words[4]);
		}
		if (is_claimed)
			break;
	}
	text_string(&mount->top);
	text_string(&mount->directory);
	TRY(error_first(text_error(&mount->top), text_error(&mount->directory)));
	return mount->directory.size
		       ? NULL
		       : error_new(ERROR_UNSUPPORTED,
				   "no cgroup file system with perf_event is mounted");
}

/* Returns the rest of the path if it lies in the directory, and else all of it. */
static const char *path_within(const char *path, const struct text *directory)
{
	return starts_with(path, directory->data) && strchr("/", path[directory->size])
		       ? path + directory->size
		       : path;
}

static struct error *open_cgroup(const struct cgroup_mount *mount, struct open_cgroup *cgroup)
{
	AUTO(text_free) struct text path = { 0 };
	const char *name = path_within(path_within(cgroup->name, &mount->directory), &mount->top);

	text_printf(&path, "%s/%s", mount->directory.data, name + strspn(name, "/"));
	TRY(text_error(&path));

	int fd = open(text_string(&path), O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd < 0)
		return error_system(errno, "cannot open the cgroup '%s' at %s", cgroup->name,
				    path.data);
	cgroup->fd = fd;
	return NULL;
}

struct error *cgroup_list_open(const char *names, struct cgroup_list *cgroups)
{
	AUTO(cgroup_mount_free) struct cgroup_mount mount = { 0 };

	TRY(find_mount(&mount));
	for (const char *name = names;; name++) {
		size_t length = strcspn(name, ",");

		TRY(vec_push(&cgroups->list, (struct open_cgroup){ 0 }));
		vec_last(&cgroups->list)->name = TRY_ALLOC(strndup(name, length));
		if (length)
			TRY(open_cgroup(&mount, vec_last(&cgroups->list)));
		if (!*(name += length))
			return NULL;
	}
}

void cgroup_list_close(struct cgroup_list *cgroups)
{
	vec_for_each(cgroup, &cgroups->list) {
		if (cgroup->fd)
			close(cgroup->fd);
		free(cgroup->name);
	}
	vec_free(&cgroups->list);
}

struct error *cgroup_list_check(const struct cgroup_list *cgroups, size_t event_count)
{
	for (size_t i = event_count; i < cgroups->list.count; i++)
		if (cgroups->list.items[i].fd)
			return error_new(
				ERROR_USAGE,
				"the cgroup '%s' has no event: -G pairs its names with the "
				"events in order, as in -e cycles,cycles -G a,b",
				cgroups->list.items[i].name);
	return NULL;
}

const struct open_cgroup *cgroup_of_event(const struct cgroup_list *cgroups,
					  const struct event_request *event)
{
	size_t index = cgroups->list.count == 1 && !event->follows_cgroups ? 0 : event->position;

	return index < cgroups->list.count && cgroups->list.items[index].fd
		       ? &cgroups->list.items[index]
		       : NULL;
}

/* A cgroup's id is the handle of its directory. */
static bool read_id(const char *directory, uint64_t *id)
{
	union {
		struct file_handle handle;
		char room[sizeof(struct file_handle) + sizeof(*id)];
	} found = { .handle.handle_bytes = sizeof(*id) };
	int mount_id;

	if (name_to_handle_at(AT_FDCWD, directory, &found.handle, &mount_id, 0) != 0)
		return false;
	memcpy(id, found.room + offsetof(struct file_handle, f_handle), sizeof(*id));
	return true;
}

/* `below` leads from the mount to the cgroup, which may be removed at any moment. */
static struct error *visit_tree(const struct cgroup_mount *mount, const char *below,
				struct cgroup_visitor *visitor)
{
	AUTO(directory_free) struct directory children = { 0 };
	AUTO(text_free) struct text path = { 0 };
	uint64_t id;

	text_printf(&path, "%s%s", mount->directory.data, below);
	TRY(text_error(&path));
	if (!read_id(text_string(&path), &id))
		return NULL;
	TRY(error_tolerate(directory_list(NULL, path.data, &children)));
	path.size = 0;
	text_printf(&path, "%s%s", mount->top.data, *below || mount->top.size ? below : "/");
	TRY(text_error(&path) ?: visitor->visit(visitor, id, text_string(&path)));
	vec_for_each(child, &children.entries) {
		if (!child->is_directory)
			continue;
		path.size = 0;
		text_printf(&path, "%s/%s", below, child->name);
		TRY(text_error(&path) ?: visit_tree(mount, text_string(&path), visitor));
	}
	return NULL;
}

struct error *cgroups_visit(struct cgroup_visitor *visitor)
{
	AUTO(cgroup_mount_free) struct cgroup_mount mount = { 0 };

	TRY(find_mount(&mount));
	return visit_tree(&mount, "", visitor);
}
