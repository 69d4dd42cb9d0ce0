#include "check/code_probes.h"

#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/confine.h"
#include "base/output_file.h"
#include "base/sort.h"
#include "format/elf/elf_file.h"
#include "object/catalog.h"
#include "object/user/own_vdso.h"

enum {
	MOST_DUMPS = 4,
	SECTION_SHIFT = 40, /* a key has a section's number above this bit, and an offset below */
};

/* Dumping a gap smaller than this costs less than starting objdump again. */
#define SMALLEST_GAP (256 * KIB)

struct probed_file {
	struct code_probes *probes;
	struct file file;
	struct objdump_input input;
	char fd_path[32];
	struct objdump_sections sections;
	VEC(const struct objdump_section *) wanted;
};

static void probed_file_free(struct probed_file *probed)
{
	file_close(&probed->file);
	objdump_sections_free(&probed->sections);
	vec_free(&probed->wanted);
}

/* Opening the file */

static struct error *open_copy(const struct contents *image, struct file *file)
{
	struct fd_sink copy = fd_sink_on(memfd_create("code", MFD_CLOEXEC), "a copy in memory");

	if (copy.fd < 0)
		return error_system(errno, "cannot make %s", copy.name);
	file_close(file);
	*file = (struct file){ strdup(copy.name), copy.fd };
	if (!file->path) {
		close(copy.fd);
		return error_no_memory();
	}
	return copy.sink.write(&copy.sink, image->data, image->size);
}

/* objdump can read neither a compressed module nor the running vdso, so it gets copies. */
static struct error *open_elf(const struct object *object, const char *path, struct file *file)
{
	const struct system *system = object->system;
	const char *root =
		path_inside_root(system->file_root, path) ? system->file_root : system->root;
	const char *rest = path_inside_root(root, path);
	AUTO(elf_file_closep) struct elf_file *elf = NULL;
	AUTO(contents_free) struct contents vdso = { 0 };
	char magic[SELFMAG];

	if (object->identity.kind == OBJECT_VDSO && starts_with(path, "[vdso]")) {
		TRY(own_vdso_copy(&vdso));
		return open_copy(&vdso, file);
	}
	root = rest ? root : NULL;
	rest = rest ?: path;
	TRY(file_open(root, rest, file));
	TRY(file_read_at(file, 0, magic, sizeof(magic)));
	if (memcmp(magic, ELFMAG, sizeof(magic)) == 0)
		return NULL;
	TRY(elf_file_open(root, rest, false, &elf));
	return open_copy(&elf->image, file);
}

/* objdump gets the path only where that leads to the same file without the root's confinement. */
static struct error *open_input(struct probed_file *probed, const struct object *object,
				const char *path)
{
	struct file *file = &probed->file;
	struct stat named, opened;

	TRY(open_elf(object, path, file));

	bool is_same = stat(path, &named) == 0 && fstat(file->fd, &opened) == 0 &&
		       is_same_file(&named, &opened);

	snprintf(probed->fd_path, sizeof(probed->fd_path), "/proc/self/fd/%d", file->fd);
	probed->input.fd = file->fd;
	probed->input.path = is_same ? path : probed->fd_path;
	return NULL;
}

/* Placing the probes */

static uint64_t key_of(const struct probed_file *probed, const struct objdump_section *section,
		       uint64_t address)
{
	uint64_t number = (uint64_t)(section - probed->sections.list.items);

	return (number << SECTION_SHIFT) + (address - section->address);
}

static bool holds(const struct objdump_section *section, const struct code_probe *probe)
{
	if (probe->section_name)
		return streq(section->name, probe->section_name) && probe->address < section->size;
	return probe->address - section->address < section->size;
}

/* Sorts the probes by section and address. Probes that lie in no section come last. */
static struct error *place_probes(struct probed_file *probed)
{
	struct code_probes *probes = probed->probes;

	vec_for_each(probe, &probes->list) {
		probe->key = UINT64_MAX;
		vec_for_each(section, &probed->sections.list) {
			if (!holds(section, probe))
				continue;

			uint64_t address =
				probe->address + (probe->section_name ? section->address : 0);

			probe->section = section;
			probe->key = key_of(probed, section, address);
			break;
		}
	}
	return sort_by_key(probes->list.items, probes->list.count, sizeof(struct code_probe));
}

/* Taking objdump's answers. `bytes` is NULL for a relocated field. */

