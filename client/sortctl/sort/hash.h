/* A hash of bytes that differs from one process to the next, so that no input is always slow. */
#pragma once

#include "client/sortctl/base/util.h"

/* The main thread calls this before any other use. Later calls change nothing. */
void hash_init(void);

extern uint64_t hash_seed;

/* The high bits of the result depend on all bits of the word. */
static inline uint64_t hash_mix(uint64_t word)
{
    const uint64_t golden_ratio = 0x9e3779b97f4a7c15;

    word = (word ^ word >> 32) * golden_ratio;
    return (word ^ word >> 29) * golden_ratio;
}

/* It loads whole words, also past the end. */
static inline uint64_t hash_bytes(struct substr bytes)
{
    uint64_t hash = hash_seed + substr_size(bytes);
    uint64_t word;

    for (; substr_size(bytes) >= sizeof word; bytes.begin += sizeof word) {
        memcpy(&word, bytes.begin, sizeof word);
        hash = hash_mix(hash ^ word);
    }
    memcpy(&word, bytes.begin, sizeof word);
    return hash_mix(hash_mix(hash) ^ (word & ~(UINT64_MAX << 8 * substr_size(bytes))));
}
