/* Who besides its owner may use a file. What is made from a file grants no more than it did. */
#pragma once

#include <sys/stat.h>

#include "base/macros.h"

/* A zeroed one is private. Others are granted something only if the group may read too. */
struct permissions {
	mode_t mode; /* the group's and others' bits for reading and writing */
	gid_t group;
};

#define PERMISSIONS_FOR_ALL ((struct permissions){ 0066 })

/*
 * Those of a regular file, or for a directory the most that its files can have. Anything else is
 * private, as is a file whose access control list makes its mode meaningless.
 */
struct permissions permissions_of(const char *path);

/* What both grant. */
struct permissions permissions_intersect(struct permissions a, struct permissions b);

/* Takes a private file as far as `permissions` as it can. It never grants more. */
void permissions_grant(int fd, struct permissions permissions, mode_t umask);
