#include "probe/marker_list.h"

#include <fnmatch.h>

#include "format/elf/sdt.h"
#include "probe/probed_file.h"

struct error *marker_list_gather(struct known_events *known, struct slice typed)
{
	AUTO(elf_file_closep) struct elf_file *elf = NULL;
	AUTO(vec_free) struct sdt_markers markers = { 0 };
	struct slice file = slice_cut(&typed, ':');
	const char *pattern =
		typed.size ? TRY_ALLOC(arena_string(&known->arena, typed.data, typed.size)) : "*";
	struct probed_path found;

	TRY(probed_file_find(file, 0, &known->arena, &found));
	TRY(elf_file_open(found.root, found.path, false, &elf));
	TRY(sdt_markers_read(elf, &markers));
	vec_sort(&markers.list, sdt_marker_compare);
	vec_for_each(marker, &markers.list) {
		if (marker > markers.list.items && sdt_marker_compare(marker - 1, marker) == 0)
			continue;

		const char *name =
			TRY_ALLOC(arena_printf(&known->arena, "sdt:%.*s:%s:%s", SLICE_ARGS(file),
					       marker->provider, marker->name));

		if (fnmatch(pattern, marker->name, 0) == 0 ||
		    fnmatch(pattern, name + strlen("sdt::") + file.size, 0) == 0)
			TRY(vec_push(&known->list, (struct known_event){ KNOWN_SDT, name }));
	}
	return NULL;
}
