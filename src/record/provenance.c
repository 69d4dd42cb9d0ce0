#include "record/provenance.h"

#include <sys/utsname.h>

#include "base/file.h"
#include "base/limits.h"

struct error *recording_describe_provenance(struct recording_info *info)
{
	AUTO(contents_free) struct contents file = { 0 };
	struct utsname names;

	uname(&names);
	info->hostname = TRY_ALLOC(arena_strdup_safe(&info->arena, names.nodename));
	info->release = TRY_ALLOC(arena_strdup_safe(&info->arena, names.release));
	info->arch = arch_from_name(names.machine);
	info->tool_version = "perfsym " PERFSYM_VERSION;
	TRY(error_tolerate(path_read_all(NULL, "/proc/self/cmdline", LIMIT_TEXT_FILE, &file)));
	for (struct cursor words = cursor_over(file.data, file.size, false); words.left;) {
		const char *word =
			TRY_ALLOC(arena_strdup_safe(&info->arena, cursor_string(&words)));

		TRY(vec_push(&info->command_line, word));
	}
	return NULL;
}
