#include "client/sortctl/io/text.h"

#include <stdlib.h>
#include <string.h>

#include "client/sortctl/base/die.h"
#include "client/sortctl/base/parallel.h"

#define CHUNK_BYTES (256 * KIB)
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static bool is_utf16(const char *bytes, size_t size)
{
    if (size >= 2 && (!memcmp(bytes, "\xff\xfe", 2) || !memcmp(bytes, "\xfe\xff", 2)))
        return true;

    /* Without a mark, every other byte of ASCII is a NUL. */
    for (size_t i = 1; i < MIN(size, 16); i++) {
        if (!bytes[i] == !bytes[i - 1])
            return false;
    }
    return size >= 4;
}

/* Refuses files in which no line would be found where the user sees one. */
static void check_lines(const char *name, const char *bytes, size_t size)
{
    if (is_utf16(bytes, size))
        die(EXIT_REFUSED, "%s:1: this is UTF-16; convert it with iconv -f UTF-16 -t UTF-8", name);

    while (size && (bytes[size - 1] == '\n' || bytes[size - 1] == '\r'))
        size--;
    if (!memchr(bytes, '\n', size) && memchr(bytes, '\r', size) && !memchr(bytes, '\0', size))
        die(EXIT_REFUSED,
            "%s:1: lines end in a carriage return alone; convert them with tr '\\r' '\\n'", name);
}

void text_append(struct text *text, struct input *input)
{
    size_t mark = text->size_bytes;
    bool marked = input_starts_with(input, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK));
    size_t begin = mark + (marked ? strlen(BYTE_ORDER_MARK) : 0);
    size_t end = mark + input_load(input, &text->bytes, mark, TEXT_MAX_BYTES);
    char *bytes = region_reserve(&text->bytes, end + 1 + TEXT_SLACK_BYTES);

    if (end >= TEXT_MAX_BYTES)
        die(EXIT_REFUSED, "%s: text input is limited to 1 TiB", input->name);
    check_lines(input->name, bytes + begin, end - begin);
    if (end > begin && bytes[end - 1] != '\n')
        bytes[end++] = '\n';

    text->files = reallocate(text->files, text->file_count + 1, sizeof *text->files);
    text->files[text->file_count++] = (struct text_file){input->name, mark, begin, begin, end};
    text->size_bytes = end;
}

void text_deinit(struct text *text)
{
    region_deinit(&text->bytes);
    free(text->files);
}

static size_t count_newlines(struct span text)
{
    enum {
        BLOCK = 128 /* A fixed length and a one-byte sum are what the compiler vectorises. */
    };
    size_t count = 0;

    for (; span_size(text) >= BLOCK; text.begin += BLOCK) {
        uint8_t in_block = 0;

        for (size_t i = 0; i < BLOCK; i++)
            in_block += text.begin[i] == '\n';
        count += in_block;
    }
    for (; text.begin < text.end; text.begin++)
        count += *text.begin == '\n';
    return count;
}

static void count_chunk(void *context, size_t index, size_t end)
{
    for (struct text_chunk *chunks = context; index < end; index++)
        chunks[index].lines_before = count_newlines(chunks[index].lines);
}

struct text_chunks text_cut(const struct text *text)
{
    size_t most = text->size_bytes / CHUNK_BYTES + text->file_count;
    struct text_chunks cut = {.chunks = allocate(most, sizeof *cut.chunks)};

    for (size_t i = 0; i < text->file_count; i++) {
        const struct text_file *file = &text->files[i];
        struct span rest = text_span(text, file->body, file->end);

        while (rest.begin < rest.end) {
            const char *last = rest.begin + MIN(CHUNK_BYTES, span_size(rest)) - 1;
            const char *end = (const char *)rawmemchr(last, '\n') + 1;

            cut.chunks[cut.count++] = (struct text_chunk){file, {rest.begin, end}, 0};
            rest.begin = end;
        }
    }

    parallel_for(cut.count, 4, count_chunk, cut.chunks);
    for (size_t i = 0; i < cut.count; i++) {
        size_t lines = cut.chunks[i].lines_before;

        cut.chunks[i].lines_before = cut.line_count;
        cut.line_count += lines;
    }
    return cut;
}

size_t text_line_number(const struct text *text, const struct text_file *file, const char *at)
{
    return 1 + count_newlines((struct span){text->bytes.data + file->begin, at});
}
