/* libarchive parses the formats. It does not notice every cut, so the ends are checked here. */
#include "client/sortctl/io/archive_reader.h"

#include <archive.h>
#include <archive_entry.h>
#include <dlfcn.h>
#include <locale.h>
#include <stdlib.h>

#include "client/sortctl/base/die.h"

#define BLOCK_BYTES (128 * KIB)

#define TAR_MAGIC_OFFSET 257
#define TAR_END_BYTES 1024 /* two blocks of zeros */

/* The "end of central directory record", whose last field is the size of the comment after it. */
#define ZIP_END_MAGIC "PK\5\6"
#define ZIP_END_BYTES 22

/* libarchive and its own libraries take 3 ms to load, so only an archive pays for that. */
#define LIBARCHIVE_SONAME "libarchive.so.13"
/* clang-format off */
#define LIBARCHIVE_FUNCTIONS(X) \
    X(entry_filetype) \
    X(entry_mtime) \
    X(entry_pathname) \
    X(error_string) \
    X(filter_bytes) \
    X(read_data) \
    X(read_data_skip) \
    X(read_free) \
    X(read_new) \
    X(read_next_header) \
    X(read_open) \
    X(read_set_options) \
    X(read_set_seek_callback) \
    X(read_support_format_tar) \
    X(read_support_format_zip_seekable)
/* clang-format on */

#define DECLARE(name) typeof(archive_##name) *(name);

static struct {
    LIBARCHIVE_FUNCTIONS(DECLARE)
} libarchive;

struct archive_reader {
    struct input_filter filter; /* of the current member; first, as for any filter */
    struct archive *archive;
    struct input *input;
    uint64_t first_offset; /* of a zip archive in its input */
    char block[BLOCK_BYTES];
};

#ifdef LINK_LIBARCHIVE /* for a program that must carry its libraries, as the wheel's does */
#define LINK(name) libarchive.name = archive_##name;

static void load_libarchive(void)
{
    LIBARCHIVE_FUNCTIONS(LINK)
}
#else
#define LOOK_UP(name) libarchive.name = look_up(library, "archive_" #name);

static void *look_up(void *library, const char *name)
{
    void *function = library ? dlsym(library, name) : NULL;

    if (!function)
        die(EXIT_REFUSED, "reading an archive needs libarchive: %s", dlerror());
    return function;
}

static void load_libarchive(void)
{
    static void *library;

    if (library)
        return;
    library = dlopen(LIBARCHIVE_SONAME, RTLD_NOW);
    LIBARCHIVE_FUNCTIONS(LOOK_UP)
}
#endif

static bool is_zip(struct input *input)
{
    return input_starts_with(input, "PK\3\4", 4) || input_starts_with(input, ZIP_END_MAGIC, 4);
}

/* POSIX ends the magic with a NUL, and GNU with two blanks and a NUL. */
static bool is_tar(struct input *input)
{
    struct substr head = input_peek(input, TAR_MAGIC_OFFSET + sizeof "ustar  ");
    const char *magic = head.begin + TAR_MAGIC_OFFSET;

    return head.end == magic + sizeof "ustar  " &&
           (strcmp(magic, "ustar") == 0 || strcmp(magic, "ustar  ") == 0);
}

bool is_archive(struct input *input)
{
    return is_zip(input) || is_tar(input);
}

/* Without a reason, it gives libarchive's. */
__attribute__((noreturn)) static void refuse(const struct archive_reader *reader,
                                             const char *reason)
{
    reason = reason ? reason : libarchive.error_string(reader->archive);
    die(EXIT_REFUSED, "%s: the archive is truncated or cannot be read: %s", reader->input->name,
        reason ? reason : "it is damaged");
}

static la_ssize_t read_block(struct archive *archive, void *context, const void **bytes)
{
    struct archive_reader *reader = context;

    (void)archive;
    *bytes = reader->block;
    return (la_ssize_t)input_read(reader->input, reader->block, sizeof reader->block);
}

static la_int64_t seek(struct archive *archive, void *context, la_int64_t offset, int whence)
{
    struct archive_reader *reader = context;
    struct input *input = reader->input;
    uint64_t base = whence == SEEK_END ? input->end : input->offset;

    (void)archive;
    base = whence == SEEK_SET ? reader->first_offset : base;
    input->offset = MIN(MAX(base + (uint64_t)offset, reader->first_offset), input->end);
    return (la_int64_t)(input->offset - reader->first_offset);
}

