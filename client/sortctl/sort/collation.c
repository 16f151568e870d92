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

struct weights {
    _Alignas(uint64_t) unsigned char bytes[6]; /* any more are cut off */
    uint8_t size;
    uint8_t text_bytes; /* how much text they stand for; 0 in an entry that is not filled yet */
};

/* By an ASCII character and the one after it, for which 0 also stands if it is not ASCII. */
static _Atomic struct weights ascii_weights[ASCII_COUNT][ASCII_COUNT];
static _Atomic struct weights wide_weights[CACHED_CHARACTERS];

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

static struct weights weigh(const char *text, size_t text_bytes)
{
    struct weights weights = {.text_bytes = (uint8_t)text_bytes};
    char string[MB_LEN_MAX + 1] = "";
    char transformed[256];

    memcpy(string, text, text_bytes);
    if (strxfrm(transformed, string, sizeof transformed) < sizeof transformed) {
        weights.size = (uint8_t)MIN(strcspn(transformed, LEVEL_END), sizeof weights.bytes);
        memcpy(weights.bytes, transformed, weights.size);
    }
    return weights;
}

/* The weights of the first character, or of both if they are not just one's and the other's. */
static struct weights weigh_pair(unsigned char first, unsigned char second)
{
    const char text[] = {(char)first, (char)second};
    struct weights head = weigh(text, 1);
    struct weights tail = weigh(text + 1, 1);
    struct weights both = weigh(text, 2);
    unsigned char joined[2 * sizeof both.bytes] = "";

    if (!first) /* A NUL ends a string, so it comes before any weight. */
        return (struct weights){.size = 1, .text_bytes = 1};
    memcpy(mempcpy(joined, head.bytes, head.size), tail.bytes, tail.size);
    return memcmp(joined, both.bytes, sizeof both.bytes) == 0 ? head : both;
}

static inline struct weights weights_of_ascii(struct substr text)
{
    unsigned char first = (unsigned char)text.begin[0];
    unsigned char next = substr_size(text) > 1 ? (unsigned char)text.begin[1] : 0;
    unsigned char second = next < ASCII_COUNT ? next : 0;
    _Atomic struct weights *entry = &ascii_weights[first][second];
    struct weights weights = atomic_load_explicit(entry, memory_order_relaxed);

    if (!weights.text_bytes) {
        weights = weigh_pair(first, second);
        atomic_store_explicit(entry, weights, memory_order_relaxed);
    }
    return weights;
}

static struct weights weights_of_wide(struct substr text)
{
    wchar_t wide = 0;
    size_t text_bytes = mbrtowc(&wide, text.begin, substr_size(text), &(mbstate_t){0});

    if (!text_bytes || text_bytes > MB_LEN_MAX) /* It is no character. */
        return (struct weights){.text_bytes = 1};
    if (wide >= CACHED_CHARACTERS)
        return weigh(text.begin, text_bytes);

    struct weights weights = atomic_load_explicit(&wide_weights[wide], memory_order_relaxed);

    if (weights.text_bytes != text_bytes) {
        weights = weigh(text.begin, text_bytes);
        atomic_store_explicit(&wide_weights[wide], weights, memory_order_relaxed);
    }
    return weights;
}

void encode_primary_weights(struct substr text, struct byte_buffer *key)
{
    struct weights weights;
    unsigned char *to = byte_buffer_reserve(key, substr_size(text) * sizeof weights.bytes);

    while (text.begin < text.end) {
        bool is_ascii = (unsigned char)*text.begin < ASCII_COUNT;

        weights = is_ascii ? weights_of_ascii(text) : weights_of_wide(text);
        memcpy(to, &weights, sizeof weights);
        to += weights.size;

        /* A branch, so that the next character need not wait for this one's entry. */
        if (__builtin_expect_with_probability(weights.text_bytes == 1, true, 0.999))
            text.begin++;
        else
            text.begin += weights.text_bytes;
    }
    byte_buffer_commit(key, to);
}
