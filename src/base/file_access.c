#include "base/file_access.h"

#include <sys/xattr.h>
#include <unistd.h>

#define ACL_ATTRIBUTE "system.posix_acl_access"

enum {
	GROUP_BITS = S_IRGRP | S_IWGRP,
	OTHER_BITS = S_IROTH | S_IWOTH,
};

struct file_access file_access_of(const char *path)
{
	struct stat status;
	mode_t mode = 0;

	if (stat(path, &status) != 0 || getxattr(path, ACL_ATTRIBUTE, NULL, 0) > 0)
		return (struct file_access){ 0 };
	if (S_ISREG(status.st_mode))
		mode = status.st_mode & (GROUP_BITS | OTHER_BITS);
	else if (S_ISDIR(status.st_mode))
		mode = (status.st_mode & S_IXGRP ? GROUP_BITS : 0) |
		       (status.st_mode & S_IXOTH ? OTHER_BITS : 0);

	if (!(mode & S_IROTH))
		mode &= GROUP_BITS;
	/* Mode 0604 shuts one group out, which a file of another group would not do. */
	return (struct file_access){ mode & S_IRGRP ? mode : 0, status.st_gid };
}

static bool is_for_group_alone(struct file_access access)
{
	return access.mode && !(access.mode & S_IROTH);
}

struct file_access file_access_intersect(struct file_access a, struct file_access b)
{
	if (is_for_group_alone(a) && is_for_group_alone(b) && a.group != b.group)
		return (struct file_access){ 0 };
	return (struct file_access){ a.mode & b.mode, is_for_group_alone(a) ? a.group : b.group };
}

void file_access_grant(int fd, struct file_access access, mode_t umask)
{
	/* If the file inherited an ACL, the group's bits would admit the ACL's users too. */
	if (is_for_group_alone(access) &&
	    (fgetxattr(fd, ACL_ATTRIBUTE, NULL, 0) > 0 || fchown(fd, (uid_t)-1, access.group) != 0))
		return;
	if (access.mode)
		fchmod(fd, (S_IRUSR | S_IWUSR | access.mode) & ~umask);
}

void file_access_limit(int fd, struct file_access access)
{
	struct stat status;

	if (fstat(fd, &status) != 0)
		return;
	if (is_for_group_alone(access) &&
	    (status.st_gid != access.group || fgetxattr(fd, ACL_ATTRIBUTE, NULL, 0) > 0))
		access.mode = 0;
	fchmod(fd, status.st_mode & (S_IRWXU | access.mode));
}
