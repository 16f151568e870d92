/*
 * strxfrm() of every line would take longer than sorting them. So it is asked once about each
 * character, and about each pair of ASCII characters, which may collate as one, as "ch" does in
 * Czech. Threads fill the tables without a lock, since they would all store the same value.
 */
#include "client/sortctl/sort/collation.h"

#include <limits.h>
#include <stdatomic.h>
#include <wchar.h>

#define ASCII_COUNT 128
#define CACHED_CHARACTERS 0x10000

/* glibc ends each level of a transformed string with this byte. */
#define LEVEL_END "\1"
#define TRANSFORM_BYTES 256

/*
 * The tables hold weights in one word: the bytes in the order of memory, cut off if there are more,
 * then their count, and then how much text they stand for. An entry of 0 is not filled yet.
 */
#define MAX_WEIGHT_BYTES 6
#define WEIGHT_COUNT_SHIFT 48
#define TEXT_BYTES_SHIFT 56

/* By an ASCII character and the one after it, for which 0 also stands if it is not ASCII. */
static _Atomic uint64_t ascii_weights[ASCII_COUNT][ASCII_COUNT];
static _Atomic uint64_t wide_weights[CACHED_CHARACTERS];

int collate(struct substr a, struct substr b, struct byte_buffer *copies)
{
    copies->size = 0;

    char *string_a = (char *)byte_buffer_reserve(copies, substr_size(a) + substr_size(b) + 2);
    char *end_a = mempcpy(string_a, a.begin, substr_size(a));
    char *string_b = end_a + 1;
    char *end_b = mempcpy(string_b, b.begin, substr_size(b));

    *end_a = *end_b = '\0';
    for (;;) {
        int comparison = strcoll(string_a, string_b);

        if (comparison)
            return comparison;
        string_a += strlen(string_a) + 1;
        string_b += strlen(string_b) + 1;
        if (string_a > end_a || string_b > end_b)
            return (string_b > end_b) - (string_a > end_a);
    }
}

static uint64_t pack(const char *weights, size_t count, size_t text_bytes)
{
    uint64_t word = 0;

    count = MIN(count, MAX_WEIGHT_BYTES);
    memcpy(&word, weights, count);
    return word | (uint64_t)count << WEIGHT_COUNT_SHIFT | (uint64_t)text_bytes << TEXT_BYTES_SHIFT;
}

/* Writes the first-level weights of a character or two, as a string, and returns its end. */
static char *transform(const char *text, size_t text_bytes, char to[static TRANSFORM_BYTES])
{
    char string[MB_LEN_MAX + 1] = "";

    memcpy(string, text, text_bytes);
    if (strxfrm(to, string, TRANSFORM_BYTES) < TRANSFORM_BYTES)
        to += strcspn(to, LEVEL_END);
    *to = '\0';
    return to;
}

static uint64_t weigh(const char *text, size_t text_bytes)
{
    char weights[TRANSFORM_BYTES];

    return pack(weights, (size_t)(transform(text, text_bytes, weights) - weights), text_bytes);
}

/* The weights of the first character, or of both if they are not just one's and the other's. */
static uint64_t weigh_pair(unsigned char first, unsigned char second)
{
    const char text[] = {(char)first, (char)second};
    char apart[2 * TRANSFORM_BYTES];
    char together[TRANSFORM_BYTES];

    if (!first) /* A NUL ends a string, so it comes before any weight. */
        return pack("", 1, 1);
    transform(text + 1, 1, transform(text, 1, apart));
    transform(text, 2, together);
    return weigh(text, strcmp(apart, together) == 0 ? 1 : 2);
}

static uint64_t weights_of_ascii(unsigned char first, unsigned char second)
{
    uint64_t weights = atomic_load_explicit(&ascii_weights[first][second], memory_order_relaxed);

    if (!weights) {
        weights = weigh_pair(first, second);
        atomic_store_explicit(&ascii_weights[first][second], weights, memory_order_relaxed);
    }
    return weights;
}

static uint64_t weights_of_wide(struct substr text)
{
    wchar_t wide = 0;
    size_t text_bytes = mbrtowc(&wide, text.begin, substr_size(text), &(mbstate_t){0});

    if (!text_bytes || text_bytes > MB_LEN_MAX) /* It is no character. */
        return pack("", 0, 1);
    if (wide >= CACHED_CHARACTERS)
        return weigh(text.begin, text_bytes);

    uint64_t weights = atomic_load_explicit(&wide_weights[wide], memory_order_relaxed);

    if (weights >> TEXT_BYTES_SHIFT != text_bytes) {
        weights = weigh(text.begin, text_bytes);
        atomic_store_explicit(&wide_weights[wide], weights, memory_order_relaxed);
    }
    return weights;
}

static uint64_t first_weights(struct substr text)
{
    unsigned char first = (unsigned char)text.begin[0];
    unsigned char second = substr_size(text) > 1 ? (unsigned char)text.begin[1] : 0;

    if (first >= ASCII_COUNT)
        return weights_of_wide(text);
    return weights_of_ascii(first, second < ASCII_COUNT ? second : 0);
}

static inline unsigned char *put_weights(unsigned char *to, uint64_t weights)
{
    memcpy(to, &weights, sizeof weights);
    return to + (uint8_t)(weights >> WEIGHT_COUNT_SHIFT);
}

/* A fast path. It takes ASCII characters that are known to stand alone, but never the last one. */
static inline unsigned char *put_plain_ascii(unsigned char *to, struct substr *text)
{
    for (; substr_size(*text) > 1; text->begin++) {
        unsigned char first = (unsigned char)text->begin[0];
        unsigned char second = (unsigned char)text->begin[1];

        if ((first | second) >= ASCII_COUNT)
            break;

        uint64_t weights =
            atomic_load_explicit(&ascii_weights[first][second], memory_order_relaxed);

        if (weights >> TEXT_BYTES_SHIFT != 1)
            break;
        to = put_weights(to, weights);
    }
    return to;
}

void encode_primary_weights(struct substr text, struct byte_buffer *key)
{
    unsigned char *to = byte_buffer_reserve(key, substr_size(text) * MAX_WEIGHT_BYTES);

    while (text.begin < text.end) {
        to = put_plain_ascii(to, &text);

        uint64_t weights = first_weights(text);

        to = put_weights(to, weights);
        text.begin += weights >> TEXT_BYTES_SHIFT;
    }
    byte_buffer_commit(key, to);
}
