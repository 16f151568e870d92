/* Escapes text one UTF-8 character at a time. Invalid bytes are escaped singly. */
#include "client/sortctl/base/escape.h"

#define MAX_QUOTED_BYTES 60

/* The size of the printable UTF-8 character at the start of text, or 0 if there is none. */
static size_t printable_size(struct substr text)
{
    static const uint32_t min[] = {[2] = 0xa0, [3] = 0x800, [4] = 0x10000};
    const unsigned char *bytes = (const unsigned char *)text.begin;

    if (bytes[0] < 0x80)
        return bytes[0] >= ' ' && bytes[0] != 0x7f;

    size_t size = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
    uint32_t code = bytes[0] & (0x7fU >> size);

    if (bytes[0] < 0xc0 || bytes[0] > 0xf4 || size > substr_size(text))
        return 0;
    for (size_t i = 1; i < size; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (bytes[i] & 0x3fU);
    }
    bool surrogate = code >= 0xd800 && code <= 0xdfff;
    return code >= min[size] && code <= 0x10ffff && !surrogate ? size : 0;
}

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
        size_t size = printable_size(text);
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
