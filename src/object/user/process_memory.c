#include "object/user/process_memory.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/limits.h"
#include "object/names.h"

#define CHUNK_SIZE (16 * KIB)

static bool is_anonymous(const struct proc_map *map)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%.*s", (int)map->path.size, map->path.data);
	return path_is_anonymous(path) || ((map->flags & MAP_SHARED) && path_is_transient(path));
}

/* Notes the neighbours of the address, and returns whether it is in anonymous code. */
static bool scan_maps(struct process_memory *memory, struct runtime_addr address)
{
	struct line_scanner scanner = line_scanner_over(memory->maps.data, memory->maps.size);
	bool is_in_code = false;
	struct proc_map map;

	for (struct slice line; !memory->neighbours[true].inode && scan_line(&scanner, &line);) {
		if (!proc_map_parse(line, &map))
			continue;
		if (mapping_has_address(&map.mapping, address))
			is_in_code = (map.protection & PROT_EXEC) && is_anonymous(&map);
		else if (map.inode && !is_anonymous(&map))
			memory->neighbours[map.mapping.start.value > address.value] = map;
	}
	return is_in_code;
}

struct error *process_memory_open(int32_t pid, struct runtime_addr address,
				  struct process_memory *memory)
{
	char path[sizeof("/proc/-2147483648/maps")];

	snprintf(path, sizeof(path), "/proc/%d/maps", pid);
	TRY(error_tolerate(path_read_all(NULL, path, LIMIT_TEXT_FILE, &memory->maps)));
	if (!scan_maps(memory, address))
		return NULL;
	snprintf(path, sizeof(path), "/proc/%d/mem", pid);
	return error_tolerate(file_open(NULL, path, &memory->bytes));
}

void process_memory_close(struct process_memory *memory)
{
	file_close(&memory->bytes);
	contents_free(&memory->maps);
}

enum memory_match process_memory_compare(const struct process_memory *memory,
					 struct runtime_addr address, struct bytes expected)
{
	uint8_t chunk[CHUNK_SIZE];

	for (size_t done = 0; done < expected.size; done += sizeof(chunk)) {
		size_t size = MIN(expected.size - done, sizeof(chunk));
		AUTO(error_freep)
		struct error *error =
			file_read_at(&memory->bytes, address.value + done, chunk, size);

		if (error)
			return MEMORY_UNREADABLE;
		if (memcmp(chunk, expected.data + done, size) != 0)
			return MEMORY_DIFFERS;
	}
	return expected.size ? MEMORY_EQUALS : MEMORY_UNREADABLE;
}

int process_memory_fd(int32_t pid)
{
	char path[sizeof("/proc/-2147483648/mem")];

	snprintf(path, sizeof(path), "/proc/%d/mem", pid);
	return open(path, O_RDONLY | O_CLOEXEC);
}

size_t process_memory_read_words(int fd, uint64_t address, uint64_t *words, size_t count)
{
	ssize_t got = pread(fd, words, count * sizeof(*words), (off_t)address);

	return got > 0 ? (size_t)got / sizeof(*words) : 0;
}
