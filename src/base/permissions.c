#include "base/permissions.h"

#include <sys/xattr.h>
#include <unistd.h>

#define ACL_ATTRIBUTE "system.posix_acl_access"

enum {
	GROUP_BITS = S_IRGRP | S_IWGRP,
	OTHER_BITS = S_IROTH | S_IWOTH,
};

struct permissions permissions_of(const char *path)
{
	struct stat status;
	mode_t mode = 0;

	if (stat(path, &status) != 0 || getxattr(path, ACL_ATTRIBUTE, NULL, 0) > 0)
		return (struct permissions){ 0 };
	if (S_ISREG(status.st_mode))
		mode = status.st_mode & (GROUP_BITS | OTHER_BITS);
	else if (S_ISDIR(status.st_mode))
		mode = (status.st_mode & S_IXGRP ? GROUP_BITS : 0) |
		       (status.st_mode & S_IXOTH ? OTHER_BITS : 0);

	if (!(mode & S_IROTH))
		mode &= GROUP_BITS;
	/* Mode 0604 shuts one group out, which a file of another group would not do. */
	return (struct permissions){ mode & S_IRGRP ? mode : 0, status.st_gid };
}

static bool is_for_group_alone(struct permissions permissions)
{
	return permissions.mode && !(permissions.mode & S_IROTH);
}

struct permissions permissions_intersect(struct permissions a, struct permissions b)
{
	if (is_for_group_alone(a) && is_for_group_alone(b) && a.group != b.group)
		return (struct permissions){ 0 };
	return (struct permissions){ a.mode & b.mode, is_for_group_alone(a) ? a.group : b.group };
}

void permissions_grant(int fd, struct permissions permissions, mode_t umask)
{
	/* With a list that it inherited from its directory, the group's bits let others in too. */
	if (is_for_group_alone(permissions) && (fgetxattr(fd, ACL_ATTRIBUTE, NULL, 0) > 0 ||
						fchown(fd, (uid_t)-1, permissions.group) != 0))
		return;
	if (permissions.mode)
		fchmod(fd, (S_IRUSR | S_IWUSR | permissions.mode) & ~umask);
}
