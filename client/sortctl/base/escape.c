/* Escapes text one UTF-8 character at a time. Invalid bytes are escaped singly. */
#include "client/sortctl/base/escape.h"

#include "common/printable.h"

#define MAX_QUOTED_BYTES 60

static void print_unprintable(FILE *stream, unsigned char byte, enum escape_style style)
{
    if (byte == '\n')
        fputs("\\n", stream);
    else if (style == ESCAPE_JSON)
        fprintf(stream, "\\u%04x", byte < 0x80 ? byte : 0xfffd);
    else if (style == ESCAPE_PROMETHEUS)
        fprintf(stream, "\\\\x%02x", byte); /* It has no such escape, so this is literal text. */
    else if (byte == '\t')
        fputs("\\t", stream);
    else
        fprintf(stream, "\\x%02x", byte);
}

static void print_escaped(FILE *stream, struct substr text, enum escape_style style)
{
    const char *unwritten = text.begin; /* stderr has no buffer, so plain text goes out in runs. */

    while (text.begin < text.end) {
        size_t size = printable_size(text.begin, substr_size(text));
        bool is_special = style != ESCAPE_TERMINAL && (*text.begin == '"' || *text.begin == '\\');

        if (size && !is_special) {
            text.begin += size;
            continue;
        }
        fwrite(unwritten, 1, (size_t)(text.begin - unwritten), stream);
        if (is_special)
            fprintf(stream, "\\%c", *text.begin);
        else
            print_unprintable(stream, (unsigned char)*text.begin, style);
        unwritten = ++text.begin;
    }
    if (unwritten < text.end)
        fwrite(unwritten, 1, (size_t)(text.end - unwritten), stream);
}

void escape_print(FILE *stream, const char *string, enum escape_style style)
{
    print_escaped(stream, substr_of(string), style);
}

struct quoted quote(struct substr value)
{
    struct quoted quoted = {""};
    FILE *stream = fmemopen(quoted.text, sizeof quoted.text, "w");
    bool cut = substr_size(value) > MAX_QUOTED_BYTES;

    if (cut)
        value.end = value.begin + MAX_QUOTED_BYTES;
    if (stream) {
        fputc('\'', stream);
        print_escaped(stream, value, ESCAPE_TERMINAL);
        fputs(cut ? "...'" : "'", stream);
        fclose(stream);
    }
    return quoted;
}
