/*
 * -o for a file that cannot be replaced by renaming another over it. The whole result goes to a
 * temporary file first, so that a failure until then leaves the file as it was.
 */
#pragma once

#include "client/sortctl/io/output.h"

/*
 * Whether the path is such a file: it has other names or another owner, it is a mount point, it is
 * named by a descriptor, or its folder cannot be written.
 */
bool must_overwrite(const char *path);

/* Copies the temporary file's contents into the file. It is the process's last work. */
void overwrite(const char *path, const struct output *temporary);
