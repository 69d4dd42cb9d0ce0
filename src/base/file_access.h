/* Who besides its owner may use a file. What is made from a file grants no more than it did. */
#pragma once

#include <sys/stat.h>

#include "base/macros.h"

/* A zeroed one is private. Others are granted something only if the group may read too. */
struct file_access {
	mode_t mode; /* the group's and others' bits for reading and writing */
	gid_t group;
};

#define FILE_ACCESS_FOR_ALL ((struct file_access){ 0066 })

/*
 * Those of a regular file, or for a directory the most that its files can have. Anything else is
 * private, as is a file whose access control list makes its mode meaningless.
 */
struct file_access file_access_of(const char *path);

/* What both grant. */
struct file_access file_access_intersect(struct file_access a, struct file_access b);

/* Takes a private file as far as `access` as it can. It never grants more. */
void file_access_grant(int fd, struct file_access access, mode_t umask);
/* Takes from a file that exists whatever `access` does not grant, if we may. */
void file_access_limit(int fd, struct file_access access);
