/* Writes an archive. */
#include "archive/collect.h"
#include "archive/tar.h"

static struct error *add_file(struct tar_writer *tar, const char *root, const char *path,
			      const char *name)
{
	AUTO(file_close) struct file file = { 0 };

	TRY(file_open(root, path, &file));
	return tar_add_file(tar, name, &file);
}

/* Adds the files in the recording's `folder`, which is "" or ends in a slash. */
static struct error *add_folder(struct tar_writer *tar, const char *recording, const char *folder)
{
	AUTO(directory_free) struct directory directory = { 0 };
	AUTO(text_free) struct text name = { 0 };
	bool has_kcore = false;

	TRY(directory_list(recording, folder[0] ? folder : "/", &directory));
	vec_for_each(entry, &directory.entries) {
		has_kcore |= entry->is_directory && !folder[0] && streq(entry->name, "kcore_dir");
		if (entry->is_directory || (!folder[0] && !starts_with(entry->name, "data")))
			continue;
		name.size = 0;
		text_printf(&name, ARCHIVE_RECORDING "/%s%s", folder, entry->name);
		TRY(text_error(&name));
		TRY(add_file(tar, recording, text_string(&name) + strlen(ARCHIVE_RECORDING "/"),
			     text_string(&name)));
	}
	return has_kcore ? add_folder(tar, recording, "kcore_dir/") : NULL;
}

struct error *archive_create(const struct archive_options *options, struct sink *sink)
{
	AUTO(text_free) struct text manifest = { 0 };
	AUTO(text_free) struct text objects = { 0 };
	AUTO(tar_writer_close) struct tar_writer tar = { 0 };
	struct stat status = { 0 };
	bool is_folder =
		!options->copy && stat(options->recording, &status) == 0 && S_ISDIR(status.st_mode);

	TRY(archive_collect_answers(options, &objects));
	text_printf(&manifest, ARCHIVE_MAGIC " %d\nwriter perfsym %s\nsource %s\n", ARCHIVE_VERSION,
		    PERFSYM_VERSION, options->with_source ? "yes" : "no");

	TRY(tar_writer_open(&tar, sink, pool_size_for(options->session.jobs)));
	tar.notifier = options->session.notifier;
	TRY(tar_add_bytes(&tar, ARCHIVE_MANIFEST, status.st_mtime, &manifest));
	TRY(tar_add_bytes(&tar, ARCHIVE_OBJECTS, status.st_mtime, &objects));
	if (options->copy)
		TRY(tar_add_file(&tar, ARCHIVE_RECORDING, options->copy));
	else
		TRY(is_folder ? add_folder(&tar, options->recording, "")
			      : add_file(&tar, NULL, options->recording, ARCHIVE_RECORDING));
	return tar_writer_finish(&tar);
}
