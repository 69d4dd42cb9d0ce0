/*
 * Finds the files that a zip stores uncompressed, since loaders map libraries straight out of one,
 * as Android's does from an APK. Such an entry is read as a file of its own (see `struct file`),
 * and its path is written "base.apk!/lib/x86_64/l.so".
 *
 * zip64 is read, and a zip may follow a prefix such as a script or a program.
 */
#pragma once

#include "base/file.h"

#define ZIP_SEPARATOR "!/"

/* Whether the file ends as a zip does. */
MUST_CHECK struct error *zip_detect(const struct file *file, bool *is_zip);

/*
 * Narrows an open zip to the ELF file that it stores at `offset`, and returns the entry's name,
 * which is the end of the new `file->path`. On failure the file is unchanged.
 */
MUST_CHECK struct error *zip_enter_elf_at(struct file *file, uint64_t offset, const char **name);

/* Opens a path as file_open() does, or else the entry of a zip that the path names. */
MUST_CHECK struct error *file_open_through_zip(const char *root, const char *path,
					       struct file *file);

/* Appends an entry's path. The kernel's " (deleted)" moves from the zip's path to the end. */
void zip_put_entry_path(struct text *path, const char *zip_path, const char *name);

/* Returns where the separator before an entry's name begins, or the end of a path without one. */
const char *zip_entry_suffix(const char *path);
