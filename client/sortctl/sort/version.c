/*
 * The encoding of versions, by the rules in "Version sort ordering" in the coreutils manual. A key
 * is a byte for names that start with a dot, then the name without its extensions, then all of it.
 */
#include <endian.h>

#include "client/sortctl/base/ascii.h"
#include "client/sortctl/sort/encodings.h"

#define LETTER_COUNT 26
#define DIGIT_COUNT 10

/* A number of at least this many digits has its length in four more bytes. */
#define LONG_NUMBER 0xff

/* A name of one byte takes the most: itself, the end of its part, a length, a digit and the end. */
#define MAX_BYTES_PER_BYTE 4

enum name_class {
    NAME_EMPTY,
    NAME_DOT,
    NAME_DOT_DOT,
    NAME_HIDDEN,
    NAME_PLAIN,
};

/* The order of what is not a digit. */
enum {
    RANK_TILDE,
    RANK_END, /* of a run of non-digits, or of the name */
    RANK_UPPER_CASE,
    RANK_LOWER_CASE = RANK_UPPER_CASE + LETTER_COUNT,
    RANK_OTHER = RANK_LOWER_CASE + LETTER_COUNT,
};

static unsigned char rank_of(unsigned char byte)
{
    if (byte == '~')
        return RANK_TILDE;
    if (is_letter((char)byte))
        return byte <= 'Z' ? RANK_UPPER_CASE + byte - 'A' : RANK_LOWER_CASE + byte - 'a';

    /* Digits and letters leave gaps, without which the last ranks would not fit a byte. */
    return RANK_OTHER + byte - (byte > '9') * DIGIT_COUNT - (byte > 'Z') * LETTER_COUNT -
           (byte > 'z') * LETTER_COUNT;
}

/* Takes the digits that start the text, and writes how many are significant, and then those. */
static unsigned char *put_number(struct substr *text, unsigned char *to)
{
    while (text->begin < text->end && *text->begin == '0')
        text->begin++;

    const char *digits = text->begin;

    while (text->begin < text->end && is_digit(*text->begin))
        text->begin++;

    size_t count = (size_t)(text->begin - digits);

    *to++ = (unsigned char)MIN(count, LONG_NUMBER);
    if (count >= LONG_NUMBER)
        to = mempcpy(to, &(uint32_t){htobe32((uint32_t)count)}, sizeof(uint32_t));
    return mempcpy(to, digits, count);
}

/* Non-digits and a number in turn. Either may be empty, and an empty number is zero. */
static unsigned char *put_parts(struct substr text, unsigned char *to)
{
    do {
        while (text.begin < text.end && !is_digit(*text.begin))
            *to++ = rank_of((unsigned char)*text.begin++);
        *to++ = RANK_END;
        to = put_number(&text, to);
    } while (text.begin < text.end);
    *to++ = RANK_END;
    return to;
}

/* Removes what matches (\.[A-Za-z~][A-Za-z0-9~]*)*$. */
static struct substr without_extensions(struct substr name)
{
    for (;;) {
        const char *word = name.end;

        while (word > name.begin && (is_alphanumeric(word[-1]) || word[-1] == '~'))
            word--;
        if (word == name.begin || word == name.end || word[-1] != '.' || is_digit(*word))
            return name;
        name.end = word - 1;
    }
}

static enum name_class class_of(struct substr name)
{
    if (!substr_size(name))
        return NAME_EMPTY;
    if (*name.begin != '.')
        return NAME_PLAIN;
    if (substr_size(name) == 1)
        return NAME_DOT;
    return substr_size(name) == 2 && name.begin[1] == '.' ? NAME_DOT_DOT : NAME_HIDDEN;
}

void encode_version(struct substr text, struct byte_buffer *key)
{
    unsigned char *to = byte_buffer_reserve(key, (substr_size(text) + 1) * 2 * MAX_BYTES_PER_BYTE);

    *to++ = (unsigned char)class_of(text);
    byte_buffer_commit(key, put_parts(text, put_parts(without_extensions(text), to)));
}
