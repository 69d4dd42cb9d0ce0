/*
 * An archive is one file with a recording and all that it needs to be read on any machine. Its
 * format is in docs/archive.md. Open archives share no state, and any thread may open or close one.
 */
#pragma once

#include "archive/reader.h"
#include "base/file.h"
#include "recording/read/reader.h"
#include "session/session.h"

#define ARCHIVE_MAGIC "perfsym-archive"
#define ARCHIVE_VERSION 1

/* The names of an archive's members. ARCHIVE_RECORDING may be a folder. */
#define ARCHIVE_MANIFEST "manifest"
#define ARCHIVE_OBJECTS "objects"
#define ARCHIVE_RECORDING "perf.data"

struct archive_options {
	const char *recording;	 /* the path of the recording */
	const struct file *copy; /* read in place of that path if it is a pipe; else NULL */
	struct session_options session;
	bool with_source;
};

MUST_CHECK struct error *archive_create(const struct archive_options *options, struct sink *sink);

/* Creates `destination`, which must not exist, as a copy of the recording. */
MUST_CHECK struct error *archive_extract(const char *path, const char *destination,
					 const struct notifier *notifier);

/* Looks at the name of the file's first member, so an archive of a later version counts too. */
MUST_CHECK struct error *path_is_archive(const char *path, bool *is_archive);

/*
 * An open recording or archive, whichever a path turned out to be. It is closed when zeroed, and
 * must be closed even if opening failed.
 */
struct stored_recording {
	struct reader *reader;
	struct archive_reader *answers; /* NULL unless it is an archive */
	struct text objects;		/* the member that `answers` points into */
};

MUST_CHECK struct error *stored_recording_open(const char *path,
					       const struct reader_options *options,
					       struct stored_recording *stored);
void stored_recording_close(struct stored_recording *stored);

/* Warns if `stored` is an archive and `search` chooses sources, which an archive has settled. */
void stored_recording_warn_of_unused(const struct stored_recording *stored, const char *path,
				     const struct search_options *search,
				     const struct notifier *notifier);
