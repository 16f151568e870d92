/* Each file is either held in memory or read from disk at an offset, on any thread. */
#include "client/sortctl/arrays/joined_files.h"

#include <stdlib.h>
#include <string.h>

#include "client/sortctl/base/progress.h"
#include "client/sortctl/jobs/connect.h"

#define MIN_ON_DISK_BYTES MIB
#define MAX_OPEN_FILES 256

struct joined_file {
    uint64_t begin; /* in the array */
    uint64_t end;
    bool on_disk;
    struct input input; /* if it is */
    size_t held_offset; /* if not */
};

uint64_t joined_files_add(struct joined_files *joined, struct input *input)
{
    struct joined_file file = {.begin = joined->size_bytes, .held_offset = joined->held_bytes};
    uint64_t size_bytes = input->sized ? input_unread_bytes(input) : 0;

    if (size_bytes >= MIN_ON_DISK_BYTES && input->fd < MAX_OPEN_FILES) {
        file.on_disk = true;
        file.input = *input;
    } else {
        size_bytes = input_load(input, &joined->held, joined->held_bytes, SIZE_MAX);
        joined->held_bytes += size_bytes;
        input_close(input);
    }
    joined->size_bytes = file.end = file.begin + size_bytes;
    joined->files = reallocate(joined->files, joined->file_count + 1, sizeof file);
    joined->files[joined->file_count++] = file;
    return size_bytes;
}

void joined_files_deinit(struct joined_files *joined)
{
    for (size_t i = 0; i < joined->file_count; i++) {
        if (joined->files[i].on_disk)
            input_close(&joined->files[i].input);
    }
    free(joined->files);
    region_deinit(&joined->held);
}

static int produce_piece(void *context, void *piece, uint64_t position_bytes, size_t size_bytes)
{
    const struct joined_files *joined = context;

    for (size_t i = 0; i < joined->file_count; i++) {
        const struct joined_file *file = &joined->files[i];
        uint64_t begin = MAX(file->begin, position_bytes);
        uint64_t end = MIN(file->end, position_bytes + size_bytes);

        if (begin >= end)
            continue;

        char *to = (char *)piece + (begin - position_bytes);
        uint64_t skip = begin - file->begin;

        if (file->on_disk) {
            input_read_at(&file->input, to, skip, end - begin);
        } else {
            memcpy(to, joined->held.data + file->held_offset + skip, end - begin);
            progress_add(end - begin);
        }
    }
    return 0;
}

void joined_files_copy(const struct joined_files *joined, sortd_client *client,
                       sortd_buffer *buffer)
{
    progress_phase("loading", joined->size_bytes);
    require(client, sortd_buffer_fill(buffer, 0, joined->size_bytes, SORTD_STREAM_ANY_ORDER,
                                      produce_piece, (void *)joined));
    for (size_t i = 0; i < joined->file_count; i++) {
        const struct input *input = &joined->files[i].input;

        if (joined->files[i].on_disk)
            file_version_check(&input->version, input->fd, false, input->name);
    }
}
