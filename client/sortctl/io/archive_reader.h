/* Reads the regular files in a tar or zip archive. One that is cut or damaged is an error. */
#pragma once

#include "client/sortctl/io/input.h"

/* Judges by the first bytes, which stay unread. The input has been decompressed. */
bool is_archive(struct input *input);

/* Gets a member, whose name is "ARCHIVE:MEMBER", for the time of the call. It need not read it. */
typedef void archive_member_fn(void *context, struct input *member);

/* Calls visit() for each member in turn, and reads the input to its end. */
void archive_for_each(struct input *input, archive_member_fn *visit, void *context);
