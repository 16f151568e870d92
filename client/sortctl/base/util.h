/* Small types and inline helpers that all of sortctl uses. Nothing here has state. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/param.h> /* MIN, MAX, howmany and roundup */
#include <time.h>

#define ARRAY_LENGTH(array) (sizeof(array) / sizeof *(array))

#define KIB ((size_t)1024)
#define MIB (KIB * KIB)

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "binary keys are sent as they are read");

/* A range of bytes that something else owns. It need not end in a NUL. */
struct substr {
    const char *begin;
    const char *end;
};

static inline size_t substr_size(struct substr span)
{
    return (size_t)(span.end - span.begin);
}

static inline struct substr substr_of(const char *string)
{
    return (struct substr){string, string + strlen(string)};
}

/* Orders like memcmp(), with a prefix first. */
static inline int substr_compare(struct substr a, struct substr b)
{
    int comparison = memcmp(a.begin, b.begin, MIN(substr_size(a), substr_size(b)));

    return comparison ? comparison
                      : (substr_size(a) > substr_size(b)) - (substr_size(a) < substr_size(b));
}

/* The first 8 bytes, or all of fewer and then zeros, as a number that orders as they do. */
static inline uint64_t substr_first_word(struct substr bytes)
{
    uint64_t word = 0;

    if (substr_size(bytes) >= sizeof word)
        memcpy(&word, bytes.begin, sizeof word);
    else
        memcpy(&word, bytes.begin, substr_size(bytes));
    return __builtin_bswap64(word);
}

/* The rest of a line, without its newline, which must be there. */
static inline struct substr line_at(const char *at)
{
    return (struct substr){at, rawmemchr(at, '\n')};
}

static inline const char *next_line(const char *at)
{
    return line_at(at).end + 1;
}

/* Get and set an element of an array of 4- or 8-byte words. */
static inline uint64_t word_get(const void *words, size_t word_size, size_t index)
{
    return word_size == 4 ? ((const uint32_t *)words)[index] : ((const uint64_t *)words)[index];
}

static inline void word_set(void *words, size_t word_size, size_t index, uint64_t value)
{
    if (word_size == 4)
        ((uint32_t *)words)[index] = (uint32_t)value;
    else
        ((uint64_t *)words)[index] = value;
}

/* The result of an argsort: for each rank in sort order, the item's position in the input. */
struct permutation {
    void *positions;
    size_t position_size; /* 4 or 8 */
    size_t count;
};

static inline size_t permutation_get(const struct permutation *permutation, size_t rank)
{
    return word_get(permutation->positions, permutation->position_size, rank);
}

static inline double now_ms(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e3 + (double)time.tv_nsec / 1e6;
}
