/* What sortctl knows of a key type: its kind, its size, and how a float's bits are divided. */
#pragma once

#include "client/lib/sortd.h"
#include "client/sortctl/base/util.h"

/* The first letter of a type's name, which is also numpy's letter for that kind. */
enum key_kind {
    KIND_UNSIGNED = 'u',
    KIND_SIGNED = 'i',
    KIND_FLOAT = 'f',
};

static inline enum key_kind key_kind_of(sortd_key_type type)
{
    return type == SORTD_BF16 ? KIND_FLOAT : (enum key_kind)sortd_key_type_name(type)[0];
}

/* All the bits of a key. */
static inline uint64_t key_mask(sortd_key_type type)
{
    return UINT64_MAX >> (64 - 8 * sortd_key_size(type));
}

static inline uint64_t key_sign_bit(sortd_key_type type)
{
    return key_mask(type) / 2 + 1;
}

/* The bits of a float's significand that are stored. */
static inline int float_fraction_bits(sortd_key_type type)
{
    static const int bits[] = {
        [SORTD_BF16] = 7, [SORTD_F16] = 10, [SORTD_F32] = 23, [SORTD_F64] = 52};

    return bits[type];
}

static inline uint64_t float_infinity(sortd_key_type type)
{
    return key_sign_bit(type) - (UINT64_C(1) << float_fraction_bits(type));
}

/* A word whose unsigned order is the daemon's order of the keys. It ignores bits above the key. */
static inline uint64_t key_order(sortd_key_type type, uint64_t bits, bool descending)
{
    enum key_kind kind = key_kind_of(type);
    uint64_t sign = key_sign_bit(type);
    uint64_t order = bits & (2 * sign - 1);

    if (kind == KIND_SIGNED) {
        order ^= sign;
    } else if (kind == KIND_FLOAT) {
        uint64_t magnitude = bits & (sign - 1);

        if (magnitude > float_infinity(type))
            return UINT64_MAX;
        order = bits & sign ? sign - magnitude : sign + magnitude;
    }
    return descending ? 2 * sign - 1 - order : order;
}

/* Like word_get() and word_set(), for keys of any size. */
static inline uint64_t key_get(const void *keys, size_t key_size, size_t index)
{
    if (key_size > 2)
        return word_get(keys, key_size, index);
    return key_size == 1 ? ((const uint8_t *)keys)[index] : ((const uint16_t *)keys)[index];
}

static inline void key_set(void *keys, size_t key_size, size_t index, uint64_t bits)
{
    if (key_size > 2)
        word_set(keys, key_size, index, bits);
    else if (key_size == 1)
        ((uint8_t *)keys)[index] = (uint8_t)bits;
    else
        ((uint16_t *)keys)[index] = (uint16_t)bits;
}

/* Makes an array of keys from the low bits of each word. */
static inline void keys_from_words(void *keys, size_t key_size, const uint64_t *words, size_t count)
{
    if (key_size == sizeof *words) {
        memcpy(keys, words, count * sizeof *words);
        return;
    }
    for (size_t i = 0; i < count; i++)
        key_set(keys, key_size, i, words[i]);
}
