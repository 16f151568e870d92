/* Gives a new file the owner, mode, ACL and extended attributes of the one that it will replace. */
#pragma once

#include <sys/stat.h>

/*
 * fd is the new file, which only its owner can open so far. If something cannot be kept, access is
 * narrowed or the process ends: it is never widened. name is for messages.
 */
void permissions_copy(const char *old_path, const struct stat *old, int fd, const char *name);
