#include "capture/tracefs.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <linux/mount.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "base/limits.h"
#include "capture/number_set.h"

static struct error *mount_privately(struct tracefs *tracefs)
{
	int context = (int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC), mount = -1;

	if (context >= 0) {
		if (syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) == 0)
			mount = (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, 0);
		close(context);
	}
	if (mount < 0)
		return NULL;
	tracefs->private_mount = mount;

	char path[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", mount);
	tracefs->root = TRY_ALLOC(strdup(path));
	return NULL;
}

struct error *tracefs_open(const char *root, struct tracefs *tracefs)
{
	static const char *const places[] = { "/sys/kernel/tracing", "/sys/kernel/debug/tracing" };

	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		AUTO(text_free) struct text path = { 0 };

		text_printf(&path, "%s%s/events", root ?: "", places[i]);
		TRY(text_error(&path));
		if (access(text_string(&path), R_OK) == 0) {
			tracefs->root =
				TRY_ALLOC(strndup(path.data, path.size - strlen("/events")));
			return NULL;
		}
		if (errno == EACCES && i == 0)
			return error_new(ERROR_SYSTEM,
					 "tracepoints need root, or read access to %s", places[i]);
	}
	if (!root)
		TRY(mount_privately(tracefs));
	return tracefs->root
		       ? NULL
		       : error_new(ERROR_UNSUPPORTED, "tracepoints need tracefs; as root, run: "
						      "mount -t tracefs nodev /sys/kernel/tracing");
}

void tracefs_close(struct tracefs *tracefs)
{
	if (tracefs->private_mount)
		close(tracefs->private_mount);
	free(tracefs->root);
	*tracefs = (struct tracefs){ 0 };
}

/* There are thousands, and kernel_setting_read() would take ten system calls for each. */
static bool read_id(const struct tracefs *tracefs, const char *folder, const char *name,
		    uint64_t *id)
{
	char path[PATH_MAX], text[32];

	snprintf(path, sizeof(path), "%s/%s/%s/id", tracefs->root, folder, name);

	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW);
	ssize_t size = fd < 0 ? -1 : read(fd, text, sizeof(text));

	if (fd >= 0)
		close(fd);
	return size > 0 &&
	       slice_to_number(slice_trim((struct slice){ text, (size_t)size }, "", "\n"), id);
}

static struct error *find_in_system(const struct tracefs *tracefs, const char *system,
				    const char *pattern, struct arena *arena,
				    struct tracefs_events *found)
{
	AUTO(directory_free) struct directory directory = { 0 };
	const char *path = TRY_ALLOC(arena_printf(arena, "events/%s", system));

	TRY(directory_list(tracefs->root, path, &directory));
	vec_for_each(entry, &directory.entries) {
		struct tracefs_event tracepoint = { .system = path_base_name(path) };

		if (fnmatch(pattern, entry->name, 0) != 0 ||
		    !read_id(tracefs, path, entry->name, &tracepoint.id))
			continue;
		tracepoint.name = TRY_ALLOC(arena_strdup(arena, entry->name));
		TRY(vec_push(&found->list, tracepoint));
	}
	return NULL;
}

struct error *tracefs_find(const struct tracefs *tracefs, const char *system_pattern,
			   const char *name_pattern, struct arena *arena,
			   struct tracefs_events *found)
{
	AUTO(directory_free) struct directory systems = { 0 };

	TRY(directory_list(tracefs->root, "events", &systems));
	vec_for_each(system, &systems.entries)
		if (system->is_directory && fnmatch(system_pattern, system->name, 0) == 0)
			TRY(find_in_system(tracefs, system->name, name_pattern, arena, found));
	return NULL;
}

static struct error *read_format(const struct tracefs *tracefs,
				 const struct tracefs_event *tracepoint, struct contents *format)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "events/%s/%s/format", tracepoint->system, tracepoint->name);
	return path_read_all(tracefs->root, path, LIMIT_TEXT_FILE, format);
}

struct error *tracefs_field_offset(const struct tracefs *tracefs,
				   const struct tracefs_event *tracepoint, const char *field,
				   size_t *offset)
{
	AUTO(contents_free) struct contents format = { 0 };
	char label[64];

	snprintf(label, sizeof(label), " %s;\toffset:", field);
	TRY(read_format(tracefs, tracepoint, &format));

	const char *found = strstr((const char *)format.data, label);

	if (!found)
		return error_new(ERROR_NOT_FOUND, "%s:%s has no field '%s'", tracepoint->system,
				 tracepoint->name, field);
	*offset = strtoul(found + strlen(label), NULL, 10);
	return NULL;
}

struct error *tracefs_put_fields(const struct tracefs *tracefs,
				 const struct tracefs_event *tracepoint, struct text *text)
{
	AUTO(contents_free) struct contents format = { 0 };
	const char *separator = "";

	TRY(read_format(tracefs, tracepoint, &format));

	struct line_scanner lines = line_scanner_over(format.data, format.size);

	for (struct slice line; scan_line(&lines, &line);) {
		struct slice declaration = slice_cut(&line, ';');

		if (!slice_skip(&declaration, "field:") || slice_find(declaration, " common_"))
			continue;
		text_puts(text, separator);
		text_put_safe_bytes(text, declaration.data, declaration.size);
		separator = "; ";
	}
	return text_error(text);
}

static void put_name(struct text *data, const char *name)
{
	text_put(data, name, strlen(name) + 1);
}

static void put_count(struct text *data, size_t count)
{
	text_put(data, &(uint32_t){ (uint32_t)count }, sizeof(uint32_t));
}

static void put_file(struct text *data, const struct contents *file)
{
	text_put(data, &(uint64_t){ file->size }, sizeof(uint64_t));
	text_put(data, file->data, file->size);
}

static struct error *put_header(const struct tracefs *tracefs, const char *path, struct text *data)
{
	AUTO(contents_free) struct contents file = { 0 };

	TRY(path_read_all(tracefs->root, path, LIMIT_TEXT_FILE, &file));
	put_name(data, path_base_name(path));
	put_file(data, &file);
	return NULL;
}

/* printk_formats lists the strings that tracepoints point at. Only root may read it. */
static struct error *put_printk_formats(const struct tracefs *tracefs, struct text *data)
{
	AUTO(contents_free) struct contents file = { 0 };

	TRY(error_tolerate(path_read_all(tracefs->root, "printk_formats", LIMIT_TEXT_FILE, &file)));
	put_count(data, file.size);
	text_put(data, file.data, file.size);
	return NULL;
}

struct error *tracefs_describe(const struct tracefs *tracefs,
			       const struct tracefs_events *tracepoints, struct text *data)
{
	text_puts(data, "\027\010\104tracing");
	put_name(data, "0.6");
	text_put_char(data, __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
	text_put_char(data, sizeof(long));
	put_count(data, (size_t)getpagesize());
	TRY(put_header(tracefs, "events/header_page", data));
	TRY(put_header(tracefs, "events/header_event", data));
	put_count(data, 0); /* ftrace's own events are listed with the other systems */

	/* A system may be listed any number of times, so each tracepoint gets its own entry. */
	put_count(data, tracepoints->list.count);
	vec_for_each(tracepoint, &tracepoints->list) {
		AUTO(contents_free) struct contents format = { 0 };

		TRY(read_format(tracefs, tracepoint, &format));
		put_name(data, tracepoint->system);
		put_count(data, 1);
		put_file(data, &format);
	}

	put_count(data, 0); /* kallsyms */
	TRY(put_printk_formats(tracefs, data));
	put_file(data, &(struct contents){ 0 }); /* the names of processes */
	return text_error(data);
}
