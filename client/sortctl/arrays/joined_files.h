/*
 * Several binary files, read as one array. Its size must be known before a buffer can be made. A
 * large regular file has a known size, so it stays on disk until it is copied into the buffer.
 * Pipes are read into memory first, and so are small files, to save descriptors.
 */
#pragma once

#include "client/lib/sortd.h"
#include "client/sortctl/io/input.h"

struct joined_files {
    uint64_t size_bytes;
    struct joined_file *files;
    size_t file_count;
    struct region held;
    size_t held_bytes;
};

/* Takes over an input, and adds the rest of it. Returns how many bytes that is. */
uint64_t joined_files_add(struct joined_files *joined, struct input *input);
void joined_files_deinit(struct joined_files *joined);

/* Copies the whole array to the start of a buffer, on all cores. Dies if a file has changed. */
void joined_files_copy(const struct joined_files *joined, sortd_client *client,
                       sortd_buffer *buffer);
