/* Opens a log wherever it is, and tells text from other data. */
#include "client/sortctl/logs/bundle/location.h"

#include <fcntl.h>
#include <stdlib.h>

#include "client/sortctl/base/ascii.h"
#include "client/sortctl/io/decompress.h"
#include "client/sortctl/io/text.h"

/* Binary data has more odd bytes than these allow, in all and for each line. */
#define MAX_ODD_BYTES 3
#define MAX_ODD_BYTES_PER_LINE 3
#define MIN_BYTES_PER_ODD_BYTE 50

static void open_range(const struct log_location *location, struct input *input)
{
    *input = (struct input){
        location->name,
        fcntl(location->fd, F_DUPFD_CLOEXEC, 0),
        location->modified_s,
        .sized = true,
        location->offset,
        location->end,
        .version = location->version,
    };
    if (input->fd < 0)
        die_errno(location->name);
}

static void open_path(struct log_location *location, struct input *input)
{
    input_open(input, location->path);
    input->name = location->name;
    if (location->end) {
        file_version_check(&location->version, input->fd, true, input->name);
        input->end = location->end;
    } else if (input->sized) {
        location->end = input->end;
        location->version = input->version;
    }
}

void location_open(struct log_location *location, struct input *input)
{
    if (location->opened) {
        *input = *location->opened;
        free(location->opened);
        location->opened = NULL;
    } else if (location->path) {
        open_path(location, input);
    } else {
        open_range(location, input);
    }
    location->modified_s = input->modified_s;
    location->is_compressed = decompress(input);
}

/*
 * Logs do have control bytes: terminals' codes, separators such as FIX's, and the run of NULs that
 * a crash leaves before a line.
 */
static bool is_binary(struct substr head)
{
    size_t odd = 0;
    size_t lines = 0;
    size_t filled = 0;

    for (const char *at = head.begin; at < head.end; at++) {
        unsigned char byte = (unsigned char)*at;

        if (!byte)
            odd += at > head.begin && at[-1] && at[-1] != '\n';
        else if (byte < ' ')
            odd += !is_one_of(*at, "\1\a\b\t\n\v\f\r\033\036\037");
        lines += byte == '\n';
        filled += byte != 0;
    }
    return odd > MAX_ODD_BYTES && odd > lines * MAX_ODD_BYTES_PER_LINE &&
           odd > filled / MIN_BYTES_PER_ODD_BYTE;
}

const char *location_fault(struct input *input)
{
    struct substr head = input_peek(input, MAX_PEEK_BYTES);
    bool is_all = substr_size(head) < MAX_PEEK_BYTES && !input->waiting;

    if (text_is_utf16(head.begin, substr_size(head)))
        return TEXT_UTF16_FAULT;
    if (is_binary(head))
        return "this is a binary file, not text";
    if (is_all && text_has_bare_returns(head.begin, substr_size(head)))
        return TEXT_BARE_RETURNS_FAULT;
    return NULL;
}
