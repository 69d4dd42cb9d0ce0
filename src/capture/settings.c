#include "capture/settings.h"

#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"

bool kernel_setting_read(struct kernel_setting *setting, const char *root, const char *path_format,
			 ...)
{
	char path[PATH_MAX];
	struct stat status;
	va_list arguments;

	va_start(arguments, path_format);
	vsnprintf(path, sizeof(path), path_format, arguments);
	va_end(arguments);

	int fd = open_regular(root, path, &status);
	ssize_t size = fd < 0 ? -1 : read(fd, setting->text, sizeof(setting->text) - 1);

	if (fd >= 0)
		close(fd);
	if (size > 0 && setting->text[size - 1] == '\n')
		size--;
	setting->text[MAX(size, 0)] = '\0';
	return size >= 0;
}

int64_t kernel_setting_number(const char *path, int64_t fallback)
{
	struct kernel_setting setting;

	return kernel_setting_read(&setting, NULL, "%s", path) ? strtoll(setting.text, NULL, 10)
							       : fallback;
}

int32_t kernel_setting_field(const struct kernel_setting *setting, const char *label)
{
	const char *found = strstr(setting->text, label);

	return found ? (int32_t)strtol(found + strlen(label), NULL, 10) : 0;
}
