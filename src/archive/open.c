/* Reads an archive: to use it in place, or to give its recording back. */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "archive/archive.h"
#include "archive/tar.h"
#include "base/limits.h"
#include "base/output_file.h"
#include "base/scan.h"

#define LONGEST_MANIFEST (64 * KIB)

/* An archive that is being read, member by member. It is closed when zeroed. */
struct archive {
	struct file file;
	struct tar_reader tar;
	struct tar_member member;
};

static void archive_close(struct archive *archive)
{
	tar_reader_close(&archive->tar);
	file_close(&archive->file);
}

static struct error *load_member(struct archive *archive, size_t limit, struct text *contents)
{
	struct text_sink sink = text_sink_on(contents);

	if (archive->member.size > limit)
		return error_new(ERROR_LIMIT, "%s: its %s is larger than the limit of %zu bytes",
				 archive->file.path, archive->member.name, limit);
	return tar_copy(&archive->tar, &sink.sink);
}

static struct error *check_manifest(struct archive *archive)
{
	AUTO(text_free) struct text manifest = { 0 };
	struct slice line = { 0 }, magic;
	uint64_t version;

	TRY(load_member(archive, LONGEST_MANIFEST, &manifest));

	struct line_scanner lines = line_scanner_over(text_string(&manifest), manifest.size);

	if (!scan_line(&lines, &line) || !scan_word(&line, &magic) ||
	    !slice_is(magic, ARCHIVE_MAGIC) || !scan_decimal(&line, &version) || !version)
		return error_new(ERROR_BAD_INPUT, "%s: its manifest is not perfsym's",
				 archive->file.path);
	if (version > ARCHIVE_VERSION)
		return error_new(
			ERROR_UNSUPPORTED,
			"%s: a later perfsym wrote this archive; this one reads up to version %d",
			archive->file.path, ARCHIVE_VERSION);
	return NULL;
}

/*
 * A file that is no archive, or unreadable, is no error here: the reader of recordings explains it.
 */
static struct error *archive_open(const char *path, struct archive *archive, bool *is_archive)
{
	*is_archive = false;
	if (streq(path, "-"))
		return NULL;
	TRY(error_tolerate(file_open(NULL, path, &archive->file)));
	if (!archive->file.path || !file_is_zstd(&archive->file))
		return NULL;
	TRY(tar_reader_open(&archive->tar, &archive->file));

	struct error *error = tar_next(&archive->tar, &archive->member);

	/* A zstd stream that is no tar may be a recording that someone compressed. */
	if (error && archive->tar.position >= TAR_BLOCK)
		return error_tolerate(error);
	TRY(error);
	*is_archive = streq(archive->member.name, ARCHIVE_MANIFEST);
	return *is_archive ? check_manifest(archive) : NULL;
}

struct error *path_is_archive(const char *path, bool *is_archive)
{
	AUTO(archive_close) struct archive archive = { 0 };

	return error_tolerate(archive_open(path, &archive, is_archive));
}

/* The rest of a member's name within the recording: "", "/data.1", "/kcore_dir/kcore", or NULL. */
static const char *recording_part(const struct tar_member *member)
{
	if (!member->is_regular || !starts_with(member->name, ARCHIVE_RECORDING))
		return NULL;

	const char *part = member->name + strlen(ARCHIVE_RECORDING);

	return !part[0] || part[0] == '/' ? part : NULL;
}

static struct error *copy_member(struct archive *archive, int fd, const char *name)
{
	struct timespec times[] = { { .tv_nsec = UTIME_OMIT }, { archive->member.modified } };
	struct fd_sink out = fd_sink_on(fd, name);

	TRY(tar_copy(&archive->tar, &out.sink));
	/* A recording's modification time says when it was made, so it is restored. */
	return futimens(fd, times) == 0 ? NULL : error_system(errno, "%s", name);
}

struct archive_parts {
	VEC(int) list;
};

static void archive_parts_close(struct archive_parts *descriptors)
{
	vec_for_each(fd, &descriptors->list)
		close(*fd);
	vec_free(&descriptors->list);
}

static struct error *unpack_part(struct archive *archive, struct archive_parts *parts)
{
	AUTO(file_close) struct file copy = { 0 };

	TRY(vec_reserve(&parts->list, 1));
	TRY(file_create_unnamed(&copy));
	TRY(copy_member(archive, copy.fd, copy.path));
	lseek(copy.fd, 0, SEEK_SET);
	free(TAKE(copy.path));
	return vec_push(&parts->list, copy.fd);
}

static struct error *unpack(struct archive *archive, const struct reader_options *options,
			    struct stored_recording *stored)
{
	AUTO(archive_parts_close) struct archive_parts parts = { 0 };
	const char *path = archive->file.path;