static void note_range(struct probed_file *probed, uint64_t key, const uint8_t *bytes, size_t size)
{
	struct code_probe *probes = probed->probes->list.items;
	size_t count = count_keys_up_to(probes, probed->probes->list.count, sizeof(*probes),
					key + size - 1);

	for (; size && count && probes[count - 1].key + CODE_PROBE_SIZE > key; count--) {
		struct code_probe *probe = &probes[count - 1];

		for (size_t i = 0; i < size; i++) {
			uint64_t position = key + i - probe->key;

			if (position >= probe->size || probe->states[position] == BYTE_RELOCATED)
				continue;
			probe->states[position] = bytes ? BYTE_SEEN : BYTE_RELOCATED;
			probe->theirs[position] = bytes ? bytes[i] : 0;
		}
	}
}

static void note_contents(void *probed, const struct objdump_section *section, uint64_t address,
			  struct bytes bytes)
{
	note_range(probed, key_of(probed, section, address), bytes.data, bytes.size);
}

static void note_relocation(void *probed, const struct objdump_section *section, uint64_t address,
			    size_t size)
{
	note_range(probed, key_of(probed, section, address), NULL, size);
}

/* Running objdump */

static struct error *dump(struct probed_file *probed, const struct code_probe *probes, size_t count)
{
	struct objdump_request request = { .contents = note_contents, .context = probed };

	probed->wanted.count = 0;
	request.start = UINT64_MAX;
	for (size_t i = 0; i < count; i++) {
		if (i == 0 || probes[i].section != probes[i - 1].section)
			TRY(vec_push(&probed->wanted, probes[i].section));
		request.start = MIN(request.start, probes[i].address);
		request.stop = MAX(request.stop, probes[i].address + probes[i].size);
	}
	request.sections = probed->wanted.items;
	request.section_count = probed->wanted.count;
	if (probes->section_name) {
		request.start = request.stop = 0;
		request.relocation = note_relocation;
	}
	return objdump_dump(&probed->input, &request);
}

/* Splits the probes at their widest gaps into at most `runs` parts, and dumps each part. */
static struct error *dump_in_parts(struct probed_file *probed, const struct code_probe *probes,
				   size_t count, unsigned runs)
{
	uint64_t widest = SMALLEST_GAP;
	size_t split = 0;

	for (size_t i = 1; runs > 1 && i < count; i++) {
		if (probes[i].address - probes[i - 1].address > widest) {
			widest = probes[i].address - probes[i - 1].address;
			split = i;
		}
	}
	if (!split)
		return dump(probed, probes, count);
	TRY(dump_in_parts(probed, probes, split, runs / 2));
	return dump_in_parts(probed, probes + split, count - split, runs / 2);
}

/*
 * objdump loads a whole section to dump any of it, and those of /proc/kcore span gigabytes. So it
 * only says where in the file an address is, and a plain read does the rest.
 */
static struct error *read_where_told(struct probed_file *probed, struct code_probe *probes,
				     size_t count)
{
	for (struct code_probe *probe = probes; probe < probes + count; probe++) {
		uint64_t offset = probe->address - probe->section->address;
		size_t size = (size_t)MIN(probe->size, probe->section->size - offset);

		TRY(file_read_at(&probed->file, probe->section->file_offset + offset, probe->theirs,
				 size));
		memset(probe->states, BYTE_SEEN, size);
	}
	return NULL;
}

struct error *code_probes_ask(struct code_probes *probes, const struct object *object,
			      const struct code_read *read, struct objdump *objdump)
{
	AUTO(probed_file_free)
	struct probed_file probed = { .probes = probes, .input.objdump = objdump };

	TRY(open_input(&probed, object, read->path));
	TRY(objdump_list_sections(&probed.input, &probed.sections));
	TRY(place_probes(&probed));

	struct code_probe *placed = probes->list.items;
	size_t count =
		count_keys_up_to(placed, probes->list.count, sizeof(*placed), UINT64_MAX - 1);

	if (!count)
		return NULL;
	if (read->is_current)
		return read_where_told(&probed, placed, count);
	return dump_in_parts(&probed, placed, count, read->section ? 1 : MOST_DUMPS);
}

bool code_probe_differs(const struct code_probe *probe, size_t *position)
{
	for (*position = 0; *position < probe->size; ++*position) {
		enum probe_byte state = probe->states[*position];

		if (state == BYTE_SEEN ? probe->ours[*position] != probe->theirs[*position]
				       : state == BYTE_UNSEEN && *position == 0)
			return true;
	}
	return false;
}
