#include "object/kernel/boot_table.h"

#include <libdeflate.h>
#include <libgen.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/output_file.h"
#include "format/kernel/kallsyms_table.h"

#define NAME_PREFIX "kallsyms-"
/* It must change with the table's layout, and with what a kallsyms is parsed to. */
#define VERSION "1"

enum {
	HEAD_SIZE = 1024, /* of /proc/kallsyms: a few dozen symbols */
	BOOT_ID_LENGTH = 36,
};

static bool is_own_directory(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid();
}

/* Under `sudo -E` the cache is another user's, and root must leave nothing there. */
static struct error *put_folder(struct text *folder)
{
	const char *cache = secure_getenv("XDG_CACHE_HOME"), *home = secure_getenv("HOME");

	if (cache && cache[0] == '/')
		text_puts(folder, cache);
	else if (home && home[0] == '/')
		text_printf(folder, "%s/.cache", home);
	else
		return NULL;

	AUTO_FREE char *copy = TRY_ALLOC(strdup(text_string(folder)));

	if (is_own_directory(access(copy, F_OK) == 0 ? copy : dirname(copy)))
		text_puts(folder, "/perfsym");
	else
		folder->size = 0;
	text_string(folder);
	return text_error(folder);
}

struct error *boot_table_locate(const struct file *listing, struct boot_table *table)
{
	AUTO(contents_free) struct contents boot = { 0 };
	struct statfs system;
	char head[HEAD_SIZE];

	*table = (struct boot_table){ 0 };
	if (!listing->path || fstatfs(listing->fd, &system) != 0 ||
	    system.f_type != PROC_SUPER_MAGIC ||
	    pread(listing->fd, head, HEAD_SIZE, 0) != HEAD_SIZE)
		return NULL;
	TRY(error_tolerate(path_read_all(NULL, "/proc/sys/kernel/random/boot_id", KIB, &boot)));
	if (!boot.size || strspn((const char *)boot.data, "0123456789abcdef-") != BOOT_ID_LENGTH)
		return NULL;
	text_printf(&table->name, NAME_PREFIX VERSION "-%.*s", BOOT_ID_LENGTH, boot.data);
	text_string(&table->name);
	TRY(text_error(&table->name));
	table->origin = libdeflate_crc32(libdeflate_crc32(0, table->name.data, table->name.size),
					 head, HEAD_SIZE);
	return put_folder(&table->folder);
}

void boot_table_free(struct boot_table *table)
{
	text_free(&table->folder);
	text_free(&table->name);
}

struct error *boot_table_open(const struct boot_table *table, struct file *file)
{
	if (!table->folder.size)
		return NULL;
	TRY(error_tolerate(file_open(table->folder.data, table->name.data, file)));
	if (file->status.st_uid != geteuid() || file->status.st_mode & (S_IRWXG | S_IRWXO))
		file_close(file);
	return NULL;
}

struct error *boot_table_load(const struct boot_table *table, const struct file *file,
			      struct contents *contents, struct kallsyms *kallsyms)
{
	TRY(file_load(file, true, contents));

	struct bytes body = { contents->data, contents->size - sizeof(uint32_t) };

	if (contents->size < sizeof(uint32_t) ||
	    load_u32(body.data + body.size, 0) !=
		    libdeflate_crc32(table->origin, body.data, body.size))
		return error_new(ERROR_BAD_INPUT, "%s: damaged, or not of this /proc/kallsyms",
				 file->path);
	return kallsyms_table_parse(body, file->path, kallsyms);
}

/* Machines may share a home, so another's table goes only when it is older than this boot. */
static struct error *remove_old_tables(const char *folder)
{
	uint64_t booted = clock_now(CLOCK_REALTIME) - clock_now(CLOCK_BOOTTIME);
	AUTO(directory_free) struct directory tables = { 0 };
	struct stat status;

	TRY(directory_list(NULL, folder, &tables));
	vec_for_each(each, &tables.entries) {
		AUTO_FREE char *path = TRY_ALLOC(path_under_root(folder, each->name));

		if (starts_with(each->name, NAME_PREFIX) && lstat(path, &status) == 0 &&
		    timespec_to_ns(status.st_mtim) < booted)
			unlink(path);
	}
	return NULL;
}

struct error *boot_table_keep(const struct boot_table *table, const struct kallsyms *kallsyms)
{
	AUTO(text_free) struct text text = { 0 };

	if (!table->folder.size || kallsyms->is_restricted)
		return NULL;
	TRY(make_private_directories(table->folder.data));
	if (!is_own_directory(table->folder.data))
		return NULL;
	TRY(remove_old_tables(table->folder.data));
	kallsyms_table_put(&text, kallsyms);

	uint32_t checksum = libdeflate_crc32(table->origin, text.data, text.size);

	text_put(&text, &checksum, sizeof(checksum));
	TRY(text_error(&text));
	return write_private_file(table->folder.data, table->name.data,
				  (struct bytes){ (uint8_t *)text.data, text.size });
}
