#include "record/live/module_file.h"

#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "base/cursor.h"
#include "format/elf/elf_file.h"
#include "object/names.h"

enum {
	MAX_DESCRIPTORS = 64, /* how many of the loader's descriptors are tried */
};

struct module_file_search {
	const struct module_loader *loader;
	const char *name;
	const struct build_id *id;
	struct file *found;
};

static bool read_link(const char *path, char target[PATH_MAX])
{
	ssize_t size = readlink(path, target, PATH_MAX - 1);

	target[MAX(size, 0)] = '\0';
	return size > 0;
}

PRINTF_LIKE(2, 3)
static struct error *try_path(const struct module_file_search *search, const char *format, ...)
{
	AUTO(file_close) struct file file = { 0 };
	char path[PATH_MAX], real[PATH_MAX];
	struct build_id id = { 0 };
	va_list arguments;

	if (search->found->path)
		return NULL;
	va_start(arguments, format);
	vsnprintf(path, sizeof(path), format, arguments);
	va_end(arguments);
	TRY(error_tolerate(file_open(NULL, path, &file)));
	snprintf(path, sizeof(path), "/proc/self/fd/%d", file.fd);
	if (!file.path || !read_link(path, real))
		return NULL;
	TRY(error_tolerate(elf_read_build_id(&file, &id)));
	if (id.size ? !build_id_matches(&id, search->id)
		    : !path_is_module(real) || !streq(module_name_of(real).text, search->name))
		return NULL;

	char *copy = TRY_ALLOC(strdup(real));

	free(file.path);
	*search->found = (struct file){ copy, file.fd, file.status };
	file.path = NULL;
	return NULL;
}

/* finit_module() takes a descriptor, which stays open while the module starts. */
static struct error *try_descriptors(const struct module_file_search *search)
{
	char link[64], target[PATH_MAX];

	for (int fd = 0; fd < MAX_DESCRIPTORS && !search->found->path; fd++) {
		snprintf(link, sizeof(link), "/proc/%d/fd/%d", search->loader->pid, fd);
		if (read_link(link, target) && strstr(target, ".ko"))
			TRY(try_path(search, "%s", link));
	}
	return NULL;
}

static const char *find_working_directory(struct bytes stack)
{
	static const char variable[] = "\0PWD=/";
	const char *found = memmem(stack.data, stack.size, variable, sizeof(variable) - 1);

	return found ? found + sizeof(variable) - 2 : NULL;
}

static struct error *try_arguments(const struct module_file_search *search)
{
	struct bytes stack = search->loader->stack;
	const uint8_t *last = memrchr(stack.data, '\0', stack.size);

	stack.size = last ? (size_t)(last + 1 - stack.data) : 0;

	const char *directory = find_working_directory(stack);

	for (struct cursor words = cursor_over(stack.data, stack.size, false); words.left;) {
		const char *word = cursor_string(&words);

		if (word[0] == '[' || !path_is_module(word))
			continue;
		TRY(try_path(search, "/proc/%d/%s/%s", search->loader->pid,
			     word[0] == '/' ? "root" : "cwd", word));
		if (directory && word[0] != '/')
			TRY(try_path(search, "%s/%s", directory, word));
		/* sudo clears PWD, but we may well have been started in the same place. */
		TRY(try_path(search, "%s", word));
	}
	return NULL;
}

struct error *module_file_find(const struct module_loader *loader, const char *name,
			       const struct build_id *id, struct file *file)
{
	struct module_file_search search = { loader, name, id, file };

	TRY(try_descriptors(&search));
	return file->path || !loader->stack.size ? NULL : try_arguments(&search);
}
