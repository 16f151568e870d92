/*
 * An ACL is an extended attribute, and in a file that has one, the mode's group bits are the ACL's
 * mask. So the mode is set last: without its ACL, it could let the whole group in.
 */
#include "client/sortctl/io/permissions.h"

#include <errno.h>
#include <linux/limits.h>
#include <stdlib.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "client/sortctl/base/ascii.h"
#include "client/sortctl/base/die.h"
#include "client/sortctl/base/memory.h"

#define POSIX_ACL "system.posix_acl_access"

/* These vouch for the old content, so writing to the old file would have voided them too. */
static const char *const content_attributes[] = {"security.capability", "security.evm",
                                                 "security.ima"};

/* ACLs of any kind, and the labels of security modules. */
static bool controls_access(const char *attribute)
{
    return skip_word(attribute, "system.") || skip_word(attribute, "security.selinux") ||
           skip_word(attribute, "security.SMACK64");
}

/* A label that is right already is not set again, since that may need a privilege. */
static bool copy_attribute(const char *old_path, int fd, const char *attribute)
{
    char *wanted = allocate(2, XATTR_SIZE_MAX);
    char *present = wanted + XATTR_SIZE_MAX;
    ssize_t size = getxattr(old_path, attribute, wanted, XATTR_SIZE_MAX);
    bool is_present = size >= 0 && fgetxattr(fd, attribute, present, XATTR_SIZE_MAX) == size &&
                      memcmp(wanted, present, (size_t)size) == 0;
    bool copied =
        is_present || (size >= 0 && fsetxattr(fd, attribute, wanted, (size_t)size, 0) == 0);

    free(wanted);
    return copied;
}

/* An ACL gives rights to the file's group, so it must not go to a file of another group. */
static void copy_attributes(const char *old_path, int fd, bool kept_group, const char *name)
{
    char *list = allocate(XATTR_LIST_MAX, 1);
    ssize_t size = listxattr(old_path, list, XATTR_LIST_MAX);

    if (size < 0 && errno != ENOTSUP)
        die_errno(name);
    for (const char *attribute = list; attribute - list < size;
         attribute += strlen(attribute) + 1) {
        if (is_listed(substr_of(attribute), content_attributes, ARRAY_LENGTH(content_attributes)))
            continue;
        if (!kept_group && strcmp(attribute, POSIX_ACL) == 0)
            die(EXIT_REFUSED,
                "%s: a new file cannot keep its ACL, since you are not in its group; write to "
                "another file",
                name);
        if (copy_attribute(old_path, fd, attribute))
            continue;
        if (controls_access(attribute))
            die(EXIT_REFUSED, "%s: cannot keep its attribute %s: %m", name, attribute);
        warning("%s: cannot keep its attribute %s: %m", name, attribute);
    }
    free(list);
}

/* With a new group, users move between "group" and "other", so each gets only what both had. */
static mode_t mode_for_new_group(mode_t mode)
{
    mode_t common = mode & mode >> 3 & S_IRWXO;

    return (mode & S_IRWXU) | common << 3 | common;
}

void permissions_copy(const char *old_path, const struct stat *old, int fd, const char *name)
{
    /* Only root can give a file away. */
    bool kept_both = fchown(fd, old->st_uid, old->st_gid) == 0;
    bool kept_group = kept_both || fchown(fd, (uid_t)-1, old->st_gid) == 0;
    mode_t mode = old->st_mode & (kept_both ? ALLPERMS : ACCESSPERMS);

    /* The folder may have given the new file an ACL that the old one lacks. */
    if (fgetxattr(fd, POSIX_ACL, NULL, 0) > 0 && fremovexattr(fd, POSIX_ACL))
        die_errno(name);
    copy_attributes(old_path, fd, kept_group, name);
    if (fchmod(fd, kept_group ? mode : mode_for_new_group(mode)) && errno != EPERM)
        die_errno(name); /* EPERM is from a file system without modes, such as FAT. */
}
