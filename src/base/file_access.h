/*
 * The permissions of a file's group and of others. An output takes them from its inputs, so that it
 * is never readable by more users than they were.
 */
#pragma once

#include <sys/stat.h>

#include "base/macros.h"

/* A zeroed struct means private. Others get a permission only if the group may read too. */
struct file_access {
	mode_t mode; /* the group's and others' bits for reading and writing */
	gid_t group;
};

#define FILE_ACCESS_FOR_ALL ((struct file_access){ 0066 })

/*
 * Returns the permissions of a regular file, or for a directory the most that its files can have.
 * Any other kind of file counts as private, and so does one with an access control list.
 */
struct file_access file_access_of(const char *path);

/* Returns the permissions that both `a` and `b` grant. */
struct file_access file_access_intersect(struct file_access a, struct file_access b);

/* Widens a private file's permissions to `access`, or leaves it private if that is unsafe. */
void file_access_grant(int fd, struct file_access access, mode_t umask);
/* Removes from an existing file the permissions that `access` lacks, if this user may. */
void file_access_limit(int fd, struct file_access access);
