/* gzip goes through zlib because libarchive does not verify its checksum. */
#include "client/sortctl/io/unpack.h"

#include <archive.h>
#include <stdlib.h>
#include <zlib.h>

#include "client/sortctl/base/die.h"

#define PACKED_BYTES (128 * KIB)
#define GZIP_WINDOW (16 + MAX_WBITS) /* zlib's way to ask for gzip's framing */

struct unpacker {
    struct filter filter; /* first, so that either pointer is the other */
    const char *format;
    struct input packed;

    z_stream gzip;
    bool in_member;
    struct archive *archive;
    bool empty;

    unsigned char bytes[PACKED_BYTES];
};

__attribute__((noreturn)) static void refuse(const struct unpacker *unpacker, const char *reason)
{
    die(EXIT_REFUSED, "%s: the %s data is truncated or corrupt: %s", unpacker->packed.name,
        unpacker->format, reason ? reason : "it cannot be unpacked");
}

static size_t refill(struct unpacker *unpacker)
{
    return input_read(&unpacker->packed, unpacker->bytes, sizeof unpacker->bytes);
}

/* A file may have several members, and be padded with zeros. */
static size_t read_gzip(struct filter *filter, char *to, size_t size_bytes)
{
    struct unpacker *unpacker = (struct unpacker *)filter;
    z_stream *gzip = &unpacker->gzip;

    gzip->next_out = (unsigned char *)to;
    gzip->avail_out = (unsigned)MIN(size_bytes, UINT_MAX);
    while (gzip->avail_out) {
        if (!gzip->avail_in) {
            gzip->next_in = unpacker->bytes;
            gzip->avail_in = (unsigned)refill(unpacker);
        }
        if (!unpacker->in_member && !gzip->avail_in)
            break;
        if (!unpacker->in_member && !*gzip->next_in) {
            gzip->next_in++;
            gzip->avail_in--;
            continue;
        }

        int result = inflate(gzip, Z_NO_FLUSH);

        unpacker->in_member = result != Z_STREAM_END;
        if (result == Z_STREAM_END)
            inflateReset(gzip);
        else if (result != Z_OK)
            refuse(unpacker, result == Z_BUF_ERROR ? "it ends too soon" : gzip->msg);
    }
    return (size_t)((char *)gzip->next_out - to);
}

static void open_gzip(struct unpacker *unpacker)
{
    unpacker->filter.read = read_gzip;
    if (inflateInit2(&unpacker->gzip, GZIP_WINDOW) != Z_OK)
        die(EXIT_REFUSED, "out of memory");
}

static la_ssize_t feed_archive(struct archive *archive, void *context, const void **bytes)
{
    struct unpacker *unpacker = context;

    (void)archive;
    *bytes = unpacker->bytes;
    return (la_ssize_t)refill(unpacker);
}

static size_t read_archive(struct filter *filter, char *to, size_t size_bytes)
{
    struct unpacker *unpacker = (struct unpacker *)filter;
    la_ssize_t got = unpacker->empty ? 0 : archive_read_data(unpacker->archive, to, size_bytes);

    if (got < 0)
        refuse(unpacker, archive_error_string(unpacker->archive));
    return (size_t)got;
}

static void open_archive(struct unpacker *unpacker, int filter_code)
{
    struct archive *archive = unpacker->archive = archive_read_new();
    struct archive_entry *entry;

    if (!archive)
        die(EXIT_REFUSED, "out of memory");
    unpacker->filter.read = read_archive;
    archive_read_support_filter_by_code(archive, filter_code);
    archive_read_support_format_raw(archive);
    archive_read_support_format_empty(archive);

    int result = archive_read_open(archive, unpacker, NULL, feed_archive, NULL);

    if (result == ARCHIVE_OK)
        result = archive_read_next_header(archive, &entry);
    if (result < ARCHIVE_OK || archive_filter_code(archive, 0) != filter_code)
        refuse(unpacker, archive_error_string(archive));
    unpacker->empty = result == ARCHIVE_EOF;
}

static void free_unpacker(struct filter *filter)
{
    struct unpacker *unpacker = (struct unpacker *)filter;

    if (unpacker->archive)
        archive_read_free(unpacker->archive);
    else
        inflateEnd(&unpacker->gzip);
    input_close(&unpacker->packed);
    free(unpacker);
}

static const struct format {
    const char *name;
    const char *magic;
    size_t magic_size;
    int filter_code;
} formats[] = {
    {"gzip", "\x1f\x8b", 2, ARCHIVE_FILTER_GZIP},
    {"zstd", "\x28\xb5\x2f\xfd", 4, ARCHIVE_FILTER_ZSTD},
    {"zstd", "\x50\x2a\x4d\x18", 4, ARCHIVE_FILTER_ZSTD}, /* as pzstd starts it */
    {"xz", "\xfd\x37zXZ", 5, ARCHIVE_FILTER_XZ},
    {"bzip2", "BZh", 3, ARCHIVE_FILTER_BZIP2},
};

void unpack(struct input *input)
{
    for (const struct format *format = formats; format < formats + ARRAY_LENGTH(formats);
         format++) {
        if (!input_starts_with(input, format->magic, format->magic_size))
            continue;

        struct unpacker *unpacker = allocate(1, sizeof *unpacker);

        unpacker->filter.free = free_unpacker;
        unpacker->format = format->name;
        unpacker->packed = *input;
        *input = (struct input){input->name, -1, input->modified_s, .filter = &unpacker->filter};
        if (format->filter_code == ARCHIVE_FILTER_GZIP)
            open_gzip(unpacker);
        else
            open_archive(unpacker, format->filter_code);
        return;
    }
}