	archive->tar.notifier = options->notifier;
	do {
		TRY(tar_next(&archive->tar, &archive->member));

		const char *part = recording_part(&archive->member);

		if (streq(archive->member.name, ARCHIVE_OBJECTS) && !stored->objects.size)
			TRY(load_member(archive, LIMIT_ARCHIVED_OBJECTS, &stored->objects));
		else if (part && (!part[0] || streq(part, "/data") || is_data_file_name(part + 1)))
			TRY(unpack_part(archive, &parts));
	} while (archive->member.name[0]);

	if (!parts.list.count || !stored->objects.size)
		return error_new(ERROR_BAD_INPUT, "%s: this archive has no member named %s", path,
				 parts.list.count ? ARCHIVE_OBJECTS : ARCHIVE_RECORDING);
	TRY(archive_reader_open(
		(struct bytes){ (uint8_t *)stored->objects.data, stored->objects.size }, path,
		&stored->answers));
	return reader_open_fds(parts.list.items, parts.list.count, path, options, &stored->reader);
}

struct error *stored_recording_open(const char *path, const struct reader_options *options,
				    struct stored_recording *stored)
{
	AUTO(archive_close) struct archive archive = { 0 };
	bool is_archive;

	TRY(archive_open(path, &archive, &is_archive));
	return is_archive ? unpack(&archive, options, stored)
			  : reader_open(path, options, &stored->reader);
}

void stored_recording_warn_of_unused(const struct stored_recording *stored, const char *path,
				     const struct search_options *search,
				     const struct notifier *notifier)
{
	static const struct kernel_files none;

	if (!stored->answers)
		return;
	if (memcmp(&search->host, &none, sizeof(none)) != 0 ||
	    memcmp(&search->guest, &none, sizeof(none)) != 0 || search->module_dir ||
	    search->guestmount || search->ignore_vmlinux || search->no_kcore ||
	    search->trust_symbols)
		notify(notifier, NOTICE_WARNING,
		       "%s is an archive, and its names and code come from itself; to use other "
		       "files, take the recording out with `perfsym archive --extract`",
		       path);
}

void stored_recording_close(struct stored_recording *stored)
{
	if (stored->reader)
		reader_close(stored->reader);
	if (stored->answers)
		archive_reader_close(stored->answers);
	text_free(&stored->objects);
	*stored = (struct stored_recording){ 0 };
}

/* Allows only the names that a recording has. No link is ever made, so none can lead elsewhere. */
static bool is_plain_part(const char *part)
{
	if (starts_with(part, "/kcore_dir/"))
		part += strlen("/kcore_dir");
	return !part[0] || (part[1] && part[1] != '.' && !strchr(part + 1, '/'));
}

/* The output of an extraction: one file, or a directory of them. It is closed when zeroed. */
struct archive_extraction {
	struct output_file file;
	struct output_directory directory;
};

static void extraction_close(struct archive_extraction *extraction)
{
	output_file_close(&extraction->file);
	output_directory_close(&extraction->directory);
}

static struct error *extract_part(struct archive *archive, const char *part,
				  struct archive_extraction *extraction)
{
	static const struct output_options only_new = { .earlier = EARLIER_REFUSES };
	struct output_directory *directory = &extraction->directory;
	struct fd_sink out;

	if (!is_plain_part(part) || extraction->file.path || (!part[0] && directory->files.count))
		return error_new(ERROR_BAD_INPUT, "%s: the member %s is no part of a recording",
				 archive->file.path, archive->member.name);
	if (part[0]) {
		TRY(output_directory_add(directory, part + 1, &out));
	} else {
		TRY(output_file_create(directory->path, &only_new, &extraction->file));
		out = extraction->file.out;
	}
	return copy_member(archive, out.fd, out.name);
}

static struct error *extract_parts(struct archive *archive, const char *destination)
{
	AUTO(extraction_close)
	struct archive_extraction extraction = { .directory.path = destination };

	do {
		TRY(tar_next(&archive->tar, &archive->member));
		if (recording_part(&archive->member))
			TRY(extract_part(archive, recording_part(&archive->member), &extraction));
	} while (archive->member.name[0]);

	if (extraction.file.path)
		return output_file_commit(&extraction.file);
	if (extraction.directory.files.count)
		return output_directory_commit(&extraction.directory);
	return error_new(ERROR_BAD_INPUT, "%s: this archive has no member named %s",
			 archive->file.path, ARCHIVE_RECORDING);
}

struct error *archive_extract(const char *path, const char *destination,
			      const struct notifier *notifier)
{
	AUTO(archive_close) struct archive archive = { 0 };
	bool is_archive;

	TRY(archive_open(path, &archive, &is_archive));
	if (!archive.file.path)
		TRY(file_open(NULL, path, &archive.file));
	if (!is_archive)
		return error_new(ERROR_BAD_INPUT, "%s: not a perfsym archive", path);
	archive.tar.notifier = notifier;
	return extract_parts(&archive, destination);
}