/* In a cut archive, libarchive would settle for the end of another zip file that is stored in it.
 */
static bool has_zip_end(struct archive_reader *reader)
{
    uint64_t unread_bytes = input_unread_bytes(reader->input);
    size_t size = MIN(unread_bytes, sizeof reader->block);
    const char *tail = reader->block;

    input_read_at(reader->input, reader->block, unread_bytes - size, size);
    for (size_t end = size; end >= ZIP_END_BYTES; end--) {
        uint16_t comment_bytes;

        memcpy(&comment_bytes, tail + end - sizeof comment_bytes, sizeof comment_bytes);
        if (memcmp(tail + end - ZIP_END_BYTES, ZIP_END_MAGIC, 4) == 0 &&
            end + comment_bytes == size)
            return true;
    }
    return false;
}

/* A zip archive's directory is at its end, so a stream is first copied to a temporary file. */
static void prepare_zip(struct archive_reader *reader)
{
    struct input copy;

    input_duplicate(reader->input, (struct substr){0}, &copy);
    input_skip_rest(&copy);
    input_close(&copy);
    if (!has_zip_end(reader))
        refuse(reader, "it does not end with a zip directory");
    reader->first_offset = reader->input->offset;
    libarchive.read_support_format_zip_seekable(reader->archive);
    libarchive.read_set_seek_callback(reader->archive, seek);
}

static size_t read_member(struct input_filter *filter, char *to, size_t size_bytes)
{
    struct archive_reader *reader = (struct archive_reader *)filter;
    la_ssize_t got = libarchive.read_data(reader->archive, to, size_bytes);

    if (got < 0)
        refuse(reader, NULL);
    return (size_t)got;
}

/* Returns the offset at which the last member ends. */
static int64_t visit_members(struct archive_reader *reader, archive_member_fn *visit, void *context)
{
    struct archive_entry *entry;
    int64_t end = 0;

    for (int result; (result = libarchive.read_next_header(reader->archive, &entry)) != ARCHIVE_EOF;
         end = libarchive.filter_bytes(reader->archive, 0)) {
        if (result != ARCHIVE_OK && result != ARCHIVE_WARN)
            refuse(reader, NULL);

        const char *path = libarchive.entry_pathname(entry);
        char *name = allocate_string("%s:%s", reader->input->name, path ? path : "");
        struct input member = {name, -1, libarchive.entry_mtime(entry), .filter = &reader->filter};

        if (libarchive.entry_filetype(entry) == AE_IFREG)
            visit(context, &member);
        free(name);
        if (libarchive.read_data_skip(reader->archive) < ARCHIVE_WARN)
            refuse(reader, NULL);
    }
    return end;
}

void archive_for_each(struct input *input, archive_member_fn *visit, void *context)
{
    struct archive_reader *reader = allocate(1, sizeof *reader);
    bool zip = is_zip(input);

    /* libarchive converts names to the locale's encoding, and drops those that it cannot. */
    locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    locale_t previous = uselocale(utf8);

    load_libarchive();
    reader->filter.read = read_member;
    reader->input = input;
    reader->archive = libarchive.read_new();
    if (!reader->archive)
        die(EXIT_REFUSED, "out of memory");
    if (zip) {
        prepare_zip(reader);
    } else {
        libarchive.read_support_format_tar(reader->archive);
        libarchive.read_set_options(reader->archive, "read_concatenated_archives");
    }
    if (libarchive.read_open(reader->archive, reader, NULL, read_block, NULL) != ARCHIVE_OK)
        refuse(reader, NULL);

    int64_t members_end = visit_members(reader, visit, context);

    if (!zip && libarchive.filter_bytes(reader->archive, 0) - members_end < TAR_END_BYTES)
        refuse(reader, "it does not end with tar's blocks of zeros");
    input_skip_rest(input); /* A compressed file has its checksum last. */
    libarchive.read_free(reader->archive);
    free(reader);
    uselocale(previous);
    if (utf8)
        freelocale(utf8);
}
