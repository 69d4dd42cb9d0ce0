#include "base/proc_maps.h"

#include <stdio.h>
#include <sys/mman.h>

#include "base/file.h"
#include "base/limits.h"

#define DELETED_MARK " (deleted)"

bool proc_map_parse(struct slice line, struct proc_map *map)
{
	struct slice range, rights, device;
	uint64_t end, major, minor;

	if (!scan_word(&line, &range) || !scan_word(&line, &rights) || rights.size != 4 ||
	    !scan_hex(&line, &map->mapping.offset.value) || !scan_word(&line, &device) ||
	    !scan_decimal(&line, &map->inode))
		return false;

	struct slice start = slice_cut(&range, '-'), major_text = slice_cut(&device, ':');

	if (!scan_hex(&start, &map->mapping.start.value) || !scan_hex(&range, &end) ||
	    !scan_hex(&major_text, &major) || !scan_hex(&device, &minor))
		return false;
	map->mapping.size = end - map->mapping.start.value;
	map->major = (uint32_t)major;
	map->minor = (uint32_t)minor;
	map->protection = (rights.data[0] == 'r' ? PROT_READ : 0) |
			  (rights.data[1] == 'w' ? PROT_WRITE : 0) |
			  (rights.data[2] == 'x' ? PROT_EXEC : 0);
	map->flags = rights.data[3] == 's' ? MAP_SHARED : MAP_PRIVATE;
	map->path = line;
	return true;
}

size_t length_unmarked(struct slice path)
{
	size_t length = path.size - MIN(path.size, strlen(DELETED_MARK));
	struct slice end = { path.data + length, path.size - length };

	return slice_is(end, DELETED_MARK) ? length : path.size;
}

struct error *proc_maps_list_accessible(int32_t tid, struct mapping_list *memory)
{
	AUTO(contents_free) struct contents text = { 0 };
	char path[sizeof("/proc/-2147483648/maps")];
	struct proc_map map;

	snprintf(path, sizeof(path), "/proc/%d/maps", tid);
	TRY(error_tolerate(path_read_all(NULL, path, LIMIT_TEXT_FILE, &text)));

	struct line_scanner lines = line_scanner_over(text.data, text.size);

	for (struct slice line; scan_line(&lines, &line);)
		if (proc_map_parse(line, &map) && map.protection)
			TRY(vec_push(&memory->list, map.mapping));
	return NULL;
}
